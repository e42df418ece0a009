#include "language/cases.hpp"

namespace tw::test {
namespace {

/// 11 12 13 14 / 21 22 23 24 / 31 32 33 34
Array grid() {
  return {i32, {3, 4}, tabulate(3, 4, [](int r, int c) { return r * 10 + c + 11; })};
}

TEST_CASE("loads at borders" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"borders", scope};
    KernelWriter& w = cases.writer();
    const Sampler plain = cases.sampler();
    const Sampler clamped = plain.border(Border::clamp);
    const TensorOperand x = cases.tensor(grid());
    const Value minus_one = cases.input(i8, {}, {-1});
    cases.expect(w.load(x, {minus_one, 2}, {2, 3}, plain), i32, {2, 3}, {0, 0, 0, 13, 14, 0});
    cases.expect(w.load(x, {2, minus_one}, {2, 2}, plain.fill(7)), i32, {2, 2}, {7, 31, 7, 7});
    cases.expect(w.load(x, {2, minus_one}, {2, 6}, clamped), i32, {2, 6},
                 {31, 31, 32, 33, 34, 34, 31, 31, 32, 33, 34, 34});
    cases.expect(w.load(x, {1, minus_one}, {6}, plain.border(-1, Border::clamp, Border::fill)), i32,
                 {6}, {21, 21, 22, 23, 24, 0});
    cases.expect(w.load(x, {1, 1}, {1, 1, 2}, plain.border(Border::unchecked)), i32, {1, 1, 2},
                 {22, 23});
    cases.expect(w.load(x, {0, 3}, {2, 2}, plain.fill(cases.input(i32, {2, 1}, {5, 6}))), i32,
                 {2, 2}, {14, 5, 24, 6});
    cases.expect(w.load(x, {0, 0}, {2, 2}, plain.mask(cases.input(boolean, {2}, {0, 1})).fill(9)),
                 i32, {2, 2}, {9, 12, 9, 22});
    cases.expect(w.load(x, {0, cases.input(i32, {}, {INT32_MAX})}, {3}, plain), i32, {3}, {0});
    cases.expect(w.load(cases.tensor({i32, {0, 4}}), {0, 0}, {2}, clamped.fill(3)), i32, {2}, {3});
    cases.expect(w.load(cases.tensor({i32, {}, {42}}), {}, {}, plain), i32, {}, {42});

    Tile t = w.declare_tile("t", {i32, {2, 2}, scope}, 5);
    w.load(t, x, {minus_one, 3}, Sampler{}.border(0, Border::skip, Border::fill));
    cases.expect(t.value(), i32, {2, 2}, {5, 5, 14, 0});
    w.load(t.row(0), x, {2, 3}, Sampler{}.border(Border::skip));
    cases.expect(t.value(), i32, {2, 2}, {34, 5, 14, 0});
    cases.run();
  }
}

TEST_CASE("coordinates of 64 bits are not cut to 32") {
  for (const Scope scope : both_scopes) {
    Cases cases{"far", scope};
    const TensorOperand x = cases.tensor(grid());
    for (const Value& far :
         {cast(cases.input(i8, {}, {-1}), u64), cases.input(i64, {}, {INT64_C(1) << 32})})
      cases.expect(cases.writer().load(x, {0, far}, {2}, cases.sampler()), i32, {2}, {0});
    cases.run();
  }
}

TEST_CASE("dilated, indirect and folded loads" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"indirect", scope};
    KernelWriter& w = cases.writer();
    const Sampler plain = cases.sampler();
    const TensorOperand x = cases.tensor(grid());
    const Value two = cases.input(i32, {}, {2});
    cases.expect(w.load(x, {0, 1}, {2, 3}, plain.dilation(0, two).dilation(1, 2)), i32, {2, 3},
                 {12, 14, 0, 32, 34, 0});
    cases.expect(w.load(x, {0, two}, {4}, plain.dilation(1, -1)), i32, {4}, {13, 12, 11, 0});
    cases.expect(w.load(x, {0, 1}, {4}, plain.along({0})), i32, {4}, {12, 22, 32, 0});
    cases.expect(w.load(x, {0, 1}, {2, 3}, plain.along({1, 0})), i32, {2, 3},
                 {12, 22, 32, 13, 23, 33});

    const Value picks = cases.input(i32, {3, 1}, {2, -1, 0});
    cases.expect(w.load(x, {picks, 1}, {3, 2}), i32, {3, 2}, {32, 33, 0, 0, 12, 13});
    cases.expect(w.load(x, {picks, transpose(picks)}), i32, {3, 3},
                 {33, 0, 31, 0, 0, 0, 13, 0, 11});
    cases.expect(w.load(cases.tensor({i32, {3}, {7, 8, 9}}), {picks}), i32, {3, 1}, {9, 0, 7});

    // Rows 0 and 1 of each of two planes of three rows, so the folded axes are not contiguous.
    const TensorOperand cube =
        cases.tensor(Array{i32, {13}, counting(13)}.view({2, 2, 2}, {6, 2, 1}, 1));
    const Sampler folded = plain.fold(0, 1);
    cases.expect(w.load(cube, {-1, 1}, {6, 1}, folded), i32, {6, 1}, {0, 2, 4, 8, 10, 0});
    cases.expect(w.load(cube, {-1, 0}, {6, 1}, folded.border(Border::clamp)), i32, {6, 1},
                 {1, 1, 3, 7, 9, 9});
    cases.expect(w.load(cube, {two}, {4}, plain.fold(0, -1).dilation(0, 2)), i32, {4},
                 {3, 7, 9, 0});
    cases.expect(w.load(cases.tensor({i32, {2, 0}}), {0}, {2}, folded.border(Border::clamp)), i32,
                 {2}, {0});
    cases.expect(cube.dim(0) * 1000 + cube.stride(0) * 100 + cube.stride(-2) * 10 + cube.offset(),
                 index, {}, {2621});
    cases.run();
  }
}

