#include <numeric>

#include "abi/window.hpp"
#include "storage/kernels.hpp"

namespace tw::test {
namespace {

bool selects(const Window& window, const Shape& shape, std::int64_t number) {
  for (int axis = rank_of(shape) - 1; axis >= 0; number /= shape[axis--]) {
    const auto [start, end, step] = window.dimensions()[axis];
    const std::int64_t at = number % shape[axis];
    if (at < start || at >= end || (at - start) % step != 0) return false;
  }
  return true;
}

/// `inside` where the window selects an element, and -1 elsewhere.
std::vector<int> clipped(const Window& window, const Shape& shape, std::vector<int> inside) {
  for (std::int64_t number = 0; number < std::ssize(inside); ++number) {
    if (!selects(window, shape, number)) inside[number] = -1;
  }
  return inside;
}

/// With one kernel for all windows, which clips the `axes`.
void run_on(const Window& window, const std::vector<int>& axes, const Kernel& kernel,
            Arguments arguments, const std::function<void()>& check) {
  for (const Scalar bound : abi::window_arguments(window, axes)) arguments.emplace_back(bound);
  run(kernel.with_window(axes), arguments, check);
}

/// dst[y][x] = src[y][x + 1] + 100 * y + x, and the same in `turned` at [x][y].
Kernel shifted(const Shape& tile, Scope scope) {
  KernelWriter w{"shifted"};
  const auto src = w.declare_tensor_argument("src", any_size(i32, 2));
  const auto dst = w.declare_tensor_argument("dst", any_size(i32, 2));
  const auto turned = w.declare_tensor_argument("turned", any_size(i32, 2));
  const Coords at = w.cover(dst, tile, scope);
  const Value place = (at[0] + w.iota(tile, 0)) * 100 + at[1] + w.iota(tile, 1);
  const Value value = w.load(src, {at[0], at[1] + 1}, tile) + cast(place, i32);
  w.store(dst, value, at);
  w.store(turned, transpose(value), {at[1], at[0]});
  return w.emit_kernel();
}

TEST_CASE("a window clips stores and not loads, and coordinates stay absolute") {
  const Shape shape{11, 21};
  const std::vector<int> values = jumble(shape, 1000);
  std::vector<int> whole(values.size());
  for (int number = 0; number < std::ssize(whole); ++number) {
    whole[number] = (number % 21 < 20 ? values[number + 1] : 0) + number / 21 * 100 + number % 21;
  }
  for (const Kernel& kernel : {shifted({2, 4}, Scope::item), shifted({4, 8}, Scope::group)}) {
    for (const Window& window : {Window{{3, 10}, {5, 19}}, Window{{1, 11, 3}, {2, 21, 5}},
                                 Window{{10, 11}, {20, 21, 1 << 30}}, Window{{5, 5}, {0, 21}}}) {
      // Padded on all sides, so that a stray store shows.
      const Array padded{i32, {13, 24}, std::vector{-1}};
      const Array dst = padded.view(shape, {24, 1}, 26);
      const Array turned{i32, {21, 11}, std::vector{-1}};
      run_on(window, {0, 1}, kernel, {Array{i32, shape, values}, dst, turned}, [&] {
        check_values(dst, clipped(window, shape, whole));
        check_values(turned.view(shape, {1, 11}), clipped(window, shape, whole));
        CHECK(std::ranges::count(padded.doubles(), -1) ==
              std::int64_t{13} * 24 - element_count(window.shape()));
      });
    }
  }
}

TEST_CASE("a window has up to six dimensions") {
  const Shape shape{2, 3, 2, 3, 2, 5};
  const Window window{{1, 2}, {0, 3, 2}, {0, 1}, {1, 3}, {1, 2}, {1, 5, 3}};
  const std::vector<int> values = jumble(shape, 1000);
  const Array dst{i32, shape, std::vector{-1}};
  run_on(window, {0, 1, 2, 3, 4, 5}, copy_kernel(i32, {1, 1, 1, 2, 1, 4}),
         {Array{i32, shape, values}, dst},
         [&] { check_values(dst, clipped(window, shape, values)); });
}

TEST_CASE("a window may cut through the texels of an image") {
  const Shape shape{3, 10};
  const std::vector<int> values = jumble(shape, 1000);
  const Array dst = Array{i32, shape, std::vector{-1}}.in(Storage::texture_2d);
  for (const auto& [window, axis] :
       {std::pair{Window{{1, 2}, {0, 10}}, 0}, std::pair{Window{{0, 3}, {3, 9}}, 1}}) {
    const std::vector<int> expected = clipped(window, shape, values);
    std::ranges::copy(Array{i32, shape, std::vector{-1}}.in(Storage::texture_2d).tensor().memory,
                      dst.tensor().memory.begin());
    run_on(window, {axis}, copy_kernel(i32, {2, 4}), {Array{i32, shape, values}, dst},
           [&] { check_values(dst, expected); });
  }
}

TEST_CASE("a store far from its own tile is still made if it lies in the window") {
  KernelWriter w{"mirror"};
  const auto dst = w.declare_tensor_argument("dst", any_size(i32, 1));
  const auto count = w.declare_tensor_argument("count", {i32, {1}});
  const auto [i] = w.cover(dst, {1});
  w.store(dst, cast(i, i32), {dst.dim(0) - 1 - i});
  w.atomic(Atomic::add, count, 1, {0});
  const Array mirrored{i32, {6}, std::vector{-1}};
  const Array counted{i32, {1}, std::vector{0}};
  run_on({{0, 3, 2}}, {0}, w.emit_kernel(), {mirrored, counted}, [&] {
    check_values(mirrored, {5, -1, 3, -1, -1, -1});
    check_values(counted, std::vector{2});
  });
}

TEST_CASE("a window does not renumber work-items") {
  KernelWriter w{"ids"};
  const auto dst = w.declare_tensor_argument("dst", any_size(i32, 1));
  const auto [i] = w.cover(dst, {1});
  w.store(dst, cast(w.global_id(0), i32), {i});
  const Array ids{i32, {5}, std::vector{-1}};
  run_on({{2, 4}}, {0}, w.emit_kernel(), {ids}, [&] { check_values(ids, {-1, -1, 2, 3, -1}); });
}

/// Writes what a kernel does at the origin `i` of its covered tile.
using Body = std::function<void(KernelWriter& w, const TensorOperand& src, const TensorOperand& dst,
                                const Value& i)>;

Kernel along_a_line(std::int64_t tile, const Body& body, Scope scope = Scope::item) {
  KernelWriter w{"line"};
  const auto src = w.declare_tensor_argument("src", any_size(i32, 1));
  const auto dst = w.declare_tensor_argument("dst", any_size(i32, 1));
  w.set_group_size({4});
  body(w, src, dst, w.cover(dst, {tile}, scope)[0]);
  return w.emit_kernel();
}

/// Such a kernel stores in a window what it stores there in the whole launch.
void check_window_against_whole(const Kernel& kernel) {
  const Shape shape{16};
  const Window window{{5, 14}};
  std::vector<int> values = jumble(shape, 1000);
  const Array src{i32, shape, values};
  std::vector<int> whole(16, -1);
  interpret(kernel, {HostTensor::of(values, shape), HostTensor::of(whole, shape)});
  const Array dst{i32, shape, std::vector{-1}};
  run_on(window, {0}, kernel, {src, dst},
         [&] { check_values(dst, clipped(window, shape, whole)); });
}

TEST_CASE("a window does not regroup work-items") {
  const std::vector<Body> bodies{
      [](auto& w, auto&, auto& dst, auto& i) { w.store(dst, cast(w.local_id(0), i32), {i}); },
      [](auto& w, auto& src, auto& dst, auto& i) {
        w.store(dst, w.subgroup_sum(w.load(src, {i}), 4), {i});
      },
      [](auto& w, auto& src, auto& dst, auto& i) {
        const auto shared = w.declare_local_tile("shared", {i32, {4}});
        w.store(shared, w.load(src, {i}), {i % 4});
        w.barrier();
        w.store(dst, w.load(shared, {3 - i % 4}), {i});
      }};
  for (const Body& body : bodies) check_window_against_whole(along_a_line(1, body));
}

TEST_CASE("a window skips tiles only where nothing could tell") {
  const auto groups_in_window = [](const Body& body, Scope scope) {
    const TensorGeometry line{{64}};
    const Kernel kernel = along_a_line(1, body, scope).with_window({0});
    return generate(kernel, {}).plan({line, line, 8, 12, 1}).group_counts[0];
  };
  const Body plain = [](auto& w, auto& src, auto& dst, auto& i) {
    w.store(dst, w.load(src, {i}), {i});
  };
  const Body waits = [&](auto& w, auto& src, auto& dst, auto& i) {
    w.barrier();
    plain(w, src, dst, i);
  };
  const Body raw = [&](auto& w, auto& src, auto& dst, auto& i) {
    w.raw_code(";");
    plain(w, src, dst, i);
  };
  CHECK(groups_in_window(plain, Scope::item) == 1);
  CHECK(groups_in_window(waits, Scope::item) == 16);
  CHECK(groups_in_window(waits, Scope::group) == 4);
  CHECK(groups_in_window(raw, Scope::group) == 64);
}

TEST_CASE("a window is refused where a kernel would miss its own stores") {
  const auto check_refused = [](std::int64_t tile, const Body& body, std::string_view read) {
    check_error([&] { (void)along_a_line(tile, body).with_window({0}); }, {"\"line\"", read});
  };
  const Body sums_its_stores = [](auto& w, auto& src, auto& dst, auto& i) {
    w.store(dst, w.load(src, {i}, {8}) * 2, {i});
    const Value stored = w.load(dst, {i}, {8});
    w.store(dst, stored + reduce_sum(stored, 0), {i});
  };
  check_refused(8, sums_its_stores, "load of \"dst\" at line " + std::to_string(__LINE__ - 3));
  check_refused(8, sums_its_stores, "store at line " + std::to_string(__LINE__ - 5));

  const Body reverses_in_scratch = [](auto& w, auto& src, auto& dst, auto& i) {
    w.store(src, w.load(dst, {i}, {8}), {i});
    w.store(dst, w.load(src, {i + 7 - w.iota({8}, 0)}), {i});
  };
  check_refused(8, reverses_in_scratch, "load of \"src\"");
  const Body carries = [](auto& w, auto&, auto& dst, auto& i) {
    w.for_range(1, 8, 1, [&](const Value& k) { w.store(dst, w.load(dst, {i + k - 1}), {i + k}); });
  };
  check_refused(8, carries, "load of \"dst\"");
  const Body reads_a_neighbour = [](auto& w, auto& src, auto& dst, auto& i) {
    w.store(src, cast(i, i32), {i});
    w.barrier();
    w.store(dst, w.load(src, {i ^ 1}), {i});
  };
  check_refused(1, reads_a_neighbour, "load of \"src\"");
  const Body sums_old_values = [](auto& w, auto& src, auto& dst, auto& i) {
    const Value old = w.atomic(Atomic::add, src, w.load(dst, {i}, {8}), {i});
    w.store(dst, old + reduce_sum(old, 0), {i});
  };
  check_refused(8, sums_old_values, "atomic on \"src\"");
}

TEST_CASE("a kernel may read its own stores in a window, where clipping cannot show") {
  const auto add_sum = [](KernelWriter& w, const TensorOperand& dst, const Value& i) {
    const Value before = w.load(dst, {i}, {8});
    w.store(dst, before + reduce_sum(before, 0), {i});
  };
  const Body loads_first = [&](auto& w, auto&, auto& dst, auto& i) {
    w.if_then(i == 0, [&] { add_sum(w, dst, i); }).otherwise([&] { add_sum(w, dst, i); });
  };
  const Body accumulates = [](auto& w, auto& src, auto& dst, auto& i) {
    w.for_range(0, 3, 1, [&](const Value&) {
      w.store(dst, w.load(dst, {i}, {8}) * 2 + w.load(src, {i}, {8}), {i});
    });
  };
  const Body swaps = [](auto& w, auto& src, auto& dst, auto& i) {
    w.store(dst, w.atomic(Atomic::exchange, src, w.load(dst, {i}, {8}), {i}) + 1, {i});
  };
  for (const Body& body : {loads_first, accumulates, swaps})
    check_window_against_whole(along_a_line(8, body));

  const Body has_whole_tiles = [](auto& w, auto& src, auto& dst, auto& i) {
    w.store(src, w.load(src, {i}) * 3, {i});
    w.store(dst, w.load(src, {i}) + 1, {i});
  };
  check_window_against_whole(along_a_line(1, has_whole_tiles));
}

TEST_CASE("the interpreter takes a window, and refuses one that cannot be honoured") {
  KernelWriter w{"row_sums"};
  const auto src = w.declare_tensor_argument("src", {i32, {dynamic, 4}});
  const auto sums = w.declare_tensor_argument("sums", any_size(i32, 1));
  const auto [row, column] = w.cover(src, {2, 4});
  w.store(sums, reshape(reduce_sum(w.load(src, {row, column}, {2, 4}), 1), {2}), {row});
  const Kernel kernel = w.emit_kernel();

  const Array ones{i32, {5, 4}, std::vector{1}};
  const Array out{i32, {5}, std::vector{-1}};
  const auto launch = [&](const Window& window) {
    interpret(kernel, {ones.tensor(), out.tensor()}, {.window = window});
  };
  launch({{1, 4}, {0, 4}});
  check_values(out, {-1, 4, 4, 4, -1});
  check_error([&] { launch({{0, 5}, {0, 3}}); }, {"all of dimension 1", "\"sums\""});
  check_error([&] { launch({{0, 5}, {0, 5}}); }, {"dimension 1", "size of 4"});
  check_error([&] { launch({{0, 5}}); }, {"1 dimensions", "[5, 4]"});
  check_error([&] { interpret(kernel.with_window({0}), {ones.tensor(), out.tensor(), 0, 5, 0}); },
              {"dimension 0", "positive step"});
  check_error([&] { (void)kernel.with_window({2}); }, {"dimension 2"});
  check_error([&] { (void)KernelWriter{"bare"}.emit_kernel().with_window({}); }, {"no cover"});
}

TEST_CASE("an invalid window is an error that names the dimension") {
  check_error([] { (void)Window{{0, 1}, {-1, 3}}; }, {"dimension 1", "before 0"});
  check_error([] { (void)Window{{0, 1}, {0, 1}, {4, 3}}; }, {"dimension 2", "ends before"});
  check_error([] { (void)Window{{0, 1, 0}}; }, {"dimension 0", "positive step"});
  check_error([] { (void)Window::whole(Shape(7, 1)); }, {"at most 6", "not 7"});
  check_error([] { (void)Window::whole({4}).slice(0, 2, 5); }, {"4 positions of dimension 0"});
  check_error([] { (void)Window::whole({4}).split(1, 2); }, {"no dimension 1"});
  check_error([] { (void)Window::whole({4}).split(0, 0); }, {"0 parts"});
  check_error([] { (void)Window::whole({4, 5}).broadcast({3}); }, {"dimension 0", "size of 3"});
}

TEST_CASE("slices and splits share out a window's elements, each to one part") {
  const Shape shape{4, 9, 5};
  const Window window{{1, 4}, {1, 9, 3}, {0, 5, 2}};
  CHECK(window.shape() == Shape{3, 3, 3});
  CHECK(window.slice(1, 1, 3) == Window{{1, 4}, {4, 9, 3}, {0, 5, 2}});
  CHECK(window.split_outer(1).size() == 9);
  CHECK(window.split_outer(2)[1] == Window{{2, 3}, {1, 9, 3}, {0, 5, 2}});
  CHECK(window.split(1, 2)[0].shape() == Shape{3, 2, 3});
  for (const std::vector<Window>& parts :
       {window.split_outer(0), window.split_outer(1), window.split_outer(3), window.split(1, 2),
        window.split(-1, 5)}) {
    for (std::int64_t number = 0; number < element_count(shape); ++number) {
      const auto takers = std::ranges::count_if(
          parts, [&](const Window& part) { return selects(part, shape, number); });
      CHECK(takers == (selects(window, shape, number) ? 1 : 0));
    }
  }
  CHECK(window.broadcast({1, 5}) == Window{{0, 1}, {0, 5, 2}});
}

TEST_CASE("a collapse selects the same elements, or is refused") {
  const TensorGeometry dense{{4, 3, 5}};
  const Window rows{{1, 3}, {0, 3}, {0, 5}};
  CHECK(rows.collapse(0, 2, dense) == std::pair{Window{{15, 45}}, TensorGeometry{{60}, {1}}});
  CHECK(Window{{2, 3}, {1, 3}, {0, 5, 2}}.collapse(0, 1, dense).first == Window{{7, 9}, {0, 5, 2}});

  const TensorGeometry padded{{4, 3, 5}, {24, 8, 1}, 2};
  CHECK(rows.collapse(0, 1, padded) ==
        std::pair{Window{{3, 9}, {0, 5}}, TensorGeometry{{12, 5}, {8, 1}, 2}});
  CHECK(rows.can_collapse(0, 1, padded));
  CHECK_FALSE(rows.can_collapse(0, 2, padded));
  check_error([&] { (void)rows.collapse(1, 2, padded); },
              {"dimension 1 has the stride 8, not 5 x 1"});
  check_error([&] { (void)rows.slice(1, 0, 2).collapse(0, 1, dense); }, {"all of dimension 1"});
  check_error([&] { (void)Window{{0, 4, 2}, {0, 3}, {0, 5}}.collapse(0, 1, dense); },
              {"dimension 0 has the step 2"});
}

}  // namespace
}  // namespace tw::test
