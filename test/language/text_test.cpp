#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <memory>

#include "language/cases.hpp"

namespace tw::test {
namespace {

/// What `action` writes to standard output. Drivers write to the descriptor, not to a C++ stream.
std::string output_of(const std::function<void()>& action) {
  const auto close_file = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close_file)> file{std::tmpfile()};
  REQUIRE(file);
  const auto redirect_to = [](int descriptor) {
    std::cout.flush();
    std::fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
  };
  const int original = dup(STDOUT_FILENO);
  std::string text;
  redirect_to(fileno(file.get()));
  try {
    action();
  } catch (const Error& error) {
    text = error.what();
  }
  redirect_to(original);
  close(original);

  REQUIRE(std::fseek(file.get(), 0, SEEK_SET) == 0);
  for (int c = std::fgetc(file.get()); c != EOF; c = std::fgetc(file.get()))
    text += static_cast<char>(c);
  return text;
}

TEST_CASE("print shows scalars and tiles once, and its label as it is") {
  for (const Scope scope : both_scopes) {
    KernelWriter w{"printing"};
    const auto x = w.declare_tensor_argument("x", {i32, {dynamic, dynamic}});
    const auto [row, column] = w.cover(x, {2, 3}, scope);
    const Value tile = w.load(x, {row, column}, {2, 3});
    w.print("100%s \"sure\\", tile.element({0, 0}));
    w.print("half", cast(tile.element({1, 0}), f16) / 4);
    w.print("x", tile);
    w.print("wide", w.iota({18}, 0));
    const Kernel kernel = w.emit_kernel();

    for (const Backend& backend : backends()) {
      INFO(backend.name);
      const auto launch = [&] { backend.run(kernel, {Array{i32, {2, 3}, counting(6, -1)}}); };
      if (backend.target && backend.target->api != Target::Api::opencl) {
        check_error(launch, {backend.target->name, "has no print"});
        continue;
      }
      CHECK(output_of(launch) ==
            "100%s \"sure\\: -1\nhalf: 0.5\nx[0]: [-1, 0, 1]\nx[1]: [2, 3, 4]\n"
            "wide: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17]\n");
    }
  }
}

TEST_CASE("raw code reads values and writes tiles and tensors") {
  KernelWriter w{"raw"};
  const auto x = w.declare_tensor_argument("x", {u32, {dynamic}});
  const auto doubled = w.declare_tensor_argument("doubled", {u32, {dynamic}});
  const auto [i] = w.cover(x, {1});
  const Value element = w.load(x, {i});
  const Tile bits = w.declare_tile("bits", {u32}, 100);
  w.raw_code("$1 += $0 % 5u; /* $$ */ $2[$3] = $0 * 2u;", {element + 1, bits, doubled, i});
  w.store(x, bits, {i});

  const Array values{u32, {3}, {0, 6, 254}};
  const Array twice{u32, {3}};
  run_on_devices(w.emit_kernel(), {values, twice}, [&] {
    check_values(values, {101, 102, 100});
    check_values(twice, {2, 14, 510});
  });
}

}  // namespace
}  // namespace tw::test
