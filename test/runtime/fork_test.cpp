#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

/// Whether `work` gives true in a forked child, which neither hangs nor crashes.
bool holds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool is_refused_for_fork(const std::function<void()>& use) {
  try {
    use();
  } catch (const Error& error) {
    return std::string_view{error.what()}.find("forked") != std::string_view::npos;
  }
  return false;
}

TEST_CASE("a child may use a device only if its parent has not") {
  CHECK(holds_in_child([] { return counting(3, Device::best()).download<float>()[2] == 2; }));

  struct Handles {
    Device own = Device::best();
    Tensor x = counting(9, own);
    Launcher launch = own.compile(scale());
    Event done = launch(x, x, 2.0f);
  };
  auto parent = std::make_unique<Handles>();
  const std::vector<std::function<void()>> uses{
      [] { (void)Device::best(); },
      [] { (void)Device::all(); },
      [&] { (void)parent->own.allocate(f32, {1}); },
      [&] { (void)parent->own.compile(scale()); },
      [&] { parent->own.wait(); },
      [&] { (void)parent->x.download<float>(); },
      [&] { parent->x.upload(Floats(9)); },
      [&] { parent->launch(parent->x, parent->x, 2.0f); },
      [&] { parent->done.wait(); },
  };
  for (const auto& use : uses) CHECK(holds_in_child([&] { return is_refused_for_fork(use); }));
  CHECK(holds_in_child([&] {
    parent.reset();
    return true;
  }));
  CHECK(parent->x.download<float>() == multiples(2, 9));
}

}  // namespace
}  // namespace tw::test
