// Each mistake is compiled on its own, and must give the message beside its number.
#include "tilewright/typed_kernel.hpp"

namespace tw::test {
namespace {

using Launch = TypedLauncher<TensorOf<float, 2>, ScalarOf<float>>;

[[maybe_unused]] void make_mistake(const Launch& launch, const Tensor& tensor) {
  const TypedTensor<float, 2> x{tensor};
  launch(x, 1.0f);
#if MISTAKE == 1  // another number of arguments than the kernel has parameters
  launch(x);
#elif MISTAKE == 2  // this tensor has another element type
  launch(TypedTensor<int, 2>{tensor}, 1.0f);
#elif MISTAKE == 3  // this tensor has another rank
  launch(TypedTensor<float, 3>{tensor}, 1.0f);
#elif MISTAKE == 4  // the kernel takes a tensor here
  launch(1.0f, 1.0f);
#elif MISTAKE == 5  // pass a tw::TypedTensor<T, Rank>
  launch(tensor, 1.0f);
#elif MISTAKE == 6  // the kernel takes a scalar here
  launch(x, x);
#elif MISTAKE == 7  // this scalar has another type
  launch(x, 1);
#elif MISTAKE == 8  // must be a tw::TensorOf<T, Rank> or a tw::ScalarOf<T>
  (void)define_kernel("plain", [](KernelWriter&, float) {});
#elif MISTAKE == 9  // takes a tw::KernelWriter& first
  (void)define_kernel("no_writer", [](const ScalarOf<float>&) {});
#endif
}

}  // namespace
}  // namespace tw::test
