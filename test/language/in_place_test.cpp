// A launch that passes one memory twice gives the values that separate tensors would, or an error.

#include "harness/harness.hpp"
#include "tilewright/fusion.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

struct InPlace {
  static constexpr int side = 12;
  KernelWriter w{"in_place"};
  TensorOperand x = w.declare_tensor_argument("x", {f32, {dynamic, dynamic}});
  TensorOperand y = w.declare_tensor_argument("y", {f32, {dynamic, dynamic}});
  Array data{f32, {side, side}, numbers([](int row, int column) { return row * side + column; })};

  static std::vector<int> numbers(const std::function<int(int, int)>& at) {
    std::vector<int> all(std::size_t{side} * side);
    for (int i = 0; i < side * side; ++i) all[i] = at(i / side, i % side);
    return all;
  }

  /// The elements start as `row * side + column`.
  void check_gives(const std::function<int(int, int)>& at) {
    run(w.emit_kernel(), {data, data}, [&] { check_values(data, numbers(at)); });
  }
  void check_doubles() {
    check_gives([](int row, int column) { return 2 * (row * side + column); });
  }

  void check_refused(const Kernel& kernel, const Arguments& arguments,
                     const std::vector<std::string_view>& parts) const {
    const std::vector<double> before = data.doubles();
    for (const Backend& backend : backends()) {
      INFO(backend.name);
      check_error([&] { backend.run(kernel, arguments); }, parts);
      CHECK(data.doubles() == before);
    }
  }
  void check_refused() {
    check_refused(w.emit_kernel(), {data, data}, {"cannot work in place", "\"x\"", "\"y\""});
  }
};

TEST_CASE_FIXTURE(InPlace, "a kernel works in place if whoever stores an element has loaded it") {
  SUBCASE("in tiles") {
    const auto [row, column] = w.cover(y, {2, 8});
    w.store(y, w.load(x, {row, column}, {2, 8}) * 2, {row, column});
    check_doubles();
  }
  SUBCASE("in a group's passes over its rows") {
    const auto [row, column] = w.cover(y, {4, 16}, Scope::group);
    Tile least = w.declare_tile("least", {f32, {4, 1}}, 1000);
    const auto load = [&](const Value& k) { return w.load(x, {row, k}, {4, 4}); };
    w.require(y.dim(1) <= 16);
    w.for_range(0, x.dim(1), 4,
                [&](const Value& k) { least = min(least, reduce_min(load(k), 1)); });
    w.if_then(column == 0, [&] {
      w.for_range(0, x.dim(1), 4, [&](const Value& k) { w.store(y, load(k) - least, {row, k}); });
    });
    check_gives([](int /*row*/, int at) { return at; });
  }
  SUBCASE("in a loop that strides over the grid, through a flat index") {
    w.set_grid({3});
    w.set_group_size({8});
    const Sampler flat = Sampler{}.fold(0, 1);
    w.for_range(w.global_id(0), x.dim(0) * x.dim(1), w.global_size(0),
                [&](const Value& i) { w.store(y, w.load(x, {i}, {}, flat) * 2, {i}, flat); });
    check_doubles();
  }
  SUBCASE("with one work-item in each group") {
    w.set_grid({side / 2, side});
    const Coords at{w.global_id(1), w.global_id(0)};
    const Sampler halves = Sampler{}.dilation(1, side / 2);
    w.store(y, w.load(x, at, {2}, halves) * 2, at, halves);
    check_doubles();
  }
  SUBCASE("at a coordinate that a variable holds") {
    w.set_grid({side / 4, side});
    Tile column = w.declare_tile("column", {i32}, cast(w.global_id(0), i32));
    column *= 4;
    w.store(y, w.load(x, {w.global_id(1), column}, {4}) * 2, {w.global_id(1), column});
    check_doubles();
  }
  SUBCASE("in tiles that one id numbers") {
    w.set_grid({9});
    const Value across = x.dim(1) / 4;
    const Coords at{w.group_id(0) / across * 4, w.group_id(0) % across * 4};
    w.store(y, w.load(x, at, {4, 4}) * 2, at);
    check_doubles();
  }
  SUBCASE("on each of several paths") {
    const Coords at = w.cover(y, Shape{1, 1});
    const auto scale = [&](int factor) { w.store(y, w.load(x, at) * factor, at); };
    w.if_then(w.load(x, at) < side, [&] {
      scale(2);
      w.return_now();
    });
    w.if_then(w.load(x, at) < 2 * side, [&] { scale(3); }).otherwise([&] { scale(4); });
    check_gives([](int i, int j) { return (i * side + j) * std::min(i + 2, 4); });
  }
  SUBCASE("beside a special body that is not for this launch") {
    const Coords at = w.cover(y, Shape{1, 1});
    w.specialise(
        x.dim(0) == 1, [&] { w.store(y, w.load(x, {0, at[1]}) * 2, at); },
        [&] { w.store(y, w.load(x, at) * 2, at); });
    check_doubles();
  }
  SUBCASE("or its group has, before a barrier") {
    w.set_grid({x.dim(0)});
    w.set_group_size({side});
    const Value mirrored = w.load(x, {w.group_id(0), side - 1 - w.local_id(0)});
    w.barrier();
    w.store(y, mirrored, {w.group_id(0), w.local_id(0)});
    check_gives([](int row, int column) { return row * side + side - 1 - column; });
  }
}

