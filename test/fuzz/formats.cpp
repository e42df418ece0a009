#include <algorithm>

#include "compile/compile.hpp"
#include "fuzz/random.hpp"
#include "fuzz/sample.hpp"
#include "ir/kernel_internals.hpp"
#include "ir/signature.hpp"
#include "support/packing.hpp"

namespace tw::fuzz {
namespace {

bool asks_for_strides(const ir::Function& function, int position) {
  return std::ranges::any_of(function.ops, [&](const ir::Op& op) {
    return (op.code == ir::Opcode::stride || op.code == ir::Opcode::offset) &&
           function[op.operands[0]].position() == position;
  });
}

bool share_memory(const test::Array& a, const test::Array& b) {
  return a.tensor().memory.data() == b.tensor().memory.data();
}

/// Those in which a device with only OpenCL 1.2's images takes the argument directly.
std::vector<TensorFormat> formats_for(const Kernel& kernel, int position,
                                      const test::Array& array) {
  const ir::Argument& declared = KernelInternals::function(kernel).signature->arguments[position];
  std::vector<TensorFormat> formats = test::all_formats();
  std::erase_if(formats, [&](TensorFormat format) {
    const bool is_texture = object_type_of(format.storage()) == ObjectType::texture;
    return !find_format_problem(format, array.type(), array.shape()).empty() ||
           (is_texture && declared.read && declared.written) ||
           !compile::find_store_problem(kernel, {}, position, format).empty();
  });
  return formats;
}

}  // namespace

Sample with_random_formats(Sample sample, std::uint64_t seed) {
  Random random{seed};
  for (int position = 0; position < std::ssize(sample.arguments); ++position) {
    auto* array = std::get_if<test::Array>(&sample.arguments[position]);
    if (array == nullptr || asks_for_strides(KernelInternals::function(sample.kernel), position))
      continue;
    const auto sharers = std::ranges::count_if(sample.arguments, [&](const auto& argument) {
      const auto* other = std::get_if<test::Array>(&argument);
      return other != nullptr && share_memory(*array, *other);
    });
    if (sharers > 1) continue;
    const test::Array packed = array->in(random.pick(formats_for(sample.kernel, position, *array)));
    for (Output& output : sample.outputs) {
      if (share_memory(output.memory, *array)) output.memory = packed;
    }
    *array = packed;
  }
  return sample;
}

}  // namespace tw::fuzz
