#include "spelled_products.hpp"

#include <functional>
#include <utility>

namespace bench {
namespace {

using tw::Tile;
using tw::Value;

/// What all the spellings have in common.
struct Text {
  Text(tw::DataType element, examples::Blocks blocks, bool is_transposed)
      : type{element},
        bm{blocks.m},
        bn{blocks.n},
        bk{blocks.k},
        origin{w.cover(c, {is_transposed ? bn : bm, is_transposed ? bm : bn}, tw::Scope::group)},
        m{origin.at(is_transposed ? 1 : 0)},
        n{origin.at(is_transposed ? 0 : 1)} {}

  Value left(const tw::Operand& k) { return w.load(a, {m, k}, {bm, bk}); }
  Value right(const tw::Operand& k) { return w.load(b, {k, n}, {bk, bn}); }
  Value term(const tw::Operand& k) { return matmul(left(k), right(k)); }
  void for_k(const std::function<void(Value)>& body) { w.for_range(0, a.dim(1), bk, body); }
  void sum(const std::function<Value(const Value&)>& of) {
    for_k([&](const Value& k) { acc += of(k); });
  }
  void sum() {
    sum([&](const Value& k) { return term(k); });
  }
  void store() { w.store(c, acc, {m, n}); }
  void store_sum(const std::function<Value(const Value&)>& of) {
    sum(of);
    store();
  }