TEST_CASE("scalar coordinates beside tiles of coordinates") {
  for (const Scope scope : both_scopes) {
    Cases cases{"mixed", scope};
    KernelWriter& w = cases.writer();
    const TensorOperand x = cases.tensor(grid());
    const Value one = cases.input(i32, {}, {1});
    const Value ids = cases.input(i32, {2, 1}, {2, 0});
    const Value square = cases.input(i32, {2, 2}, {2, 0, 1, 1});
    // As x[1, ids] and the like in NumPy.
    cases.expect(w.load(x, {one, ids}), i32, {2, 1}, {23, 21});
    cases.expect(w.load(x, {one, square}), i32, {2, 2}, {23, 21, 22, 22});
    cases.expect(w.load(x, {square, one}), i32, {2, 2}, {32, 12, 22, 22});
    cases.expect(w.load(x, {reshape(ids, {2}), one}), i32, {2}, {32, 12});
    cases.expect(w.load(x, {reshape(one, {1, 1}), ids}), i32, {2, 1}, {23, 21});
    cases.expect(w.load_filtered(Filter::linear, x, {one, cast(ids, f32) + 0.5f}), f32, {2, 1},
                 {23.5, 21.5});

    // What the errors say to write.
    cases.expect(w.load(x, {broadcast(one, {2, 1}), ids}, {2, 1}), i32, {2, 1}, {23, 21});
    cases.expect(w.load(x, {one + cast(w.iota({2, 1}, 0), i32), ids}), i32, {2, 1}, {23, 31});
    cases.expect(w.load(x, {one, ids}, {}, Sampler{}.along({0, 1})), i32, {2, 1}, {23, 31});
    cases.expect(w.load(x, {0, ids}, {2, 1}, Sampler{}.dilation(0, 2)), i32, {2, 1}, {13, 31});

    const Array sums{i32, {3}, {0}};
    w.atomic(Atomic::add, cases.tensor(sums), square, {ids});
    cases.expect(sums, {2, 0, 2});
    cases.run();
  }
}

TEST_CASE("stores at borders, dilated, indirect, masked and folded" *
          doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    Cases cases{"stores", scope};
    KernelWriter& w = cases.writer();
    const Sampler plain = cases.sampler();
    const Value x = cases.input(i32, {2, 2}, {1, 2, 3, 4});
    const auto stores = [&](const Operand& value, const Coords& at, const Sampler& sampler,
                            const Scalars& expected,
                            SourceLocation location = SourceLocation::current()) {
      const Array out{i32, {3, 3}, {0}};
      w.store(cases.tensor(out), value, at, sampler);
      cases.expect(out, expected, location);
    };
    stores(x, {-1, 2}, plain, {0, 0, 3, 0, 0, 0, 0, 0, 0});
    stores(x, {2, -1}, plain.border(Border::skip), {0, 0, 0, 0, 0, 0, 2, 0, 0});
    stores(x, {0, 0}, plain.dilation(0, 2).dilation(1, 2), {1, 0, 2, 0, 0, 0, 3, 0, 4});
    stores(x, {1, 1}, plain.mask(x != 3), {0, 0, 0, 0, 1, 2, 0, 0, 4});
    stores(x, {0, 0}, plain.along({1, 0}), {1, 3, 0, 2, 4, 0, 0, 0, 0});
    stores(x, {cases.input(i32, {2, 1}, {2, 3}), 1}, plain, {0, 0, 0, 0, 0, 0, 0, 1, 2});
    stores(x, {x * 3 - 3}, plain.fold(0, 1), {1, 0, 0, 2, 0, 0, 3, 0, 0});
    stores(7, {w.iota({3}, 0), w.iota({3}, 0)}, plain, {7, 0, 0, 0, 7, 0, 0, 0, 7});

    const Array halves{f16, {2}};
    w.store(cases.tensor(halves), cases.input(f32, {2}, {2049, 0.5}), {0});
    cases.expect(halves, {2048, 0.5});
    cases.run();
  }
}

TEST_CASE("an overlapping tail moves each element once" * doctest::test_suite("oclgrind")) {
  for (const Scope scope : both_scopes) {
    KernelWriter w{"overlapping_tail"};
    const auto x = w.declare_tensor_argument("x", {i32, {dynamic}});
    const auto origins = w.declare_tensor_argument("origins", {i32, {dynamic}});
    const auto [start] = w.cover(x, {4}, scope);
    const Value at = w.overlapping_origin(x, start, 4);
    Tile t = w.declare_tile("t", {i32, {4}}, 0);
    w.load(t, x, {at}, Sampler{}.overlapping_tail());
    w.store(x, t + 100, {at}, Sampler{}.overlapping_tail());
    w.store(origins, cast(at, i32), {start / 4});
    const Kernel kernel = w.emit_kernel();

    for (const auto& [size, starts] : {std::pair{10, Scalars{0, 2, 6}}, {8, {0, 4}}, {3, {0}}}) {
      const Array values{i32, {size}, counting(size)};
      const Array found{i32, {std::ssize(starts)}};
      run(kernel, {values, found}, [&, count = size, expected = starts] {
        check_values(values, counting(count, 100));
        check_values(found, expected);
      });
    }
  }
}

}  // namespace
}  // namespace tw::test
