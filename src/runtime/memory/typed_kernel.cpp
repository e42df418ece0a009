#include "tilewright/typed_kernel.hpp"

#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw::detail {

void check_tensor_type(const Tensor& tensor, DataType type, int rank, SourceLocation location) {
  if (tensor.type() != type || rank_of(tensor.shape()) != rank) {
    fail(location, "a TypedTensor of {} and rank {} cannot be made from the tensor {}{}",
         name_of(type), rank, name_of(tensor.type()), to_string(tensor.shape()));
  }
}

}  // namespace tw::detail
