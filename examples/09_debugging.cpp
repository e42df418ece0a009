// Lesson 9: debugging with the interpreter.
//
// On a device, a missing barrier or a load out of bounds may give the right result for months. The
// interpreter runs a kernel on your own memory, with no device, and stops at the first such mistake
// with the line of your C++ that made it.

#include <tilewright/interpret.hpp>
#include <tilewright/kernel_writer.hpp>

#include "lesson.hpp"

namespace {

enum class Bug : std::uint8_t { none, no_barrier, off_by_one, unset_tile };

/// Reverses four numbers by hand: each work-item puts one in local memory, and takes another's.
tw::Kernel reverse(Bug bug) {
  tw::KernelWriter w{"reverse"};
  auto x = w.declare_tensor_argument("x", {tw::i32, {4}});
  auto shared = w.declare_local_tile("shared", {tw::i32, {4}});
  w.set_group_size({4});
  auto i = w.local_id(0);

  auto mine = w.declare_tile("mine", {tw::i32});
  w.if_then(i < (bug == Bug::unset_tile ? 3 : 4), [&] { mine = w.load(x, {i}); });
  w.store(shared, mine, {i});
  if (bug != Bug::no_barrier) w.barrier();

  // `unchecked` is a promise to stay inside. A device trusts it, and the interpreter does not.
  auto mirror = (bug == Bug::off_by_one ? 4 : 3) - i;
  auto theirs = w.load(shared, {mirror}, {}, tw::Sampler{}.border(tw::Border::unchecked));
  if (bug == Bug::none) w.print("took", theirs);
  w.store(x, theirs, {i});
  return w.emit_kernel();
}

std::vector<int> run(Bug bug) {
  std::vector<int> numbers{10, 20, 30, 40};
  tw::interpret(reverse(bug), {tw::HostTensor::of(numbers, {4})});
  return numbers;
}

/// Shows what the interpreter says of `bug`, which must include `word`.
void expose(Bug bug, const std::string& word) {
  try {
    run(bug);
  } catch (const tw::Error& error) {
    const std::string message = error.what();
    if (message.find(word) == std::string::npos) throw;
    std::cout << message << "\n\n";
    return;
  }
  throw std::runtime_error{"a bug went unnoticed"};
}

}  // namespace

int main() try {
  expose(Bug::no_barrier, "race");
  expose(Bug::off_by_one, "unchecked");
  expose(Bug::unset_tile, "unset");

  // When it runs but the values are wrong, `print` shows them, and `dump` what you really wrote.
  lesson::check("reverse", run(Bug::none), {40, 30, 20, 10});
  std::cout << '\n' << reverse(Bug::none).dump();
} catch (const std::exception& error) {
  return lesson::report(error);
}
