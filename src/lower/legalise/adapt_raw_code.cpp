#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/barriers.hpp"
#include "analysis/raw_tokens.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

using Tokens = std::span<const RawToken>;

[[noreturn]] void refuse_raw_code(SourceLocation location, const Target& target,
                                  std::string_view what, std::string_view instead) {
  fail(location,
       "the driver of {} gets barriers wrong, and the workaround cannot apply to raw code that has "
       "{}; {}",
       target.name, what, instead);
}

/// Whether the tokens start with a call of a function whose name starts with one of `prefixes`.
bool calls_any(Tokens tokens, std::initializer_list<std::string_view> prefixes) {
  return tokens.size() > 1 && tokens[1].text == "(" &&
         std::ranges::any_of(prefixes, [&](auto name) { return tokens[0].text.starts_with(name); });
}

/// The driver makes barriers of all these, which no pass can see.
void refuse_raw_barriers(const Op& op, const Target& target) {
  const std::vector<RawToken> all = tokenise(op.get<Text>());
  for (Tokens tokens = all; !tokens.empty(); tokens = tokens.subspan(1)) {
    const bool is_barrier = tokens[0].text == "barrier" && calls_any(tokens, {"barrier"});
    if (is_barrier || calls_any(tokens, {"work_group_", "async_work_group_", "sub_group_"})) {
      refuse_raw_code(op.location, target, tokens[0].text + "()",
                      "use the writer's barrier(), local tiles and subgroup operations");
    }
  }
}

/// The statements that raw code has opened and not yet closed, perhaps in an earlier `raw_code`.
class OpenStatements {
 public:
  void advance(std::string_view token) {
    if (token == "for" || token == "while" || token == "do") head_ = Kind::loop;
    if (token == "switch") head_ = Kind::choice;
    if (token == "(") ++parentheses_;
    if (token == ")") --parentheses_;
    if (token == ";" && parentheses_ == 0) head_ = Kind::plain;
    if (token == "{") blocks_.push_back(std::exchange(head_, Kind::plain));
    if (token == "}" && !blocks_.empty()) blocks_.pop_back();
  }

  [[nodiscard]] bool has_block() const { return !blocks_.empty(); }

  /// Whether a `break` or a `continue` here belongs to one of them.
  [[nodiscard]] bool catches(std::string_view jump) const {
    const auto takes = [&](Kind kind) {
      return kind == Kind::loop || (kind == Kind::choice && jump == "break");
    };
    return takes(head_) || std::ranges::any_of(blocks_, takes);
  }

 private:
  enum class Kind : std::uint8_t { plain, loop, choice };

  std::vector<Kind> blocks_;
  Kind head_ = Kind::plain;  ///< Of the statement whose body comes next.
  int parentheses_ = 0;
};

/// Raw code is about to run in a loop over the work-items. There the driver's ids are not theirs,
/// and a jump would take the others with it.
class RawCodeAdapter : public Rewriter {
 public:
  RawCodeAdapter(const Function& from, const Target& target)
      : Rewriter{from}, target_{target}, control_{find_barrier_control(from)} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (control_[id] && open_.has_block()) {
      refuse_raw_code(op.location, target_, "a block around a barrier or a jump",
                      "use the writer's branches and loops");
    }
    if (op.code == Opcode::raw) return add(adapt(std::move(op)));
    if (!op.is_loop()) return keep(id, std::move(op));
    const bool outer = std::exchange(is_in_own_loop_, !control_[id]);
    const Id loop = keep(id, std::move(op));
    is_in_own_loop_ = outer;
    return loop;
  }

  Op adapt(Op op) {
    const std::vector<RawToken> tokens = tokenise(op.get<Text>());
    for (const RawToken& token : tokens) {
      check_jump(token.text, op.location);
      open_.advance(token.text);
    }
    // From the last, so that the places of the others stay right.
    for (std::size_t first = tokens.size(); first-- > 0;) {
      const Tokens rest = Tokens{tokens}.subspan(first);
      if (asks_about_items(rest)) pass_as_operand(op, rest);
    }
    return op;
  }

  void check_jump(const std::string& word, SourceLocation location) const {
    if (word == "return") refuse_raw_code(location, target_, word, "use return_now()");
    if (word == "goto") refuse_raw_code(location, target_, word, "use a loop or a branch");
    if ((word == "break" || word == "continue") && !open_.catches(word) && !is_in_own_loop_) {
      refuse_raw_code(location, target_, "a " + word + " of a loop with barriers",
                      "use " + word + "_loop()");
    }
  }

  [[nodiscard]] static bool asks_about_items(Tokens tokens) {
    constexpr std::array<std::string_view, 4> queries{"get_local_id", "get_global_id",
                                                      "get_local_size", "get_global_size"};
    return std::ranges::count(queries, tokens[0].text) > 0 ||
           calls_any(tokens, {"get_local_linear_id", "get_global_linear_id", "get_enqueued_",
                              "get_sub_group_", "get_num_sub_groups", "get_max_sub_group_size"});
  }

  /// Replaces the call with which the tokens start.
  void pass_as_operand(Op& op, Tokens call) {
    const std::string& name = call[0].text;
    const bool has_dimension =
        call.size() >= 4 && call[1].text == "(" && call[3].text == ")" &&
        (call[2].text == "0" || call[2].text == "1" || call[2].text == "2") &&
        call[3].piece == call[0].piece;
    if (!has_dimension || name.starts_with("get_enqueued_"))
      refuse_raw_code(op.location, target_, "this use of " + name, "pass ids as operands");

    const auto piece = static_cast<std::ptrdiff_t>(call[0].piece);
    std::vector<std::string>& pieces = std::get<Text>(op.attribute).pieces;
    std::string after = ")" + pieces[piece].substr(call[3].offset + 1);
    pieces[piece] = pieces[piece].substr(0, call[0].offset) + "((size_t)";
    pieces.insert(pieces.begin() + piece + 1, std::move(after));
    op.operands.insert(op.operands.begin() + piece, answer(name, call[2].text[0] - '0'));
  }

  Id answer(std::string_view query, int dimension) {
    if (query == "get_local_id") return add(Opcode::local_id, {}, Dimension{dimension});
    if (query == "get_global_id") return add(Opcode::global_id, {}, Dimension{dimension});
    const Id items = index_constant(source.group_size.value_or(std::array{1, 1, 1}).at(dimension));
    if (query == "get_local_size") return items;
    return add(Opcode::mul, {add(Opcode::group_count, {}, Dimension{dimension}), items});
  }

  const Target& target_;
  std::vector<bool> control_;
  OpenStatements open_;
  bool is_in_own_loop_ = false;  ///< The innermost loop has no barrier, and stays a work-item's.
};

}  // namespace

Function adapt_raw_code(Function function, const Target& target) {
  if (!has_faulty_barriers(function, target)) return function;
  function.walk([&](Id id) {
    if (function[id].code == Opcode::raw) refuse_raw_barriers(function[id], target);
  });
  return must_serialise(function, target) ? RawCodeAdapter{function, target}.run()
                                          : std::move(function);
}

}  // namespace tw::passes
