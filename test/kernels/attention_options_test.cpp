#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/attention_kernel.hpp"
#include "problem.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

using kernels::AttentionOptions;
using kernels::ScoreBlock;

struct Sizes {
  std::int64_t batch = 2;
  std::int64_t heads = 2;
  std::int64_t key_heads = 2;
  std::int64_t queries = 11;
  std::int64_t keys = 21;
  std::int64_t head_size = 4;
  std::int64_t value_size = 4;
};

/// A launch with options, and its results from a softmax of two passes.
struct Layer {
  AttentionOptions options;
  Sizes sizes{};
  DataType type = f32;
  Numbers mask{};
  std::vector<int> lengths{};
  std::vector<Array> tensors{};
  /// What the options' functions do to the score at [batch, head, query, key].
  std::function<double(double, const Position&)> change{};

  Numbers q = Numbers::random(type, {sizes.batch, sizes.heads, sizes.queries, sizes.head_size}, 1);
  Numbers k = cache(sizes.head_size, 2);
  Numbers v = cache(sizes.value_size, 3);
  Array out{type, {sizes.batch, sizes.heads, sizes.queries, sizes.value_size}};
  Array log_sum_exp{f32, {sizes.batch, sizes.heads, sizes.queries}};

  [[nodiscard]] std::int64_t length(std::int64_t batch) const {
    return lengths.empty() ? sizes.keys : std::clamp<std::int64_t>(lengths[batch], 0, sizes.keys);
  }

  [[nodiscard]] Numbers cache(std::int64_t size, unsigned seed) const {
    const Numbers all =
        Numbers::random(type, {sizes.batch, sizes.key_heads, sizes.keys, size}, seed);
    return Numbers::of(all.shape, [&](const Position& at) {
      return at[2] < length(at[0]) ? all(at) : not_a_number;
    });
  }

  [[nodiscard]] double score(const Position& at) const {
    const std::int64_t distance = at[3] - (at[2] + length(at[0]) - sizes.queries);
    if (at[3] >= length(at[0]) || (options.causal && distance > 0) ||
        distance > options.window_right.value_or(distance) ||
        -distance > options.window_left.value_or(-distance))
      return -inf;
    double score = 0;
    for (std::int64_t i = 0; i < sizes.head_size; ++i)
      score += q({at[0], at[1], at[2], i}) * k({at[0], key_head(at[1]), at[3], i});
    score *= options.scale ? *options.scale : 1 / std::sqrt(sizes.head_size);
    if (options.soft_cap) score = *options.soft_cap * std::tanh(score / *options.soft_cap);
    if (change) score = change(score, at);
    if (!options.mask) return score;
    if (options.mask->type != boolean) return score + mask(at);
    return mask(at) != 0 ? score : -inf;
  }

  [[nodiscard]] std::int64_t key_head(std::int64_t head) const {
    return head / (sizes.heads / sizes.key_heads);
  }

  /// The rows of out, and their log-sum-exps.
  [[nodiscard]] std::pair<std::vector<double>, std::vector<double>> expected() const {
    std::vector<double> rows;
    const Numbers logarithms = Numbers::of(log_sum_exp.shape(), [&](const Position& at) {
      std::vector<double> scores(length(at[0]));
      for (std::int64_t key = 0; double& each : scores) each = score({at[0], at[1], at[2], key++});
      const double top = std::accumulate(scores.begin(), scores.end(), -inf, greater);
      if (top == -inf) scores.clear();
      double total = 0;
      for (double& each : scores) total += each = std::exp(each - top);
      for (std::int64_t i = 0; i < sizes.value_size; ++i) {
        double& sum = rows.emplace_back();
        for (std::int64_t key = 0; const double weight : scores)
          sum += weight / total * v({at[0], key_head(at[1]), key++, i});
      }
      return top + std::log(total);
    });
    return {rows, logarithms.values};
  }

  [[nodiscard]] std::vector<Array> arrays() const {
    std::vector<Array> all{q.as(type), k.as(type), v.as(type), out};
    if (options.mask) all.push_back(mask.as(options.mask->type));
    if (options.lengths) all.emplace_back(i32, Shape{sizes.batch}, lengths);
    if (options.log_sum_exp) all.push_back(log_sum_exp);
    all.insert(all.end(), tensors.begin(), tensors.end());
    return all;
  }

  [[nodiscard]] Arguments arguments() const {
    const std::vector<Array> all = arrays();
    return {all.begin(), all.end()};
  }

