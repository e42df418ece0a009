#include "tilewright/data_type.hpp"

#include "harness/harness.hpp"

namespace tw::test {
namespace {

using enum Language;

TEST_CASE("each type has a name, a size and a spelling in OpenCL C") {
  struct Row {
    DataType type;
    std::string_view name;
    std::size_t size;
    std::string_view spelling;
  };
  for (const auto& [type, name, size, spelling] : std::vector<Row>{{boolean, "bool", 1, "bool"},
                                                                   {i8, "i8", 1, "char"},
                                                                   {u8, "u8", 1, "uchar"},
                                                                   {i16, "i16", 2, "short"},
                                                                   {u16, "u16", 2, "ushort"},
                                                                   {i32, "i32", 4, "int"},
                                                                   {u32, "u32", 4, "uint"},
                                                                   {i64, "i64", 8, "long"},
                                                                   {u64, "u64", 8, "ulong"},
                                                                   {f16, "f16", 2, "half"},
                                                                   {bf16, "bf16", 2, "ushort"},
                                                                   {f32, "f32", 4, "float"},
                                                                   {f64, "f64", 8, "double"},
                                                                   {index, "index", 8, "long"}}) {
    CHECK(name_of(type) == name);
    CHECK(size_of(type) == size);
    CHECK(spelling_of(type, opencl_c) == spelling);
  }
}

TEST_CASE("vectors are spelled as each language does") {
  CHECK(spelling_of(u8, opencl_c, 16) == "uchar16");
  CHECK(spelling_of(f32, opencl_c, 3) == "float3");
  CHECK(spelling_of(f32, glsl_es) == "float");
  CHECK(spelling_of(f32, glsl_es, 4) == "vec4");
  CHECK(spelling_of(u32, glsl_es, 2) == "uvec2");
  CHECK(spelling_of(boolean, glsl_es, 3) == "bvec3");
  CHECK(spelling_of(bf16, metal, 4) == "bfloat4");
}

TEST_CASE("a type or width that a language lacks is refused by name") {
  check_error([] { (void)spelling_of(f32, opencl_c, 5); }, {"OpenCL C", "5 f32"});
  check_error([] { (void)spelling_of(f32, opencl_c, 0); }, {"OpenCL C", "0 f32"});
  check_error([] { (void)spelling_of(boolean, opencl_c, 4); }, {"OpenCL C", "4 bool"});
  check_error([] { (void)spelling_of(i64, glsl_es); }, {"GLSL ES", "i64"});
  check_error([] { (void)spelling_of(f32, metal, 8); }, {"Metal", "8 f32"});
  check_error([] { (void)spelling_of(f64, metal); }, {"Metal", "f64"});
}

}  // namespace
}  // namespace tw::test
