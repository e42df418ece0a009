#include "abi/launch.hpp"
#include "analysis/texel_stores.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/packing.hpp"
#include "target/formats.hpp"

namespace tw::passes {
namespace {

void check_has_strides(const Function& function, const Op& op) {
  if (op.code != Opcode::stride && op.code != Opcode::offset && op.code != Opcode::raw) return;
  for (const Id operand : op.operands) {
    if (function.type(operand).kind != Type::Kind::memory) continue;
    const TensorFormat format = format_of(function, operand);
    if (has_texels(format)) abi::refuse_strides(op, function[operand].name, format);
  }
}

void check_constant_bytes(const Function& function, const Target& target) {
  std::int64_t total = 0;
  for (const ir::Argument& argument : function.signature->arguments) {
    if (argument.space != AddressSpace::constant) continue;
    total = multiply_add(stored_elements(*argument.format, argument.type.shape),
                         bytes_of(function, argument.type.element), total);
    if (total <= target.constant_memory_bytes) continue;
    fail(function.signature->location,
         "with \"{}\", the arguments need {} bytes of constant memory, but the limit on {} is {}",
         argument.name, total, target.name, target.constant_memory_bytes);
  }
}

}  // namespace

StoreProblem find_store_problem(const Function& function, const Target& target, int position,
                                TensorFormat format) {
  const ir::Argument& argument = function.signature->arguments[position];
  if (!argument.written || object_type_of(format.storage()) != ObjectType::texture) return {};
  if (format.storage() == tw::Storage::texture_3d && !target.images.writes_3d) {
    return {
        fmt::format("{} cannot write \"{}\", which is a texture_3d", target.name, argument.name),
        function.signature->location};
  }
  const Id store = find_partial_store(function, position);
  if (store == no_id) return {};
  return {fmt::format("\"{}\" is {}, which takes whole texels: the store must move a multiple of 4 "
                      "channels, from a multiple of 4, with one mask for all",
                      argument.name, to_string(format)),
          function[store].location};
}

void check_formats(const Function& function, const Target& target) {
  const Signature& signature = *function.signature;
  for (int position = 0; position < std::ssize(signature.arguments); ++position) {
    const ir::Argument& argument = signature.arguments[position];
    if (argument.type.kind != Type::Kind::memory) continue;
    const TensorFormat format = assumed_format(function, position);
    const std::string problem =
        target::find_problem(target, format, argument.type.element, argument.type.shape);
    if (!problem.empty()) fail(signature.location, "argument \"{}\": {}", argument.name, problem);
    abi::check_one_way(signature, position, format, signature.location);
    const auto [text, location] = find_store_problem(function, target, position, format);
    if (!text.empty()) fail(location, "{}", text);
  }
  check_constant_bytes(function, target);
  function.walk([&](Id id) { check_has_strides(function, function[id]); });
}

}  // namespace tw::passes