  [[nodiscard]] kernels::Recipe recipe(const Target& target) const {
    return kernels::attention(target, {type, q.shape}, v.shape, options);
  }

  /// Checks the results, and spoils them for the next run.
  void check() const {
    const auto [rows, logarithms] = expected();
    check_values(out, rows, {.absolute = type == f32 ? 2e-5 : 0x1p-8});
    if (options.log_sum_exp) check_values(log_sum_exp, logarithms, {1e-5, 2e-5});
    for (const Array& result : {out, log_sum_exp})
      std::ranges::fill(result.tensor().memory, std::byte{0x7B});
  }

  void run_on(const Backend& backend, std::optional<kernels::Blocks> blocks = {}) const {
    INFO(backend.name);
    const kernels::Recipe own = recipe(backend.target.value_or(Target{}));
    backend.run(own.kernel(blocks.value_or(own.defaults())), arguments());
    check();
  }

  void run(kernels::Blocks blocks = {4, 8}) const {
    for (const Backend& backend : kernel_backends()) run_on(backend, blocks);
  }

  /// Returns the launch's scratch memory.
  std::int64_t launch(const Launcher& launcher) const {  // NOLINT(*-use-nodiscard)
    const std::vector<Array> all = arrays();
    std::vector<Argument> uploaded;
    uploaded.reserve(all.size());
    for (const Array& array : all)
      uploaded.emplace_back(device().upload(array.type(), array.tensor().memory, array.shape()));
    launcher(uploaded);
    for (std::size_t i = 0; const Array& array : all)
      std::get<Tensor>(uploaded[i++].value()).download(array.type(), array.tensor().memory);
    check();
    return launcher.scratch_bytes(uploaded);
  }
};

Layer masked_by(DataType type, const Shape& shape, const Sizes& sizes = {},
                DataType of_heads = f32) {
  const Numbers random = Numbers::random(f32, shape, 4);
  return {.options = {.mask = TensorInfo{type, shape}, .log_sum_exp = true},
          .sizes = sizes,
          .type = of_heads,
          .mask = random.map([&](double x) {
            if (type == boolean) return x < 0 ? 0.0 : 1.0;
            return x < -1 ? -inf : x;
          })};
}

/// Documents of `size` tokens lie end to end, and each attends to itself, with ALiBi's slopes.
Layer documents(const Sizes& sizes, std::int64_t size, DataType type = f32) {
  const Numbers document = Numbers::of({sizes.keys}, [&](const Position& at) {
    return std::floor(static_cast<double>(at[0]) / static_cast<double>(size));
  });
  const auto with_slope = [](const Value& scores, const ScoreBlock& at) {
    return scores - cast(abs(at.key - at.position) * (at.head + at.batch), f32) * 0.125F;
  };
  const auto in_one_document = [](const ScoreBlock& at) {
    return at.w.load(at.tensors[0], {at.position}) == at.w.load(at.tensors[0], {at.key});
  };
  const auto change = [=](double score, const Position& at) {
    const std::int64_t position = at[2] + sizes.keys - sizes.queries;
    if (position / size != at[3] / size) return -inf;
    return score - static_cast<double>(std::abs(at[3] - position) * (at[1] + at[0])) / 8;
  };
  return {.options = {.tensors = {{i32, {dynamic}}},
                      .score_function = with_slope,
                      .mask_function = in_one_document},
          .sizes = sizes,
          .type = type,
          .tensors = {document.as(i32)},
          .change = change};
}

Layer with_everything(const Sizes& sizes, std::vector<int> lengths, DataType type) {
  return {.options = {.causal = true,
                      .window_left = static_cast<int>(sizes.keys * 3 / 4),
                      .scale = 0.25F,
                      .soft_cap = 3.0F,
                      .mask = TensorInfo{boolean, {dynamic}},
                      .lengths = true,
                      .log_sum_exp = true},
          .sizes = sizes,
          .type = type,
          .mask = masked_by(boolean, {sizes.keys}).mask,
          .lengths = std::move(lengths)};
}

TEST_CASE("causal attention aligns the last query with the last key") {
  Layer{{.causal = true, .log_sum_exp = true}, {.queries = 5}}.run();
  Layer{{.causal = true, .log_sum_exp = true}, {.queries = 21, .keys = 6}}.run();
}

TEST_CASE("attention takes a sliding window on either side") {
  Layer{{.causal = true, .window_left = 9}, {.queries = 21}}.run();
  Layer{{.window_left = 2, .window_right = 9}}.run();
  Layer{{.window_left = 0}}.run({1, 4});
  Layer{{.window_left = INT32_MAX, .window_right = INT32_MAX}}.run();
}

