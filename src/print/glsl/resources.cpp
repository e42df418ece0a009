#include "print/glsl/resources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ir/signature.hpp"
#include "print/c_family.hpp"
#include "target/carriers.hpp"

namespace tw::print {
namespace {

/// An array in a uniform block has elements of 16 bytes.
constexpr int uniform_block_components = 4;

std::string_view glsl_dimensions(Resource::Kind kind) {
  switch (kind) {
    case Resource::Kind::image_buffer: return "Buffer";
    case Resource::Kind::texture_3d: return "3D";
    case Resource::Kind::texture_array: return "2DArray";
    default: return "2D";
  }
}

}  // namespace

GlslResources::GlslResources(const ir::Function& function, const Target& target)
    : function_{function}, target_{target} {
  function.walk([&](ir::Id id) {
    const ir::Op& op = function[id];
    if (op.code == ir::Opcode::barrier) has_global_barrier_ |= op.get<ir::Barrier>().global;
    if (op.code == ir::Opcode::argument) uses_[op.position()].element = op.type.element;
    if (op.code == ir::Opcode::load_texel)
      has_image_buffer_ |= format_of(function, op.operands[0]).storage() == Storage::image_buffer;
    if (!op.has<ir::Flat>() || function[op.operands[0]].code != ir::Opcode::argument) return;
    Use& use = uses_[function[op.operands[0]].position()];
    use.components = static_cast<int>(moved_width(function, op));
    use.is_atomic |= op.code == ir::Opcode::atomic_flat;
  });
}

std::string GlslResources::declarations(const Interface& interface) const {
  std::string text;
  for (const Resource& memory : interface.memories)
    text += memory.kind == Resource::Kind::buffer ? declare_buffer(memory) : declare_image(memory);
  if (!interface.scalars.empty()) {
    const auto spell = [](DataType type) { return spelling_of(type, Language::glsl_es); };
    text += fmt::format("layout(std140, binding = {}) uniform {} {} {};\n",
                        interface.scalars.front().binding, interface.block_type,
                        members(interface, spell), interface.block);
  }
  return text + "\n";
}

std::string GlslResources::declare_buffer(const Resource& buffer) const {
  const auto [element, components, is_atomic] = uses_.at(buffer.argument);
  if (buffer.space == AddressSpace::constant) {
    const std::int64_t bytes = buffer.elements * static_cast<std::int64_t>(size_of(buffer.type));
    return fmt::format("layout(std140, binding = {0}) uniform tw_block_{1} {{ {2} {1}[{3}]; }};\n",
                       buffer.binding, buffer.name,
                       spelling_of(element, Language::glsl_es, uniform_block_components),
                       std::max<std::int64_t>(ceil_div(bytes, 4 * uniform_block_components), 1));
  }
  const bool is_disjoint = function_.assumptions->facts.tensors[buffer.argument].disjoint;
  const bool is_read_only = buffer.access == AccessMode::read;
  // Without this, a load may miss what another work-item, or an atomic, has written.
  const bool is_coherent = !is_disjoint || (buffer.access == AccessMode::read_write &&
                                            (has_global_barrier_ || is_atomic));
  return fmt::format(
      "layout(std430, binding = {0}) {1}{2}{3}buffer tw_block_{4} {{ {5} {4}[]; }};\n",
      buffer.binding, is_coherent ? "coherent " : "", is_disjoint ? "restrict " : "",
      is_read_only ? "readonly " : "", buffer.name,
      spelling_of(element, Language::glsl_es, components));
}

std::string GlslResources::declare_image(const Resource& image) const {
  const DataType texel = target::texel_of(image.type, target_);
  const std::string_view integer = texel == i32 ? "i" : "u";
  const std::string_view prefix = texel == f32 ? "" : integer;
  if (image.access == AccessMode::read) {
    return fmt::format("layout(binding = {}) uniform highp {}sampler{} {};\n", image.binding,
                       prefix, glsl_dimensions(image.kind), image.name);
  }
  return fmt::format("layout(rgba{}{}{}, binding = {}) writeonly uniform highp {}image{} {};\n",
                     bit_width_of(image.type), texel == u32 ? "u" : "", texel == f32 ? "f" : "i",
                     image.binding, prefix, glsl_dimensions(image.kind), image.name);
}

Expression GlslResources::place(const ir::Op& access, const Operands& operands) const {
  const ir::Op& memory = function_[access.operands[0]];
  // An array's offsets count its vectors already.
  if (memory.code == ir::Opcode::array) return subscript(operands);
  const int moved = uses_.at(memory.position()).components;
  const bool is_uniform =
      function_.signature->arguments[memory.position()].space == AddressSpace::constant;
  const auto components = static_cast<unsigned>(is_uniform ? uniform_block_components : moved);
  if (components == 1) return subscript(operands);
  const Expression vector = subscript(
      {operands[0], infix(operands[1], ">>", {fmt::to_string(std::countr_zero(components))})});
  return moved > 1 ? vector
                   : subscript({vector, infix(operands[1], "&", {fmt::to_string(components - 1)})});
}

}  // namespace tw::print