  tw::DataType type;
  int bm, bn, bk;
  tw::KernelWriter w{"spelling"};
  tw::TensorOperand a = w.declare_tensor_argument("a", {type, {tw::dynamic, tw::dynamic}});
  tw::TensorOperand b = w.declare_tensor_argument("b", {type, {tw::dynamic, tw::dynamic}});
  tw::TensorOperand row_blocks = w.declare_tensor_argument("row_blocks", {tw::i32, {tw::dynamic}});
  tw::TensorOperand pages = w.declare_tensor_argument("pages", {tw::i32, {tw::dynamic}});
  tw::TensorOperand rows = w.declare_tensor_argument("rows", {tw::i32, {tw::dynamic}});
  Value one = w.declare_scalar_argument("one", tw::f32);
  tw::TensorOperand c = w.declare_tensor_argument("c", {type, {tw::dynamic, tw::dynamic}});
  std::array<Value, 2> origin;
  Value m, n;
  Tile acc = w.declare_tile("acc", {tw::f32, {bm, bn}}, 0);
};

using Texts = std::vector<std::pair<std::string, void (*)(Text&)>>;

Texts operand_spellings() {
  return {
      {"declared tiles",
       [](Text& t) {
         const Tile left = t.w.declare_tile("left", {t.type, {t.bm, t.bk}});
         const Tile right = t.w.declare_tile("right", {t.type, {t.bk, t.bn}});
         t.store_sum([&](const Value& k) {
           t.w.load(left, t.a, {t.m, k});
           t.w.load(right, t.b, {k, t.n});
           return matmul(left, right);
         });
       }},
      {"cast to f32",
       [](Text& t) {
         t.store_sum([&](const Value& k) {
           return matmul(cast(t.left(k), tw::f32), cast(t.right(k), tw::f32));
         });
       }},
      {"scaled lhs",
       [](Text& t) {
         t.store_sum(
             [&](const Value& k) { return matmul(t.left(k) * cast(t.one, t.type), t.right(k)); });
       }},
      {"scaled rhs",
       [](Text& t) {
         t.store_sum(
             [&](const Value& k) { return matmul(t.left(k), t.right(k) * cast(t.one, t.type)); });
       }},
      {"masked lhs",
       [](Text& t) {
         t.store_sum([&](const Value& k) {
           const Value is_inside = k + t.w.iota({1, t.bk}, 1) < t.b.dim(0);
           return matmul(select(is_inside, t.left(k), 0), t.right(k));
         });
       }},
      {"iota coordinates",
       [](Text& t) {
         const Value rows = t.m + t.w.iota({t.bm, 1}, 0);
         t.store_sum([&](const Value& k) {
           return matmul(t.w.load(t.a, {rows, k + t.w.iota({1, t.bk}, 1)}), t.right(k));
         });
       }},
  };
}

Texts accumulator_spellings() {
  return {
      {"acc = acc + product",
       [](Text& t) {
         t.for_k([&](const Value& k) { t.acc = t.acc + t.term(k); });
         t.store();
       }},
      {"acc -= product",
       [](Text& t) {
         t.for_k([&](const Value& k) { t.acc -= t.term(k); });
         t.w.store(t.c, -t.acc, {t.m, t.n});
       }},
      {"two accumulators",
       [](Text& t) {
         const int half = t.bn / 2;
         Tile first = t.w.declare_tile("first", {tw::f32, {t.bm, half}}, 0);
         Tile second = t.w.declare_tile("second", {tw::f32, {t.bm, half}}, 0);
         t.for_k([&](const Value& k) {
           first += matmul(t.left(k), t.w.load(t.b, {k, t.n}, {t.bk, half}));
           second += matmul(t.left(k), t.w.load(t.b, {k, t.n + half}, {t.bk, half}));
         });
         t.w.store(t.c, first, {t.m, t.n});
         t.w.store(t.c, second, {t.m, t.n + half});
       }},
      {"stored in parts",
       [](Text& t) {
         t.sum();
         for (const int column : {0, t.bn / 2})
           t.w.store(t.c, t.acc.view({0, column}, {t.bm, t.bn / 2}), {t.m, t.n + column});
       }},
      {"stored transposed",
       [](Text& t) {
         t.sum();
         t.w.store(t.c, transpose(t.acc), {t.n, t.m});
       }},
  };
}

Texts loop_spellings() {
  return {
      {"in a branch",
       [](Text& t) {
         t.for_k([&](const Value& k) { t.w.if_then(t.one > 0, [&] { t.acc += t.term(k); }); });
         t.store();
       }},
      {"in a loaded branch",
       [](Text& t) {
         t.for_k([&](const Value& k) {
           t.w.if_then(t.w.load(t.pages, {k / t.bk}) >= 0, [&] { t.acc += t.term(k); });
         });
         t.store();
       }},
      {"nested loops",
       [](Text& t) {
         t.w.for_range(0, t.a.dim(1), 4 * t.bk, [&](const Value& outer) {
           t.w.for_range(outer, min(outer + 4 * t.bk, t.a.dim(1)), t.bk,
                         [&](const Value& k) { t.acc += t.term(k); });
         });
         t.store();
       }},
      {"while loop",
       [](Text& t) {
         Tile k = t.w.declare_tile("k", {tw::index}, 0);
         t.w.while_loop([&] { return k < t.a.dim(1); },
                        [&] {
                          t.acc += t.term(k);
                          k += t.bk;
                        });
         t.store();
       }},
  };
}

Texts indirect_spellings() {
  return {
      {"origin loaded once",
       [](Text& t) {
         const Value row = t.w.load(t.row_blocks, {t.m / t.bm});
         t.sum([&](const Value& k) {
           return matmul(t.w.load(t.a, {row, k}, {t.bm, t.bk}), t.right(k));
         });
         t.w.store(t.c, t.acc, {row, t.n});
       }},
      {"page table",
       [](Text& t) {
         t.store_sum([&](const Value& k) { return t.term(t.w.load(t.pages, {k / t.bk})); });
       }},
      {"gathered rows",
       [](Text& t) {
         const Value rows =
             reshape(t.w.load(t.rows, {t.m}, {t.bm}, tw::Sampler{}.fill(-1)), {t.bm, 1});
         t.sum([&](const Value& k) {
           return matmul(t.w.load(t.a, {rows, k}, {t.bm, t.bk}), t.right(k));
         });
         t.w.store(t.c, t.acc, {rows, t.n});
       }},
  };
}

}  // namespace

std::vector<Spelling> spelled_products(tw::DataType type, examples::Blocks blocks) {
  const Texts plain{{"plain", [](Text& t) {
                       t.sum();
                       t.store();
                     }}};
  std::vector<Spelling> spellings;
  for (const Texts& texts : {plain, operand_spellings(), accumulator_spellings(), loop_spellings(),
                             indirect_spellings()}) {
    for (const auto& [name, write] : texts) {
      const bool is_transposed = name.ends_with("transposed");
      Text text{type, blocks, is_transposed};
      write(text);
      spellings.push_back({name, text.w.emit_kernel(), is_transposed});
    }
  }
  return spellings;
}

}  // namespace bench