TEST_CASE("attention takes any scale, and caps its scores") {
  for (const float scale : {0.3F, 0.0F, -1.5F})
    Layer{{.scale = scale, .log_sum_exp = true}, {.batch = 1}, f16}.run();
  Layer{{.soft_cap = 1.5F, .log_sum_exp = true}}.run();
}

TEST_CASE("attention's weights fit f16 however large the scale") {
  for (const float scale : {30.0F, 100.0F, 1e5F, 1e30F}) {
    for (const int element : {30, 800}) {
      const Array both{f16, {1, 1, 1, 1}, std::vector{element}};
      const Array out{f16, both.shape()};
      solve({[&](const Target& target) {
               return kernels::attention(target, f16, 1, {.scale = scale});
             },
             {both, both, Array{f16, both.shape(), std::vector{1}}, out},
             out,
             {both.shape(), {1}},
             rounding_of(f16)},
            {{1, 4}});
    }
  }
}

TEST_CASE("attention's default blocks leave room for long values" * doctest::test_suite("host")) {
  const Target target = Target::named("nvidia-a100");
  const kernels::Recipe recipe =
      kernels::attention(target, {f16, {1, 1, dynamic, 32}}, {1, 1, dynamic, 2048});
  CHECK_NOTHROW((void)lower(recipe.kernel(), target));
}

TEST_CASE("attention's masks broadcast, and may hide every key of a query") {
  masked_by(boolean, {11, 21}).run();
  masked_by(f32, {2, 1, 1, 21}).run();
  masked_by(f16, {2, 11, 21}).run({1, 4});
  masked_by(boolean, {2, 2, 11, 1}).run();
}

TEST_CASE("attention shares heads of keys, and packs few queries of several heads") {
  const Sizes sizes{.heads = 6, .queries = 3, .value_size = 7};
  // The rows hold part of a group, a whole one, and one with rows to spare.
  for (const int rows : {2, 6, 8})
    Layer{{.causal = true, .log_sum_exp = true}, sizes}.run({rows, 8});
  masked_by(f32, {6, 3, 21}, sizes).run({8, 8});
  Layer{{}, {.batch = 1, .heads = 4, .queries = 130, .keys = 3}}.run({32, 4});
}

TEST_CASE("attention never uses a cache beyond each sequence's length") {
  const Sizes sizes{.batch = 5, .queries = 3};
  for (const bool causal : {false, true}) {
    Layer{.options = {.causal = causal, .lengths = true, .log_sum_exp = true},
          .sizes = sizes,
          .lengths = {13, 0, 2, 22, -1}}
        .run();
  }
}

TEST_CASE("attention takes a function for its scores and one for its mask") {
  documents({}, 6).run();
  // More blocks than one word has bits.
  documents({.batch = 1, .heads = 1, .key_heads = 1, .queries = 70, .keys = 70}, 9).run({4, 2});
}

TEST_CASE("attention skips the blocks that are wholly masked") {
  Layer layer = documents({.queries = 8, .keys = 24}, 8);
  const std::vector<double> expected = layer.expected().first;
  // A weight of 0 would not hide these.
  layer.v = Numbers::of(
      layer.v.shape, [&](const Position& at) { return at[2] < 16 ? not_a_number : layer.v(at); });
  solve({[&](const Target& target) { return layer.recipe(target); },
         layer.arguments(),
         layer.out,
         {layer.out.shape(), expected},
         {.absolute = 2e-5}},
        {{4, 8}});
}

TEST_CASE("attention takes all its options at once" * doctest::test_suite("sample")) {
  with_everything({.heads = 6, .queries = 2, .value_size = 8}, {21, 9}, f16).run({8, 8});
}

TEST_CASE("attention's options take emulated tensor cores" * doctest::test_suite("host")) {
  for (const Backend& backend : matrix_backends()) {
    if (backend.device) continue;
    with_everything({1, 3, 1, 2, 40, 40, 40}, {37}, f16).run_on(backend);
    documents({1, 1, 1, 60, 70, 64, 64}, 40, f16).run_on(backend, {{64, 32}});
    masked_by(boolean, {60, 80}, {1, 1, 1, 60, 80, 16, 16}, f16).run_on(backend, {{64, 32}});
  }
}

