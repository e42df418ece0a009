// What descriptors and generated kernels ask a host to pass.

#include <fmt/format.h>

#include <cstring>

#include "storage/formats.hpp"

namespace tw::test {
namespace {

using Kind = Resource::Kind;

std::string names_of(const std::vector<Resource>& resources) {
  std::string names;
  for (const Resource& resource : resources) names += (names.empty() ? "" : " ") + resource.name;
  return names;
}

/// A user's own object: 8-bit weights with a scale.
struct Quantised {
  struct Operand {
    TensorOperand levels;
    Value scale;

    Value load(KernelWriter& w, const Value& i) const {
      return cast(w.load(levels, {i}, {4}), f16) * scale;
    }
  };

  TensorFormat format;

  Operand declare(KernelWriter& w, const std::string& name) const {
    return {LinearDescriptor{i8, dynamic, format}.declare(w, name + "_levels"),
            w.declare_scalar_argument(name + "_scale", f16)};
  }
};

TEST_CASE(
    "a tensor needs strides only in a strided buffer, and sizes only where they are dynamic") {
  const Shape shape{dynamic, 8, dynamic};
  CHECK(names_of(resources_of(TensorDescriptor{f32, shape}, "x", {})) ==
        "x x_size0 x_size2 x_stride0 x_stride1 x_stride2 x_offset");
  const std::vector<std::pair<Storage, Kind>> kinds{{Storage::image_buffer, Kind::image_buffer},
                                                    {Storage::texture_2d, Kind::texture_2d},
                                                    {Storage::texture_3d, Kind::texture_3d},
                                                    {Storage::texture_array, Kind::texture_array},
                                                    {Storage::single_texture_2d, Kind::texture_2d}};
  for (const auto& [storage, kind] : kinds) {
    const std::vector<Resource> resources =
        resources_of(TensorDescriptor{f32, shape, storage}, "x", {});
    CHECK(names_of(resources) == "x x_size0 x_size2");
    CHECK(resources[0].kind == kind);
    CHECK(resources[0].format == storage);
    CHECK(resources[0].access == AccessMode::read);
  }
  CHECK(names_of(resources_of(Texture2dDescriptor{u8}, "x", {})) == "x x_size0 x_size1");
  CHECK(names_of(resources_of(LinearDescriptor{f16, 64}, "x", {})) == "x");
}

TEST_CASE("a storage stands for the same format in every descriptor") {
  for (const Storage storage : {Storage::buffer, Storage::texture_2d}) {
    CHECK(resources_of(LinearDescriptor{f32, 6, storage}, "x", {}) ==
          resources_of(TensorDescriptor{f32, {6}, storage}, "x", {}));
  }
}

TEST_CASE("an image buffer that is written binds as a buffer") {
  const Resource memory = resources_of(TensorDescriptor{f32, {8, 8}, Storage::image_buffer}, "x",
                                       {}, AccessMode::write)[0];
  CHECK(memory.kind == Kind::buffer);
  CHECK(memory.access == AccessMode::write);
}

TEST_CASE("a half scalar travels as a float on PowerVR, and where f16 is missing") {
  const Quantised weights{{Storage::buffer, DataLayout::dhwc4}};
  const auto carrier = [&](std::string_view target) {
    return resources_of(weights, "weights", Target::named(target)).back().type;
  };
  CHECK(resources_of(weights, "w", Target::named("mali-g710")).back().name == "w_scale");
  CHECK(carrier("mali-g710") == f16);
  CHECK(carrier("powervr") == f32);
  CHECK(carrier("opencl-1.2") == f32);
}

TEST_CASE("a constant buffer carries its size in GLSL") {
  const LinearDescriptor bias{.type = f32, .channels = 10, .space = AddressSpace::constant};
  const Resource in_glsl = resources_of(bias, "bias", Target::named("gles-3.1"))[0];
  CHECK(in_glsl.space == AddressSpace::constant);
  CHECK(in_glsl.elements == 12);
  CHECK(resources_of(bias, "bias", {})[0].elements == 0);
}

TEST_CASE("an object that a target cannot pass is refused") {
  check_error(
      [] { (void)resources_of(BufferDescriptor{f32, dynamic, AddressSpace::constant}, "x", {}); },
      {"'x'", "static shape"});
  check_error(
      [] { (void)resources_of(BufferDescriptor{f32, 1 << 20, AddressSpace::constant}, "x", {}); },
      {"\"x\"", "4194304", "65536"});
  check_error(
      [] {
        (void)resources_of(BufferDescriptor{f32, 4, AddressSpace::constant}, "x", {},
                           AccessMode::write);
      },
      {"cannot be written"});
  check_error([] { (void)resources_of(Texture2dDescriptor{f32, 1, 8193}, "x", {}); },
              {"width 8193", "8192"});
  check_error([] { (void)resources_of(Texture2dDescriptor{f32}, "x", {}, AccessMode::read_write); },
              {"both reads and writes"});
  check_error(
      [] {
        (void)resources_of(TensorDescriptor{f32, {4}, Storage::texture_3d}, "x", {},
                           AccessMode::write);
      },
      {"cannot write", "texture_3d"});
  check_error(
      [] {
        (void)resources_of(TensorDescriptor{f32, {4}, Storage::image_buffer}, "x",
                           Target::named("gles-3.1"));
      },
      {"has no image_buffer"});
}

/// out = weights + bias, with an argument that it never uses.
Kernel dequantise() {
  KernelWriter w{"dequantise"};
  const Quantised::Operand weights = Quantised{Storage::texture_2d}.declare(w, "weights");
  const auto bias = BufferDescriptor{f16, 6, AddressSpace::constant}.declare(w, "bias");
  w.declare_tensor_argument("unused", any_size(f32, 1));
  const auto out = w.declare_tensor_argument("out", {f16, {6}});
  const auto [i] = w.cover(out, {4});
  w.store(out, weights.load(w, i) + w.load(bias, {i}, {4}), {i});
  return w.emit_kernel();
}

TEST_CASE("objects are bound at the launch, or owned by the kernel") {
  const std::vector<std::int8_t> levels{-128, -1, 0, 1, 2, 127};
  const Array bias{f16, {6}, {1, 2, 3, 4, 5, 6}};
  const Array unused{f32, {1}};
  const Array out{f16, {6}};
  const auto check = [&] { check_values(out, {-63, 1.5, 3, 4.5, 6, 69.5}); };
  run(dequantise(), {Array{i8, {6}, levels}.in(Storage::texture_2d), 0.5F, bias, unused, out},
      check);

  const Kernel owner = dequantise()
                           .with_owned("weights_levels", levels, {6})
                           .with_owned("bias", f16, bias.tensor().memory, {6});
  run(owner, {0.5F, unused, out}, check);
  check_error([&] { interpret(owner, {0.5F}); },
              {"takes 3 arguments (weights_scale, unused, out)"});
  check_error([&] { (void)owner.with_owned("bias", levels, {6}); },
              {"no tensor named \"bias\"", "unused, out"});
  check_error([&] { (void)dequantise().with_owned("out", levels, {6}); }, {"writes \"out\""});
  check_error([&] { (void)dequantise().with_owned("bias", levels, {6}); },
              {"\"bias\"", "element type"});
  check_error([&] { (void)dequantise().with_owned("weights_levels", levels, {7}); },
              {"7 bytes", "has 6"});
  check_error(
      [&] {
        interpret(dequantise(),
                  {Array{i8, {6}}.tensor(), 0.5F, bias.tensor(), unused.tensor(), out.tensor()});
      },
      {"must be a texture_2d", "is a strided buffer"});
}

TEST_CASE("a host can make an owned tensor from the generated kernel alone") {
  KernelWriter w{"pixel"};
  const auto picture = w.declare_tensor_argument("picture", any_size(u8, 3));
  w.store(w.declare_tensor_argument("out", {u8, {3}}), w.load(picture, {1, 0, 0}, {3}), {0});
  const Kernel kernel = w.emit_kernel();
  const auto check = [&](const std::vector<std::uint8_t>& values, const Shape& shape,
                         TensorFormat format, std::array<std::int64_t, 3> extents,
                         const std::vector<std::uint8_t>& bytes) {
    const GeneratedKernel code = generate(kernel.with_owned("picture", values, shape, format), {});
    const Resource& memory = code.resources().front();
    CHECK(memory.format == format);
    CHECK(memory.extents == extents);
    CHECK(std::ranges::equal(code.owned_bytes(memory), std::as_bytes(std::span{bytes})));
    CHECK(code.resources()[1].extents == std::array<std::int64_t, 3>{});
  };
  const std::vector<std::uint8_t> six{1, 2, 3, 4, 5, 6};
  check(six, {2, 1, 3}, Storage::single_texture_2d, {1, 2, 1}, {1, 2, 3, 0, 4, 5, 6, 0});
  check({1, 2}, {2, 1, 1}, Storage::single_texture_2d, {1, 2, 1}, {1, 0, 0, 0, 2, 0, 0, 0});
  check(six, {2, 1, 3}, Storage::image_buffer, {2, 1, 1}, {1, 2, 3, 0, 4, 5, 6, 0});
  check(six, {2, 1, 3}, {Storage::buffer, DataLayout::bhwc}, {}, six);
}

TEST_CASE("a generated kernel lists what it uses, and plans a launch") {
  const std::vector<std::int8_t> levels{1, 2, 3, 4, 5, 6};
  const GeneratedKernel code = generate(dequantise().with_owned("weights_levels", levels, {6}), {});
  const std::vector<Resource>& resources = code.resources();
  REQUIRE(names_of(resources) == "weights_levels bias out weights_scale out_offset");
  std::string places;
  for (const Resource& resource : resources)
    places += fmt::format("{}:{}+{} ", resource.argument, resource.binding, resource.byte_offset);
  CHECK(places == "0:0+0 2:1+0 4:2+0 1:3+0 4:3+4 ");
  CHECK(code.owned_bytes(resources[0]).size() == 8);
  CHECK(code.owned_bytes(resources[1]).empty());

  const auto plan = [&](const TensorGeometry& out) {
    return code.plan({0.5F, TensorGeometry{{6}}, TensorGeometry{{1}}, out});
  };
  const LaunchPlan planned = plan({{6}, {1}, 9});
  CHECK(planned.group_counts == std::array<std::int64_t, 3>{1, 1, 1});
  const std::array<std::uint32_t, 2> words{std::bit_cast<std::uint32_t>(0.5F), 9};
  CHECK(std::ranges::equal(planned.scalars, std::as_bytes(std::span{words})));
  check_error([&] { (void)plan({{6}, {2}}); }, {"a unit stride in argument \"out\""});
  check_error([&] { (void)plan({{7}}); }, {"\"out\"", "size of axis 0"});
}

}  // namespace
}  // namespace tw::test
