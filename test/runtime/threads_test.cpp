// Meant for ThreadSanitizer, though it checks values too.

#include <atomic>
#include <barrier>
#include <thread>

#include "runtime/fixtures.hpp"
#include "tilewright/kernels/blocks.hpp"
#include "tilewright/tuner.hpp"

namespace tw::test {
namespace {

constexpr int thread_count = 4;

/// Starts `work(number)` on all threads at once, and gives on how many it was right.
template <class Work>
int count_right(const Work& work) {
  std::atomic<int> right = 0;
  std::barrier start{thread_count};
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (int number = 0; number < thread_count; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      if (work(number)) ++right;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return right;
}

TEST_CASE("threads write, generate and compile, and one source is built once") {
  const TemporaryFolder temporary;
  const Device own = Device::best();
  (void)own.target();  // The results of its probes are not to count among the entries.
  own.set_cache_folder({temporary.path()});
  const Kernel shared = scale();
  const std::string source = generate(shared, {}).source();
  CHECK(count_right([&](int number) {
          const Kernel kernel = number % 2 == 0 ? shared : scale();
          const Tensor x = counting(9, own);
          own.compile(kernel)(x, x, 2.0f);
          return generate(kernel, {}).source() == source && !own.export_cache().empty() &&
                 x.download<float>() == multiples(2, 9);
        }) == thread_count);
  CHECK(own.cache_statistics().compiled == 1);
}

TEST_CASE("threads share a launcher, with other variants and windows") {
  const Launcher launch = device().compile(scale());
  const int right = count_right([&](int number) {
    const int size = 30 + number;
    const Tensor x = counting(size);
    const Tensor y = device().allocate(f32, {2 * size}).view({size}, {1 + number / 3});
    const Launcher mine = number == 0 ? launch.on({{0, size - 1}}) : launch;
    for (int round = 0; round < 50; ++round) {
      const auto factor = static_cast<float>(number * 50 + round);
      mine(x, y, factor);
      if (y.slice(0, 0, size - 1).download<float>() != multiples(factor, size - 1)) return false;
    }
    return true;
  });
  CHECK(right == thread_count);
}

TEST_CASE("threads share scratch memory") {
  const Launcher launch = device().compile(raise_second_channel());
  const Tensor arena = device().allocate(u8, {1 << 16});
  const int right = count_right([&](int number) {
    const Launcher mine = number < 2 ? launch : launch.with_scratch(arena);
    for (int rows = 1 + number; rows < 20; ++rows) {
      const Shape shape{rows, 2, 3};
      const Tensor out = device().upload(Floats(rows * 6UL, -1), shape, Storage::texture_2d);
      mine(device().upload(multiples(1, rows * 6), shape), out);
      if (out.download<float>() != with_second_channel_raised(rows * 6)) return false;
    }
    return true;
  });
  CHECK(right == thread_count);
}

TEST_CASE("threads share a tuner and its file, for one shape class and for several") {
  const TemporaryFolder temporary;
  const std::string file = temporary.path() + "/tuning.json";
  kernels::Recipe recipe{"scale", {}, [](const kernels::Blocks& /*unused*/) { return scale(); }};
  recipe.vary(&kernels::Blocks::n, {1, 2, 3});
  const Tuner shared{device(), file};
  const auto tensor_of = [](int number) { return counting(number < 2 ? 8 : 8 << number); };
  CHECK(count_right([&](int number) {
          const Tuner tuner = number == 3 ? Tuner{device(), file} : shared;
          const Tensor x = tensor_of(number);
          return tuner.tune(recipe, {x, x, 2.0f}).remaining == 0 &&
                 tuner.find(recipe, {x, x, 2.0f}).has_value();
        }) == thread_count);
  for (int number = 0; number < thread_count; ++number) {
    const Tensor x = tensor_of(number);
    CHECK(Tuner{device(), file}.find(recipe, {x, x, 2.0f}).has_value());
  }
}

TEST_CASE("threads write separate parts of one texture, directly and through buffers") {
  const Tensor out = device().allocate(f32, {1, thread_count, 4}, Storage::texture_2d);
  const int right = count_right([&](int number) {
    const int channels = number == 0 ? 4 : 1;
    const Launcher mine = device().compile(fill_pixel(number, channels));
    bool is_kept = true;
    for (int round = 1; round <= 100; ++round) {
      mine(out, static_cast<float>(round));
      is_kept = is_kept && out.download<float>()[number * 4UL] == static_cast<float>(round);
    }
    return is_kept;
  });
  CHECK(right == thread_count);
}

TEST_CASE("threads upload interleaved views of one buffer") {
  constexpr int size = 1000;
  const Tensor all = device().allocate(f32, {size, thread_count});
  const int right = count_right([&](int number) {
    const Tensor mine = all.slice(1, number, number + 1);
    for (int round = 0; round < 50; ++round) {
      const Floats values = multiples(static_cast<float>(number * 50 + round), size);
      mine.upload(values);
      if (mine.download<float>() != values) return false;
    }
    return true;
  });
  CHECK(right == thread_count);
}

TEST_CASE("threads open devices, and the last handle dies on another thread") {
  std::vector<std::optional<Tensor>> results(thread_count);
  std::vector<std::optional<Event>> events(thread_count);
  count_right([&](int number) {
    const Device own = Device::best();
    const Tensor& x = results[number].emplace(counting(9, own));
    events[number] = own.compile(scale())(x, x, 2.0f);
    return true;
  });
  CHECK(count_right([&](int number) {
          const int next = (number + 1) % thread_count;
          events[number].reset();
          return std::exchange(results[next], {})->download<float>() == multiples(2, 9);
        }) == thread_count);
}

TEST_CASE("a view is uploaded while another thread launches on its gaps") {
  constexpr int size = 1 << 14;
  constexpr int rounds = 50;
  const Tensor all =
      device().upload(Floats(std::size_t{size} * thread_count, 1), {size, thread_count});
  const Launcher launch = device().compile(scale());
  std::atomic<int> launchers = thread_count / 2;
  const int right = count_right([&](int number) {
    const Tensor mine = all.view({size}, {thread_count}, number);
    const Floats expected(size, 0x1p50f);
    if (number % 2 == 0) {
      for (int round = 0; round < rounds; ++round) launch(mine, mine, 2.0f).wait();
      --launchers;
    } else {
      do {
        mine.upload(expected);
      } while (launchers > 0);
    }
    return mine.download<float>() == expected;
  });
  CHECK(right == thread_count);
}

}  // namespace
}  // namespace tw::test
