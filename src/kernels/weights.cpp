#include "kernels/weights.hpp"

#include <array>
#include <cstring>

namespace tw::kernels {
namespace {

std::int64_t bytes_in(const BlockField& field, std::int64_t elements) {
  return elements * bit_width_of(field.type) / 8;
}

/// The elements that stay together, which make whole bytes.
int unit_of(const BlockField& field) {
  return bit_width_of(field.type) < 8 ? std::max(field.together, 2) : field.together;
}

std::int64_t start_of(const BlockFormat& format, int field) {
  std::int64_t bytes = 0;
  for (const BlockField& earlier : std::span{format.fields}.first(field))
    bytes += bytes_in(earlier, earlier.count);
  return bytes;
}

DataType code_type_of(const BlockFormat& format) {
  KernelWriter w{"codes"};
  const auto read = [&](int field, int /*first*/, int count) {
    return broadcast(w.constant(format.fields.at(field).type, 1), {1, count});
  };
  return format.unpack(w, read, 0).codes.type();
}

}  // namespace

std::int64_t BlockFormat::bytes() const { return start_of(*this, static_cast<int>(fields.size())); }

void check_format(const BlockFormat& format, std::int64_t columns, SourceLocation location) {
  check(format.unpack && !format.fields.empty(), location,
        "the format {} needs fields, and a function that unpacks them", format.name);
  check(format.group > 0 && format.weights > 0 && format.weights % format.group == 0, location,
        "the format {} has groups of {} weights, which do not divide its blocks of {}", format.name,
        format.group, format.weights);
  for (const BlockField& field : format.fields) {
    check(field.count > 0 && field.together > 0 && field.count % unit_of(field) == 0 &&
              unit_of(field) * bit_width_of(field.type) % 8 == 0,
          location, "in the format {}, {} {} do not split into whole bytes of {} elements each",
          format.name, field.count, name_of(field.type), field.together);
  }
  check(columns > 0 && columns % format.weights == 0, location,
        "rows in {} need a known length that is a multiple of {}, not {}", format.name,
        format.weights, columns);
}

bool multiplies_codes(const Target& target, const BlockFormat& format) {
  constexpr std::array integers{i4, u4, i8, u8};
  return (is_cpu(target) || is_nvidia(target)) && target.integer_dot != Target::IntegerDot::none &&
         format.group % 4 == 0 && std::ranges::count(integers, code_type_of(format)) > 0;
}

std::string name_of_weights(const Weights& weights) {
  constexpr std::array layouts{"blocks", "planes", "interleaved"};
  return name_with(weights.format.name, layouts, weights.layout, {});
}

std::vector<TensorInfo> Weights::tensors(std::int64_t rows, std::int64_t columns,
                                         SourceLocation location) const {
  check_format(format, columns, location);
  const std::int64_t blocks = columns / format.weights;
  if (layout == WeightLayout::blocks) return {{u8, {rows, blocks, format.bytes()}}};
  if (layout == WeightLayout::interleaved) {
    const std::int64_t panels = rows == dynamic ? dynamic : count_blocks(rows, interleaved_rows);
    return {{u8, {panels, blocks, interleaved_rows * format.bytes()}}};
  }
  std::vector<TensorInfo> planes;
  planes.reserve(format.fields.size());
  for (const BlockField& field : format.fields)
    planes.push_back({field.type, {rows, blocks * field.count}});
  return planes;
}

WeightLayout best_layout(const Target& target, const BlockFormat& format) {
  check_format(format, format.weights, {});
  return multiplies_codes(target, format) ? WeightLayout::interleaved : WeightLayout::blocks;
}

std::vector<std::byte> interleave(const BlockFormat& format, std::int64_t columns,
                                  std::span<const std::byte> rows, SourceLocation location) {
  check_format(format, columns, location);
  const std::int64_t blocks = columns / format.weights;
  const std::int64_t row_bytes = blocks * format.bytes();
  check(std::ssize(rows) % row_bytes == 0, location,
        "{} bytes are not whole rows of {} weights in {}, which take {}", rows.size(), columns,
        format.name, row_bytes);
  const std::int64_t count = std::ssize(rows) / row_bytes;
  std::vector<std::byte> panels(count_blocks(count, interleaved_rows) * interleaved_rows *
                                row_bytes);
  std::vector<std::int64_t> units;
  for (const BlockField& field : format.fields)
    units.insert(units.end(), field.count / unit_of(field), bytes_in(field, unit_of(field)));
  const std::byte* from = rows.data();
  for (std::int64_t row = 0; row < count; ++row) {
    std::byte* line = &panels[row / interleaved_rows * interleaved_rows * row_bytes];
    for (std::int64_t block = 0; block < blocks; ++block) {
      for (const std::int64_t unit : units) {
        std::memcpy(line + row % interleaved_rows * unit, from, unit);
        from += unit;
        line += interleaved_rows * unit;
      }
    }
  }
  return panels;
}

WeightMatrix::WeightMatrix(KernelWriter& w, const std::string& name, Weights weights,
                           std::int64_t columns)
    : w_{w}, weights_{std::move(weights)}, columns_{columns} {
  const bool has_planes = weights_.layout == WeightLayout::planes;
  for (const TensorInfo& info : weights_.tensors(dynamic, columns)) {
    tensors_.push_back(w.declare_tensor_argument(
        has_planes ? fmt::format("{}_field{}", name, tensors_.size()) : name, info));
    if (tensors_.size() > 1)
      w.require(tensors_.back().dim(0) == tensors_[0].dim(0), "the fields need the same rows");
  }
}

void WeightMatrix::require_rows(const Value& rows) const {
  const bool has_panels = weights_.layout == WeightLayout::interleaved;
  w_.require(tensors_[0].dim(0) ==
                 (has_panels ? (rows + (interleaved_rows - 1)) / interleaved_rows : rows),
             "the result needs a column for each row of the weights");
}

void WeightMatrix::require_apart(const TensorOperand& result) const {
  for (const TensorOperand& tensor : tensors_) w_.require_apart(result, tensor);
}

WeightGroup WeightMatrix::unpack(const Part& part, int number) const {
  const auto read = [&](int field, int first, int count) {
    return load_field(part, field, first, count);
  };
  WeightGroup group = format().unpack(w_, read, number);
  const std::int64_t rows = part.rows * part.blocks;
  const auto is_column = [&](const std::optional<Value>& each) {
    return !each || each->shape() == Shape{rows, 1};
  };
  check(group.codes.shape() == Shape{rows, format().group} && is_column(group.scale) &&
            is_column(group.offset),
        SourceLocation::current(),
        "the format {} must unpack to codes of shape [blocks, {}], and scales and offsets of "
        "[blocks, 1]",
        format().name, format().group);
  return group;
}

Value WeightMatrix::dequantise(const Part& part, int number, DataType allowed) const {
  const auto [codes, scale, offset] = unpack(part, number);
  const auto is_f16 = [](const std::optional<Value>& each) { return !each || each->type() == f16; };
  const DataType type =
      allowed == f16 && bit_width_of(codes.type()) <= 8 && is_f16(scale) && is_f16(offset) ? f16
                                                                                           : f32;
  const Value level =
      format().zero_point == 0 ? cast(codes, type) : cast(codes, type) - format().zero_point;
  const Value scaled = scale ? level * cast(*scale, type) : level;
  const auto with_offset = [&] {
    return scale && type == f16 ? fma(level, *scale, *offset) : scaled + cast(*offset, type);
  };
  const Value weights = offset ? with_offset() : scaled;
  return part.blocks == 1 ? weights : reshape(weights, {part.rows, part.blocks * format().group});
}

Value WeightMatrix::load_field(const Part& part, int field, int first, int count) const {
  const SourceLocation here = SourceLocation::current();
  check(field >= 0 && field < std::ssize(format().fields), here, "the format {} has no field {}",
        format().name, field);
  const BlockField& whole = format().fields[field];
  check(first >= 0 && count > 0 && first + count <= whole.count, here,
        "field {} of the format {} has {} elements, and not {} from {} on", field, format().name,
        whole.count, count, first);
  const std::int64_t rows = part.rows * part.blocks;
  if (weights_.layout == WeightLayout::planes) {
    const Value all = w_.load(tensors_[field], {part.row, part.block * whole.count},
                              {part.rows, part.blocks * whole.count});
    // Held as words, a work-item's own fields are loaded wide.
    const auto through_words = [&] {
      const Value words = reinterpret(all, u32);
      return reinterpret(w_.declare_tile("words", {u32, words.shape(), Scope::item}, words),
                         whole.type);
    };
    const bool is_words = part.is_of_item && bytes_in(whole, whole.count) % 4 == 0;
    return reshape(is_words ? through_words() : all, {rows, whole.count})
        .view({0, first}, {rows, count});
  }
  const int unit = unit_of(whole);
  const int skipped = first % unit;
  const std::int64_t units = count_blocks(skipped + count, unit);
  const std::int64_t start = start_of(format(), field) + bytes_in(whole, first - skipped);
  const std::int64_t bytes = bytes_in(whole, units * unit);
  const Value raw =
      weights_.layout == WeightLayout::blocks
          ? w_.load(tensors_[0], {part.row, part.block, start}, {part.rows, part.blocks, bytes})
          : load_interleaved(part, start, bytes_in(whole, unit), units);
  return reinterpret(reshape(raw, {rows, bytes}), whole.type).view({0, skipped}, {rows, count});
}

/// Gives the bytes in the order of `blocks`.
Value WeightMatrix::load_interleaved(const Part& part, std::int64_t start, std::int64_t unit,
                                     std::int64_t units) const {
  const std::int64_t panels = count_blocks(part.rows, interleaved_rows);
  // Below zero, a division would give the first panel.
  const Value panel = cast(part.row, index) >> 4;
  const Sampler border = Sampler{}.border(part.is_inside ? Border::unchecked : Border::fill);
  if (part.is_of_item) {
    const Value place = cast(part.row, index) / part.rows % (interleaved_rows / part.rows);
    const std::int64_t run = part.rows * unit;
    auto words = w_.declare_tile("words", {u32, {units, run / 4}, Scope::item});
    for (std::int64_t next = 0; next < units; ++next) {
      const Value first = (start + next * unit) * interleaved_rows + place * run;
      words.row(next) =
          reinterpret(w_.load(tensors_[0], {panel, part.block, first}, {1, run}, border), u32);
    }
    return transpose(reshape(reinterpret(words, u8), {units, part.rows, unit}), {1, 0, 2});
  }
  const Value lines = w_.load(tensors_[0], {panel, part.block, start * interleaved_rows},
                              {panels, part.blocks, units * interleaved_rows * unit}, border);
  const Value by_row = transpose(
      reshape(lines, {panels, part.blocks, units, interleaved_rows, unit}), {0, 3, 1, 2, 4});
  if (part.rows > 1) return by_row;
  const Value rows = reshape(by_row, {interleaved_rows, part.blocks * units * unit});
  return gather(rows,
                {cast(part.row, index) & (interleaved_rows - 1), w_.iota({rows.shape()[1]}, 0)});
}

}  // namespace tw::kernels
