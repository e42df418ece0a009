#include <functional>
#include <set>

#include "harness/harness.hpp"
#include "tilewright/kernel_writer.hpp"

namespace tw::test {
namespace {

using Launching = std::function<void(KernelWriter&, const TensorOperand&, const TensorOperand&)>;

/// Every kernel that this gives has the same operations.
Kernel launched_by(const Launching& declare, const TensorInfo& info = {f32, {2}}) {
  KernelWriter w{"same"};
  const auto x = w.declare_tensor_argument("x", info);
  declare(w, x, w.declare_tensor_argument("y", {f32, {dynamic}}));
  return w.emit_kernel();
}

TEST_CASE("kernels that differ only in how they are launched have different dumps") {
  const auto plain = [](KernelWriter& /*w*/, const TensorOperand& /*x*/,
                        const TensorOperand& /*y*/) {};
  const TensorFormat texels{Storage::buffer, DataLayout::dhwc4};
  std::vector kernels{launched_by(plain), launched_by(plain, {f32, {2}, texels}),
                      launched_by(plain, {f32, {2}, texels, AddressSpace::constant})};
  for (const int choice : {0, 1}) {
    const std::vector<Launching> ways{
        [&](KernelWriter& w, auto& x, auto& /*y*/) { (void)w.cover(x, {4 + choice}); },
        [&](KernelWriter& w, auto& x, auto& y) { (void)w.cover(choice == 0 ? x : y, {8}); },
        [&](KernelWriter& w, auto& /*x*/, auto& /*y*/) { w.set_group_size({8 + choice}); },
        [&](KernelWriter& w, auto& /*x*/, auto& y) {
          const std::array counts{y.dim(0), y.stride(0)};
          w.set_grid({counts.at(choice)});
        },
        [&](KernelWriter& w, auto& /*x*/, auto& y) {
          const std::array conditions{y.dim(0) > 3, y.dim(0) < 3};
          w.require(conditions.at(choice));
        },
    };
    for (const Launching& way : ways) kernels.push_back(launched_by(way));
    kernels.push_back(launched_by(plain).with_owned("x", std::vector{1.0F, 2.0F * choice}, {2}));
  }
  kernels.push_back(launched_by([](KernelWriter& w, auto& x, auto& y) { w.require_apart(y, x); }));

  std::set<std::string> dumps;
  for (const Kernel& kernel : kernels) dumps.insert(kernel.dump());
  CHECK(dumps.size() == kernels.size());
  CHECK(dumps.contains(launched_by(plain).with_owned("x", std::vector{1.0F, 2.0F}, {2}).dump()));
}

TEST_CASE("a dump keeps each text and name on its line") {
  KernelWriter w{"two\nlines"};
  w.require(w.declare_scalar_argument("a\nb", boolean), "c\nd");
  w.comment("e\n\"f\"");
  CHECK(w.emit_kernel().dump() == R"(kernel two\nlines {
  takes "a\nb" : bool
  require a\nb "c\nd"
  %a\nb.0 = argument #0 : bool
  comment item "e\n\"f\""
}
)");
}

}  // namespace
}  // namespace tw::test
