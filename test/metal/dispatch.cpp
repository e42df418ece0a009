#include "metal/dispatch.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tilewright/error.hpp"

namespace tw::test::metal {
namespace {

using stand_in::Position;

constexpr std::size_t simd_width = 32;

[[noreturn]] void abandon(const std::string& reason) {
  throw Error{Error::Kind::device, "the kernel failed on the stand-in for Metal: " + reason};
}

template <class T>
Position position_of(std::int64_t number, std::array<T, 3> extents) {
  return {static_cast<unsigned>(number % extents[0]),
          static_cast<unsigned>(number / extents[0] % extents[1]),
          static_cast<unsigned>(number / extents[0] / extents[1])};
}

/// One thread, with a stack of its own. It stays where it was made, as its context points into it.
struct Fiber {
  enum class State : std::uint8_t { ready, at_barrier, at_shuffle, ended };
  /// Without optimisation every temporary has a place in it. Pages that are not touched are free.
  static constexpr std::size_t stack_bytes = std::size_t{4} << 20;

  Fiber() {
    if (stack == MAP_FAILED) abandon("there is no memory for a thread's stack");
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() { munmap(stack, stack_bytes); }

  void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  ucontext_t context{};
  stand_in::Thread inputs{};
  State state = State::ready;
  int line = 0;  ///< Where it waits.
  unsigned offered = 0;
  unsigned source_lane = 0;
  unsigned received = 0;
};

using State = Fiber::State;

/// Runs one threadgroup after another.
class Scheduler {
 public:
  Scheduler(const Library& library, const stand_in::Launch& launch, std::array<int, 3> threads)
      : library_{library},
        launch_{launch},
        threads_{threads},
        fibers_(static_cast<std::size_t>(threads[0]) * threads[1] * threads[2]) {
    launch_.scheduler = this;
  }

  void run(Position group, Position groups) {
    for (std::size_t number = 0; number < fibers_.size(); ++number) {
      const Position own = position_of(static_cast<std::int64_t>(number), threads_);
      const Position in_grid{group.x * threads_[0] + own.x, group.y * threads_[1] + own.y,
                             group.z * threads_[2] + own.z};
      start(fibers_[number], {in_grid, own, group, groups});
    }
    const std::span<Fiber> all{fibers_};
    while (all.front().state != State::ended) {
      for (std::size_t first = 0; first < all.size(); first += simd_width)
        run_simd_group(all.subspan(first, std::min(simd_width, all.size() - first)));
      check_together(all);
    }
  }

  // These run on a fiber.

  void wait(State state, int line) {
    current_->state = state;
    current_->line = line;
    swapcontext(&current_->context, &context_);
  }

  unsigned shuffle(int line, unsigned value, unsigned lane) {
    current_->offered = value;
    current_->source_lane = lane;
    wait(State::at_shuffle, line);
    return current_->received;
  }

  void fault(const char* message) {
    fault_ = message;
    wait(State::ended, 0);
  }

 private:
  /// makecontext passes nothing wider than an int.
  static void enter(unsigned high, unsigned low) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* self = reinterpret_cast<Scheduler*>(std::uint64_t{high} << 32 | low);
    self->library_.run(self->launch_, self->current_->inputs);
    self->wait(State::ended, 0);
  }

  void start(Fiber& fiber, const stand_in::Thread& inputs) {
    fiber.inputs = inputs;
    fiber.state = State::ready;
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack, .ss_flags = 0, .ss_size = Fiber::stack_bytes};
    const auto self = reinterpret_cast<std::uint64_t>(this);
    makecontext(&fiber.context, reinterpret_cast<void (*)()>(enter), 2,
                static_cast<unsigned>(self >> 32), static_cast<unsigned>(self));
  }

  /// Until its threads reach a barrier or end.
  void run_simd_group(std::span<Fiber> lanes) {
    while (true) {
      for (Fiber& lane : lanes) {
        current_ = &lane;
        swapcontext(&context_, &lane.context);
        if (fault_ != nullptr) abandon(fault_);
      }
      check_together(lanes);
      if (lanes.front().state != State::at_shuffle) return;
      for (Fiber& lane : lanes) {
        if (lane.source_lane >= lanes.size()) abandon("a shuffle from a lane that is not there");
        lane.received = lanes[lane.source_lane].offered;
      }
    }
  }

  static void check_together(std::span<const Fiber> fibers) {
    const Fiber& first = fibers.front();
    for (const Fiber& other : fibers) {
      if (other.state == first.state && other.line == first.line) continue;
      abandon(fmt::format("only some threads reach line {}", std::max(first.line, other.line)));
    }
  }

  const Library& library_;
  stand_in::Launch launch_;
  std::array<int, 3> threads_;
  std::vector<Fiber> fibers_;
  ucontext_t context_{};
  Fiber* current_ = nullptr;
  const char* fault_ = nullptr;
};

}  // namespace

void dispatch(const Library& library, const stand_in::Launch& launch,
              std::array<std::int64_t, 3> threadgroups, std::array<int, 3> threads) {
  if (threads[0] * threads[1] * threads[2] > library.max_threads())
    abandon("a threadgroup passes max_total_threads_per_threadgroup");
  Scheduler scheduler{library, launch, threads};
  const auto [x, y, z] = threadgroups;
  const Position all{static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
  for (std::int64_t number = 0; number < x * y * z; ++number)
    scheduler.run(position_of(number, threadgroups), all);
}

}  // namespace tw::test::metal

void stand_in::tw_metal_barrier(void* scheduler, int line) {
  static_cast<tw::test::metal::Scheduler*>(scheduler)->wait(tw::test::metal::State::at_barrier,
                                                            line);
}

unsigned stand_in::tw_metal_shuffle(void* scheduler, int line, unsigned value, unsigned lane) {
  return static_cast<tw::test::metal::Scheduler*>(scheduler)->shuffle(line, value, lane);
}

void stand_in::tw_metal_fault(void* scheduler, const char* message) {
  static_cast<tw::test::metal::Scheduler*>(scheduler)->fault(message);
}