TEST_CASE("attention's keys and values are copied ahead, whatever its options" *
          doctest::test_suite("host")) {
  const Target target = Target::named("nvidia-h100");
  const Sizes sizes{1, 2, 1, 128, 128, 64, 64};
  for (const Layer& layer : {documents(sizes, 40, f16), with_everything(sizes, {99}, f16)}) {
    const Kernel kernel = layer.recipe(target).kernel();
    const std::string report =
        generate(kernel, target, {true_facts(kernel, layer.arguments())}).report();
    INFO(report);
    CHECK(report.find("\"keys\" is copied by") != std::string::npos);
    CHECK(report.find("\"values\" is copied by") != std::string::npos);
  }
}

TEST_CASE("attention's launcher splits a long cache, and compiles once for a class of shapes" *
          doctest::test_suite("device")) {
  const int keys = 2500 * size_to_split();
  const Layer first = with_everything({1, 4, 1, 1, keys, 32, 22}, {keys - 100}, f32);
  const Launcher launcher = kernels::attention_launcher(device(), first.options);
  CHECK((first.launch(launcher) > 0) == (device().target().compute_units > 1));

  const std::int64_t compiled = device().cache_statistics().compiled;
  for (const int length : {0, 3, keys + 277}) {
    Layer next = with_everything({1, 4, 1, 1, keys + 277, 32, 22}, {length}, f32);
    next.options.window_left = first.options.window_left;
    next.launch(launcher);
  }
  CHECK(device().cache_statistics().compiled == compiled);

  const Tensor query = device().allocate(f32, {1, 4, 1, 8});
  const Tensor cache = device().allocate(f32, {1, 1, keys, 8});
  check_error([&] { kernels::attention_launcher(device())(query, cache, cache, query); },
              {"cannot work in place"});

  const Layer short_one = documents({}, 6);
  CHECK(short_one.launch(kernels::attention_launcher(device(), short_one.options)) == 0);
}

TEST_CASE("attention joins any number of parts") {
  const Layer layer{{.causal = true, .log_sum_exp = true}, {1, 2, 1, 2, 70}};
  const kernels::AttentionForm form{f32, 4, 4};
  for (const Backend& backend : kernel_backends()) {
    // Of 19, the last has no keys.
    for (const std::int64_t count : {8, 9, 19}) {
      INFO(count, " parts on ", backend.name);
      const Array sums{f32, {count, 1, 2, 2, 4}};
      const Array weights{f32, {count, 1, 2, 2, 2}};
      const std::vector<Array> all = layer.arrays();
      backend.run(kernels::write_attention_parts(form, layer.options, {2, 4}),
                  {all[0], all[1], all[2], sums, weights});
      backend.run(kernels::write_attention_join(form, layer.options),
                  {all[0], all[1], all[2], sums, weights, layer.out, layer.log_sum_exp});
      layer.check();
    }
  }
}

TEST_CASE("attention refuses options and shapes that cannot be meant" *
          doctest::test_suite("host")) {
  const auto refuses = [](const AttentionOptions& options, std::string_view cause) {
    check_error([&] { (void)kernels::attention({}, f32, 4, options).kernel(); }, {cause});
  };
  refuses({.window_left = -1}, "window cannot be -1");
  refuses({.scale = std::numeric_limits<float>::infinity()}, "scale cannot be inf");
  refuses({.soft_cap = 0.0F}, "soft cap cannot be 0");
  refuses({.mask = TensorInfo{i32, {dynamic}}}, "booleans or floats, not i32");
  refuses({.mask = TensorInfo{f32, Shape(5, 1)}}, "1 to 4 axes");
  refuses({.mask_function = [](const ScoreBlock& at) { return at.key; }},
          "mask function must give");
  refuses({.score_function = [](const Value& s, const ScoreBlock&) { return cast(s, f16); }},
          "must give f32, not f16");

  const Shape queries{1, 3, 2, 4};
  const Shape keys{1, 3, 5, 4};
  check_mismatch(kernels::attention({}, f32, 4), {queries, {1, 2, 5, 4}, {1, 2, 5, 4}, queries},
                 {0, 1});
  check_mismatch(kernels::attention({}, f32, 4, {.mask = TensorInfo{f32, {dynamic, dynamic}}}),
                 {queries, keys, keys, queries, {2, 4}}, {1, 4});
  check_mismatch(kernels::attention({}, f32, 4, {.log_sum_exp = true}),
                 {queries, keys, keys, queries, {1, 3, 5}}, {0, 4});
}

}  // namespace
}  // namespace tw::test
