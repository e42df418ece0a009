#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "interpret/machine.hpp"
#include "ir/borders.hpp"
#include "ir/combiner.hpp"
#include "ir/evaluate.hpp"

namespace tw::interpreter {
namespace {

using ir::Opcode;
using ir::Space;

template <class Word>
std::uint64_t read_word(const std::byte* address) {
  Word word{};
  std::memcpy(&word, address, sizeof word);
  return word;
}

template <class Word>
void write_word(std::byte* address, std::uint64_t bits) {
  const auto word = static_cast<Word>(bits);
  std::memcpy(address, &word, sizeof word);
}

Scalar read_element(const std::byte* buffer, std::int64_t offset, DataType type) {
  switch (size_of(type)) {
    case 1: return Scalar::from_bits(type, read_word<std::uint8_t>(buffer + offset));
    case 2: return Scalar::from_bits(type, read_word<std::uint16_t>(buffer + offset * 2));
    case 4: return Scalar::from_bits(type, read_word<std::uint32_t>(buffer + offset * 4));
    default: return Scalar::from_bits(type, read_word<std::uint64_t>(buffer + offset * 8));
  }
}

void write_element(std::byte* buffer, std::int64_t offset, Scalar value) {
  switch (size_of(value.type())) {
    case 1: write_word<std::uint8_t>(buffer + offset, value.bits()); break;
    case 2: write_word<std::uint16_t>(buffer + offset * 2, value.bits()); break;
    case 4: write_word<std::uint32_t>(buffer + offset * 4, value.bits()); break;
    default: write_word<std::uint64_t>(buffer + offset * 8, value.bits()); break;
  }
}

Touch::Kind kind_of(Opcode code) {
  if (code == Opcode::load || code == Opcode::load_flat) return Touch::Kind::load;
  if (code == Opcode::store || code == Opcode::store_flat || code == Opcode::copy)
    return Touch::Kind::store;
  return Touch::Kind::atomic;
}

std::string_view name_of(Touch::Kind kind) {
  if (kind == Touch::Kind::atomic) return "atomic";
  return kind == Touch::Kind::load ? "load" : "store";
}

std::string describe(Touch touch) {
  if (touch.item == whole_group) return fmt::format("{} by the group", name_of(touch.kind));
  return fmt::format("{} by work-item {}", name_of(touch.kind), touch.item);
}

std::string describe(const ir::Function& function, ir::Id memory) {
  const ir::Op& op = function[memory];
  if (op.code == Opcode::argument) {
    return fmt::format("the tensor \"{}\"", function.signature->arguments[op.position()].name);
  }
  const bool is_local = op.get<ir::Placement>().space == Space::local;
  return fmt::format("the {} \"{}\"", is_local ? "local tile" : "array", op.name);
}

/// The element that a border which repeats the tensor has at `start + within`.
std::int64_t repeated_at(std::int64_t start, std::int64_t within, std::int64_t size,
                         ir::Border border) {
  const std::int64_t turn = border == ir::Border::mirror ? 2 * size - 2 : 2 * size - 1;
  const std::int64_t reflected = border == ir::Border::mirror ? turn : turn + 1;
  const std::int64_t period =
      border == ir::Border::periodic ? size : std::max<std::int64_t>(reflected, 1);
  const std::int64_t phase = (start % period + period + within) % period;
  return phase < size ? phase : turn - phase;
}

/// What an element holds after an atomic.
Scalar updated(ir::Atomic atomic, Scalar old, Scalar value, Scalar expected) {
  if (const std::optional<Opcode> code = combiner_of(atomic))
    return ir::evaluate({*code}, std::array{old, value});
  const bool keeps =
      atomic == ir::Atomic::load || (atomic == ir::Atomic::compare_exchange && old != expected);
  return keeps ? old : value;
}

/// Whether the kernel may write to `tensor`, under its own name or another.
bool may_change(const abi::TensorArgument& tensor, const ir::Signature& signature,
                const Launch& launch) {
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const auto* other = std::get_if<abi::TensorArgument>(&launch.arguments[i]);
    if (other != nullptr && other->buffer == tensor.buffer && signature.arguments[i].written) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Machine::declare_memory(Id id) {
  const Op& op = function_[id];
  Memory& memory = memories_[id];
  memory.id = id;
  if (op.code == Opcode::argument) {
    const auto& tensor = std::get<abi::TensorArgument>(launch_.arguments[op.position()]);
    const std::span<std::byte> bytes = launch_.memories[op.position()];
    memory.shape = tensor.shape;
    memory.strides = tensor.strides;
    memory.offset = tensor.offset;
    const auto per_word =
        static_cast<std::int64_t>(size_of(op.type.element) / size_of(tensor.element));
    memory.capacity =
        ceil_div(static_cast<std::int64_t>(bytes.size() / size_of(tensor.element)), per_word);
    memory.tensor = bytes.data();
    memory.bytes = bytes.size();
    if (has_texels(tensor.format)) memory.packing.emplace(tensor.format, tensor.shape);
    // Work-items may well share a word.
    memory.can_race =
        item_count_ > 1 && per_word == 1 && may_change(tensor, *function_.signature, launch_);
    return;
  }
  const auto& placement = op.get<ir::Placement>();
  memory.shape = op.type.shape;
  memory.strides = dense_strides(memory.shape);
  memory.capacity = element_count(memory.shape);
  memory.is_array = true;
  memory.can_race = memory.is_local = placement.space == Space::local;
  if (placement.space == Space::constant) {
    expect(std::ssize(placement.values) == memory.capacity, "a constant array lacks values");
    values_[id].reset(memory.capacity, 1);
    for (std::int64_t i = 0; i < memory.capacity; ++i) {
      values_[id].at(0, i).bits = placement.values[i].bits();
    }
  }
}

void Machine::assign_sites() {
  std::map<Id, std::vector<Id>> by_base;
  for (const auto& [id, memory] : memories_) {
    const std::vector<Id>& base = function_[id].operands;
    if (memory.is_local) by_base[base.empty() ? id : base[0]].push_back(id);
  }
  const auto bytes = [&](Id array) { return bytes_of(function_, function_.type(array).element); };
  for (const auto& [base, arrays] : by_base) {
    const std::int64_t site_bytes = bytes(std::ranges::min(arrays, {}, bytes));
    const std::int64_t first = local_sites();
    for (const Id id : arrays) {
      Memory& memory = memories_.at(id);
      memory.first_site = first;
      memory.sites_per_element = bytes(id) / site_bytes;
      std::ranges::remove_copy(arrays, std::back_inserter(memory.overlays), id);
      local_histories_.resize(std::max(local_sites(), memory.site_of(memory.capacity)));
    }
  }
}

void Machine::run_declaration(Id id, const Op& op) {
  if (op.code == Opcode::variable) {
    unset(id);
  } else if (op.code == Opcode::array) {
    // Local and constant arrays last as long as the group, wherever they are declared.
    if (op.get<ir::Placement>().space != Space::item) return;
    for (const auto& [extension, emulator] : emulators_) emulator->redeclare(memories_.at(id));
    unset(id);
    values_[id].spread(item_count_);
  } else if (const auto* scalar = std::get_if<Scalar>(&launch_.arguments[op.position()])) {
    values_[id].reset(1, 1);
    values_[id].at(0, 0) = {convert(*scalar, op.type.element).bits()};
  }
}

void Machine::run_access(Id id, const Op& op) {
  const auto& access = op.get<ir::Access>();
  const bool each = access.scope == ir::Scope::item;
  const std::int64_t count = element_count(access.shape);
  Memory& memory = memories_.at(op.operands[ir::operand::memory]);
  Cells& result = values_[id];
  if (op.type.kind != ir::Type::Kind::none) result.reset(count, each ? item_count_ : 1);
  for (const int item : actors(each)) {
    for (std::int64_t position = 0; position < count; ++position) {
      if (const std::optional<std::int64_t> offset = locate(op, memory, item, position)) {
        transfer(id, memory, *offset, item, position);
      } else if (op.code == Opcode::load) {
        result.at(item, position) = values_[op.operands[ir::operand::value]].at(item, position);
      } else if (op.code == Opcode::atomic) {
        result.at(item, position) = {};
      }
    }
  }
}

std::optional<std::int64_t> Machine::locate(const Op& op, const Memory& memory, int item,
                                            std::int64_t position) const {
  if (consume(op, op.operands[ir::operand::mask], item, position).bits() == 0) return std::nullopt;
  const auto& access = op.get<ir::Access>();
  std::int64_t offset = memory.offset;
  // A broken promise counts only if no other axis drops the element.
  std::optional<std::pair<int, std::int64_t>> broken_promise;
  for (int axis = 0; axis < rank_of(memory.shape); ++axis) {
    const auto [tile_axis, low, high] = access.axes[axis];
    std::int64_t within = tile_axis < 0 ? 0 : position;
    if (tile_axis >= 0) {
      for (int inner = rank_of(access.shape) - 1; inner > tile_axis; --inner) {
        within /= access.shape[inner];
      }
      within %= access.shape[tile_axis];
    }
    const std::int64_t size = memory.shape[axis];
    const std::int64_t start =
        consume_index(op, op.operands[ir::operand::coordinates + axis], item, position);
    if (start >= -within && start < size - within) {
      offset += memory.distance(axis, start + within);
      continue;
    }
    const bool is_before = start < -within;
    const ir::Border border = is_before ? low : high;
    if (border == ir::Border::unchecked) {
      broken_promise = {axis, start < size ? start + within : start};
    } else if (border == ir::Border::fill || size == 0) {
      return std::nullopt;
    } else if (repeats(border)) {
      offset += memory.distance(axis, repeated_at(start, within, size, border));
    } else if (!is_before) {
      offset += memory.distance(axis, size - 1);
    }
  }
  if (broken_promise) {
    fail(op.location,
         "an unchecked {} is out of bounds: the coordinate on axis {} is {}, and {} has the shape "
         "{}",
         info(op.code).name, broken_promise->first, broken_promise->second,
         describe(function_, memory.id), to_string(memory.shape));
  }
  return offset;
}

void Machine::run_texel_access(Id id, const Op& op) {
  const Memory& image = memories_.at(op.operands[0]);
  const bool stores = op.code == Opcode::store_texel;
  const DataType element = function_.type(image.id).element;
  const DataType held = element == bf16 ? u16 : element;
  const std::int64_t components = image.packing->lanes();
  if (!stores) values_[id].reset(texel_components, item_count_);
  for (const int item : active_) {
    std::int64_t texel = 0;
    bool is_inside = true;
    for (int operand = static_cast<int>(op.operands.size()) - 1, first = stores ? 2 : 1;
         operand >= first; --operand) {
      const std::int64_t extent = image.packing->extents().at(operand - first);
      const std::int64_t at = consume_index(op, op.operands[operand], item, 0);
      is_inside = is_inside && at >= 0 && at < extent;
      if (is_inside) texel = texel * extent + at;
    }
    if (!is_inside && (stores || !op.get<ir::Texel>().bordered)) {
      fail(op.location, "a texel is out of bounds of {}", describe(function_, image.id));
    }
    for (std::int64_t component = 0; component < texel_components; ++component) {
      const std::int64_t offset = texel * components + component;
      if (stores) {
        if (component < components)
          write_element(image.tensor, offset,
                        convert(consume(op, op.operands[1], item, component), held));
        continue;
      }
      // A component that the image lacks gives 1, as alpha does on a device.
      const Scalar value = is_inside && component < components
                               ? read_element(image.tensor, offset, held)
                               : Scalar{component >= components};
      values_[id].at(item, component) = {convert(value, op.type.element).bits()};
    }
  }
}

void Machine::run_flat_access(Id id, const Op& op) {
  Memory& memory = memories_.at(op.operands[0]);
  const bool stores = op.code == Opcode::store_flat;
  const std::int64_t width = element_count(function_.type(stores ? op.operands[2] : id).shape);
  const int components = memory.is_array ? function_[memory.id].get<ir::Placement>().width : 1;
  if (!stores) values_[id].reset(width, item_count_);
  for (const int item : active_) {
    const std::int64_t offset = consume_index(op, op.operands[1], item, 0);
    const auto check_bounds = [&](std::int64_t first, std::int64_t count) {
      if (first >= 0 && first <= memory.capacity && first * components + count <= memory.capacity)
        return;
      fail(op.location,
           "a {} is out of bounds: it moves {} from offset {} of {}, whose memory holds {} "
           "elements",
           name_of(kind_of(op.code)), count, first, describe(function_, memory.id),
           memory.capacity);
    };
    if (is_masked(op)) {
      for (std::int64_t component = 0; component < width; ++component) {
        if (consume(op, op.operands[ir::operand::flat_mask], item, component).bits() != 0) {
          check_bounds(offset + component, 1);
          transfer(id, memory, offset + component, item, component);
        } else if (!stores) {
          values_[id].at(item, component) =
              values_[op.operands[ir::operand::value]].at(item, component);
        }
      }
      continue;
    }
    check_bounds(offset, width);
    if (op.get<ir::Flat>().aligned && offset * components % width != 0) {
      fail_internally(fmt::format("a vector of {} at offset {} of {} is not aligned", width, offset,
                                  describe(function_, memory.id)),
                      op.location);
    }
    for (std::int64_t component = 0; component < width; ++component) {
      transfer(id, memory, offset * components + component, item, component);
    }
  }
}

void Machine::transfer(Id id, Memory& memory, std::int64_t offset, int item,
                       std::int64_t position) {
  const Op& op = function_[id];
  const auto* access = std::get_if<ir::Access>(&op.attribute);
  const bool is_group = access != nullptr && access->scope == ir::Scope::group;
  const Touch touch{kind_of(op.code), is_group ? whole_group : item, id};
  for (const auto& [extension, emulator] : emulators_) emulator->note_access(memory, offset, touch);
  const Cell old = peek(memory, offset, item);
  if (touch.kind == Touch::Kind::load) {
    check_for_race(memory, offset, touch, false);
    values_[id].at(item, position) = old;
    return;
  }
  // Flat accesses have their value in the same place.
  Scalar value = consume(op, op.operands[ir::operand::value], item, position);
  check_for_race(memory, offset, touch, old.bits == value.bits());
  if (touch.kind == Touch::Kind::atomic) {
    check_is_set(op, old);
    const ir::Atomic atomic = access != nullptr ? access->atomic : op.get<ir::Flat>().atomic;
    const Scalar expected = atomic == ir::Atomic::compare_exchange
                                ? consume(op, op.operands.back(), item, position)
                                : value;
    value = updated(atomic, Scalar::from_bits(value.type(), old.bits), value, expected);
    values_[id].at(item, position) = old;
  }
  poke(memory, offset, item, value);
}

Cell Machine::peek(const Memory& memory, std::int64_t offset, int item) const {
  if (memory.is_array) return values_[memory.id].at(item, offset);
  const DataType type = function_.type(memory.id).element;
  const std::size_t start = offset * size_of(type);
  if (start + size_of(type) <= memory.bytes)
    return {read_element(memory.tensor, offset, type).bits()};
  Cell last;
  std::memcpy(&last.bits, memory.tensor + start, memory.bytes - start);
  return last;
}

void Machine::poke(const Memory& memory, std::int64_t offset, int item, Scalar value) {
  if (memory.is_array) {
    values_[memory.id].at(item, offset) = {value.bits()};
    // What was stored on these bytes as another type is gone.
    constexpr std::uint64_t clobbered = 0x7b7b7b7b7b7b7b7b;
    for (const Id id : memory.overlays) {
      const Memory& other = memories_.at(id);
      for (std::int64_t at = offset * memory.sites_per_element / other.sites_per_element;
           at < other.capacity && other.site_of(at) < memory.site_of(offset + 1); ++at)
        values_[id].at(item,
                       at) = {Scalar::from_bits(function_.type(id).element, clobbered).bits()};
    }
    return;
  }
  const std::size_t start = offset * size_of(value.type());
  const std::uint64_t bits = value.bits();
  std::memcpy(memory.tensor + start, &bits, std::min(size_of(value.type()), memory.bytes - start));
}

void Machine::check_for_race(Memory& memory, std::int64_t offset, Touch touch,
                             bool changes_nothing) {
  if (!memory.can_race) return;
  // Work-items may store one value to one place of a tensor, as may the copies of a group tile's
  // element that lowering makes.
  const bool redundant = changes_nothing && (is_lowered_ || !memory.is_array);
  const std::size_t size = size_of(function_.type(memory.id).element);
  const std::optional<Touch> earlier =
      memory.is_array
          ? local_histories_[memory.site_of(offset)].record(touch, epoch_, redundant)
          : tensor_histories_[memory.tensor + offset * size].record(touch, 1, redundant);
  if (!earlier) return;
  fail(function_[touch.op].location,
       "a race on element {} of {}: no barrier stands between this {} and the {} at line {}",
       offset, describe(function_, memory.id), describe(touch), describe(*earlier),
       function_[earlier->op].location.line());
}

}  // namespace tw::interpreter