TEST_CASE_FIXTURE(InPlace, "a kernel that may load what it has stored is refused in place") {
  SUBCASE("from a neighbour") {
    const auto [row, column] = w.cover(y, {1, 4});
    w.store(y, w.load(x, {row, column + 1}, {1, 4}), {row, column});
  }
  SUBCASE("transposed") {
    const auto [row, column] = w.cover(y, {4, 4}, Scope::group);
    w.store(y, transpose(w.load(x, {column, row}, {4, 4})), {row, column});
  }
  SUBCASE("in a product, even of one tile") {
    const auto [row, column] = w.cover(y, {16, 16}, Scope::group);
    w.store(y, matmul(w.load(x, {row, 0}, {16, 16}), w.load(x, {0, column}, {16, 16})),
            {row, column});
  }
  SUBCASE("after its own store") {
    const auto [row, column] = w.cover(y, {1, 1});
    w.store(y, 1, {row, column});
    w.store(y, w.load(x, {row, column}), {row, column});
  }
  SUBCASE("in a later iteration") {
    const auto [row, column] = w.cover(y, {1, 1});
    w.for_range(0, 2, 1, [&](const Value& /*k*/) {
      w.store(y, w.load(x, {row, column}) + 1, {row, column});
    });
  }
  SUBCASE("from a place that the data names") {
    const auto [row, column] = w.cover(y, {1, 1});
    w.store(y, w.load(x, {row, cast(w.load(x, {row, column}), i32)}), {row, column});
  }
  SUBCASE("after a branch that stores") {
    const Coords at = w.cover(y, Shape{1, 1});
    w.if_then(w.load(x, at) > 0, [&] { w.store(y, 1, at); });
    w.store(y, w.load(x, at), at);
  }
  SUBCASE("after a jump over a return") {
    const Coords at = w.cover(y, Shape{1, 1});
    const Value is_positive = w.load(x, at) > 0;
    w.for_range(0, 1, 1, [&](const Value& /*k*/) {
      w.if_then(is_positive, [&] {
        w.store(y, 1, at);
        w.if_then(is_positive, [&] { w.break_loop(); });
        w.return_now();
      });
    });
    w.store(y, w.load(x, at), at);
  }
  SUBCASE("at a coordinate that a branch may have changed") {
    const Coords at = w.cover(y, Shape{1, 1});
    Tile column = w.declare_tile("column", {index}, 0);
    w.if_then(w.load(x, at) > 0, [&] { column = at[1]; });
    w.store(y, w.load(x, {at[0], column}), at);
  }
  SUBCASE("at a coordinate that an earlier iteration has changed") {
    const Value row = w.cover(y, {1, side})[0];
    Tile source = w.declare_tile("source", {index}, row);
    w.for_range(0, side, 1, [&](const Value& k) {
      w.store(y, w.load(x, {source, k}), {row, k});
      source = 0;
    });
  }
  SUBCASE("at a quotient that two ids share") {
    w.set_grid({side});
    const Coords at{w.group_id(0) / 4, w.group_id(0) % 2};
    w.store(y, w.load(x, at) * 2, at);
  }
  SUBCASE("from its group, with no barrier") {
    w.set_group_size({side});
    w.store(y, w.load(x, {0, side - 1 - w.local_id(0)}), {0, w.local_id(0)});
  }
  check_refused();
}

