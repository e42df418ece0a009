#include "ir/kernel_internals.hpp"
#include "ir/signature.hpp"
#include "writer/fixture.hpp"

namespace tw::test {
namespace {

TEST_CASE_FIXTURE(Fixture, "accesses that do not match their tensor") {
  REFUSES(w.load(matrix, {0}), "'matrix' of shape [?, ?] takes 2 coordinates, not 1");
  REFUSES(w.load(bytes, {0.5f}), "a coordinate must be an integer, not f32");
  REFUSES(w.load(bytes, {0}, {2, 2}), "more axes than 'bytes' has coordinates");
  REFUSES(w.load(bytes, {w.iota({3}, 0)}, {4}), "[3] does not broadcast to [4]");
  REFUSES(w.load(bytes, {0}, {0}), "must be positive");
  REFUSES(w.load(t, bytes, {0}), "'bytes' holds u8, but the tile is f32");
  REFUSES(w.store(bytes, n, {0}), "'bytes' holds u8, but the value is i32");
  REFUSES(w.store(bytes, 300, {0}), "300 does not fit u8");
  REFUSES(w.store(matrix, shared, {w.local_id(0), 0}), "do not mix");
  REFUSES(w.atomic(Atomic::add, bytes, 1, {0}), "or floats of 16 bits or more, not u8");
  REFUSES(w.atomic(Atomic::bit_or, matrix, 1, {0, 0}), "i64 or u64, not f32");
  REFUSES(w.atomic_compare_exchange(matrix, 0, 1, {0, 0}), "i64 or u64, not f32");
  REFUSES(matrix.dim(2), "dim: there is no axis 2");
}

TEST_CASE_FIXTURE(Fixture, "samplers that do not match their access") {
  const Sampler s;
  const Coords at{0, 0};
  const Coords rows{w.iota({2, 1}, 0), 0};
  REFUSES(w.load(t, matrix, at, s.fill(n)), "the fill value is i32");
  REFUSES(w.load(t, matrix, at, s.mask(n)), "a mask must be bool, not i32");
  REFUSES(w.load(t, matrix, at, s.mask(transpose(x) > 0)), "a mask of shape [3, 2]");
  REFUSES(w.load(t, matrix, at, s.border(2, Border::fill, Border::fill)), "no axis 2");
  REFUSES(w.load(matrix, at, {2}, s.border(Border::skip)), "needs a tile to load into");
  REFUSES(w.store(matrix, x, at, s.border(Border::clamp)), "for loads only");
  REFUSES(w.load(t, matrix, at, s.along({0})), "along names 1 axes");
  REFUSES(w.load(t, matrix, at, s.along({1, -1})), "twice");
  REFUSES(w.load(t, matrix, at, s.dilation(0, 1.5)), "a dilation must be an integer");
  REFUSES(w.load(t, matrix, rows, s.dilation(0, 2)), "cannot be dilated");
  REFUSES(w.load(t, matrix, at, s.fold(0, 1)), "once folded, takes 1 coordinates");
  REFUSES(w.load(t, matrix, at, s.fold(1, 0)), "runs backwards");
  REFUSES(w.load(t, matrix, at, s.fold(0, 1).fold(1, 1)), "axis 1 is in two folds");
  REFUSES(w.load(matrix, at, {}, s.overlapping_tail()), "along the innermost axis");
  REFUSES(w.overlapping_origin(matrix, n, 0), "must be positive");
}

TEST_CASE_FIXTURE(Fixture, "coordinates that could mean two things") {
  const Value ids = w.iota({2, 1}, 0);
  const Value one = w.iota({1, 1}, 0);
  const Value column = x.column(0);
  REFUSES(w.load(matrix, {n, ids}, {2, 1}), "broadcast(c, {2, 1}), and to count up c + w.iota(");
  REFUSES(w.load(t, matrix, {w.iota({3}, 0), n}), "coordinate 1 is a scalar");
  REFUSES(w.store(matrix, column, {n, ids}), "coordinate 0 is a scalar");
  REFUSES(w.atomic(Atomic::add, matrix, 1, {n, ids}), "coordinate 0 is a scalar");
  REFUSES(w.load(matrix, {one, one}, {2, 3}), "write reshape(c, {})");
  REFUSES(w.load(t, matrix, {ids, one}), "coordinate 1 is a tile of shape [1, 1]");
  REFUSES(w.atomic(Atomic::add, matrix, x, {n, one}), "write reshape(c, {})");
  REFUSES(w.store(matrix, x, {ids, ids}), "write c + w.iota({2, 3}, 1)");
  const Coords at = w.cover(bytes, Shape{4});
  REFUSES(w.load(bytes, at, {4}, Sampler{}.overlapping_tail()), "w.overlapping_origin");
}

TEST_CASE_FIXTURE(Fixture, "grids that contradict themselves") {
  const TensorOperand local = w.declare_local_tile("local", {f32, {4}});
  REFUSES(w.cover(matrix, {4}), "does not have the rank of 'matrix'");
  REFUSES(w.cover(matrix, {4, 0}), "from 1 to 1048576, not 0");
  REFUSES(w.cover(local, {4}), "'local' is a local tile");
  REFUSES(w.set_grid({1, 1, 1, 1}), "1, 2 or 3 dimensions, not 4");
  REFUSES(w.set_grid({-2}), "must not be negative");
  REFUSES(w.set_grid({w.group_id(0)}), "cannot depend on the group_id");
  REFUSES(w.require(w.load(bytes, {0}) > 0), "cannot depend on the load");
  REFUSES(w.set_group_size({8, 0}), "must be positive, not 0");
  REFUSES(w.set_group_size({1 << 20, 1 << 20}), "must fit an int");
  REFUSES(w.global_id(3), "0, 1 or 2, not 3");
  REFUSES(w.subgroup_lane(4), "call set_group_size first");

  SUBCASE("after a cover") {
    const Coords at = w.cover(bytes, Shape{4});
    REFUSES(at[0] + n, "index and i32 differ");
    REFUSES(w.cover(bytes, {4}), "already fixed by cover");
    REFUSES(w.set_grid({1}), "already fixed by cover");
    REFUSES(w.set_group_size({4, 4}), "one dimension, not 4 x 4 x 1");
  }
  SUBCASE("after a size and a grid") {
    w.set_group_size({4, 3});
    REFUSES(w.set_group_size({4}), "already set");
    REFUSES(w.cover(bytes, {4}), "one dimension");
    w.set_grid({n});
    REFUSES(w.cover(bytes, {4}), "already fixed by set_grid");
    REFUSES(w.subgroup_sum(n, 8), "divides the group's 12 work-items, not 8");
    REFUSES(w.subgroup_sum(n, 3), "a power of two");
    REFUSES(w.subgroup_max(shared, 4), "not a group tile");
    REFUSES(w.subgroup_min(w.iota({65}, 0), 4), "limit of 64 elements");
  }
}

TEST_CASE_FIXTURE(Fixture, "the signature tells which tensors are written") {
  w.if_then(n > 0, [&] { w.store(bytes, 1, {0}); });
  const Kernel kernel = w.emit_kernel();
  const auto& arguments = KernelInternals::function(kernel).signature->arguments;
  CHECK_FALSE(arguments.at(0).written);
  CHECK(arguments.at(1).written);
}

}  // namespace
}  // namespace tw::test
