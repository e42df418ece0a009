#include "tilewright/data_type.hpp"

#include <array>

#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

/// A spelling is empty where the language has no such type.
struct Row {
  std::string_view name;
  std::size_t size;
  std::string_view opencl;
  std::string_view glsl;
  std::string_view glsl_vector;
  std::string_view metal;
};

// In the order of the enumerators. OpenCL C has no bf16, and holds its bits in a ushort.
constexpr std::array<Row, 22> table{{
    {"bool", 1, "bool", "bool", "bvec", "bool"},
    {"i8", 1, "char", "", "", "char"},
    {"u8", 1, "uchar", "", "", "uchar"},
    {"i16", 2, "short", "", "", "short"},
    {"u16", 2, "ushort", "", "", "ushort"},
    {"i32", 4, "int", "int", "ivec", "int"},
    {"u32", 4, "uint", "uint", "uvec", "uint"},
    {"i64", 8, "long", "", "", "long"},
    {"u64", 8, "ulong", "", "", "ulong"},
    {"f16", 2, "half", "mediump float", "mediump vec", "half"},
    {"bf16", 2, "ushort", "", "", "bfloat"},
    {"f32", 4, "float", "float", "vec", "float"},
    {"f64", 8, "double", "", "", ""},
    {"index", 8, "long", "int", "ivec", "long"},
    {"i4", 1, "", "", "", ""},
    {"u4", 1, "", "", "", ""},
    {"f4e2m1", 1, "", "", "", ""},
    {"f8e4m3", 1, "", "", "", ""},
    {"f8e5m2", 1, "", "", "", ""},
    {"f8e4m3fnuz", 1, "", "", "", ""},
    {"f8e5m2fnuz", 1, "", "", "", ""},
    {"f8e8m0", 1, "", "", "", ""},
}};

const Row& row_of(DataType type) {
  const auto position = static_cast<std::size_t>(type);
  if (position >= table.size()) fail({}, "there is no data type with the number {}", position);
  return table[position];
}

}  // namespace

std::size_t size_of(DataType type) { return row_of(type).size; }

int bit_width_of(DataType type) {
  return is_nibble(type) ? 4 : static_cast<int>(size_of(type)) * 8;
}

std::string_view name_of(DataType type) { return row_of(type).name; }

std::string spelling_of(DataType type, Language language, int width) {
  const Row& row = row_of(type);
  bool has_width = width >= 1 && width <= 4;
  std::string_view language_name = "Metal";
  std::string_view stem = row.metal;
  if (language == Language::opencl_c) {
    language_name = "OpenCL C";
    stem = row.opencl;
    has_width = type == boolean ? width == 1 : has_width || width == 8 || width == 16;
  } else if (language == Language::glsl_es) {
    language_name = "GLSL ES";
    stem = width == 1 ? row.glsl : row.glsl_vector;
  }
  if (stem.empty()) fail({}, "{} has no type for {}", language_name, row.name);
  if (!has_width) fail({}, "{} has no vector of {} {} elements", language_name, width, row.name);
  return width == 1 ? std::string{stem} : fmt::format("{}{}", stem, width);
}

}  // namespace tw