TEST_CASE_FIXTURE(InPlace, "views that overlap must be the same view") {
  const auto [row, column] = w.cover(y, {1, 4});
  w.store(y, w.load(x, {row, column}, {1, 4}) * 2, {row, column});
  const Kernel kernel = w.emit_kernel();
  const auto rows = [&](int first) { return data.view({6, side}, {side, 1}, first * side); };
  const std::vector<std::string_view> both{R"("y" and "x" overlap)"};
  check_refused(kernel, {rows(0), rows(5)}, both);
  check_refused(kernel, {data.view({side, side}, {1, side}), data}, both);
  check_refused(kernel, {data.view({side, side}, {0, 1}), data}, both);

  const Array other{f32, {side, side}, std::vector{1}};
  for (const Shape& strides : {Shape{0, 1}, Shape{side - 1, 1}})
    check_refused(kernel, {other, data.view({side, side}, strides)}, {"writes \"y\"", "overlap"});

  run(kernel, {rows(0), rows(6)}, [&] {
    check_values(data, numbers([](int i, int j) { return (i % 6 * side + j) * (1 + i / 6); }));
  });
}

TEST_CASE_FIXTURE(InPlace, "a piece may add the result itself only if that is stored once") {
  const Piece add_residual = [](PieceWriter& piece, const Value& value) {
    return value + piece.declare_tensor_argument("residual", {f32, {dynamic, dynamic}});
  };
  const auto [row, column] = w.cover(y, {4, 8}, Scope::group);
  const Value loaded = w.load(x, {row, column}, {4, 8});
  w.store(y, loaded, {row, column});
  const Array ones{f32, {side, side}, std::vector{1}};
  SUBCASE("once") {
    run(link_to_stores(w.emit_kernel(), "y", {add_residual}), {ones, data, data},
        [&] { check_values(data, numbers([](int i, int j) { return i * side + j + 1; })); });
  }
  SUBCASE("twice") {
    w.store(y, loaded * 2, {row, column});
    check_refused(link_to_stores(w.emit_kernel(), "y", {add_residual}), {ones, data, data},
                  {R"("y" and "residual" overlap)"});
  }
}

TEST_CASE_FIXTURE(InPlace, "a scatter that names an element twice stores what was loaded before") {
  const Coords at{broadcast(w.constant(index, 0), {8, side}), w.iota({8, side}, 1)};
  w.store(y, w.load(y, at) + 1, at);
  check_gives([](int i, int j) { return i * side + j + (i == 0 ? 1 : 0); });
}

TEST_CASE_FIXTURE(InPlace, "a kernel may allow overlap") {
  w.allow_overlap(x, y);
  const auto [row, column] = w.cover(y, {1, 1});
  for (int twice = 0; twice < 2; ++twice) w.store(y, w.load(x, {row, column}) + 1, {row, column});
  check_gives([](int i, int j) { return i * side + j + 2; });
}

}  // namespace
}  // namespace tw::test
