#include "abi/aliasing.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "abi/in_place.hpp"
#include "abi/overlap.hpp"

namespace tw::abi {
namespace {

std::optional<OverlapRule> rule_for(const Signature& signature, int a, int b) {
  const auto found = signature.overlap_rules.find(std::minmax(a, b));
  return found == signature.overlap_rules.end() ? std::nullopt : std::optional{found->second};
}

bool may_share_anything(const Signature& signature, int a, int b) {
  if (const std::optional<OverlapRule> rule = rule_for(signature, a, b))
    return rule == OverlapRule::allowed;
  const ir::Argument& x = signature.arguments[a];
  const ir::Argument& y = signature.arguments[b];
  return !(x.written && (y.read || y.written)) && !(y.written && x.read);
}

class AliasingCheck {
 public:
  AliasingCheck(const Function& function, std::span<const LaunchArgument> arguments,
                SourceLocation location)
      : function_{function},
        signature_{*function.signature},
        arguments_{arguments},
        location_{location} {}

  void run() const {
    for (int a = 0; a < std::ssize(arguments_); ++a) {
      if (!std::holds_alternative<TensorArgument>(arguments_[a])) continue;
      if (declared(a).written && !may_share_anything(signature_, a, a)) check_alone(a);
      for (int b = 0; b < a; ++b) {
        const auto* other = std::get_if<TensorArgument>(&arguments_[b]);
        if (other == nullptr || other->buffer != tensor(a).buffer) continue;
        declared(b).written && !declared(a).written ? check_pair(b, a) : check_pair(a, b);
      }
    }
  }

 private:
  [[nodiscard]] const ir::Argument& declared(int position) const {
    return signature_.arguments[position];
  }
  [[nodiscard]] const TensorArgument& tensor(int position) const {
    return std::get<TensorArgument>(arguments_[position]);
  }

  void check_alone(int position) const {
    const TensorArgument& written = tensor(position);
    const Verdict verdict = overlaps_itself(written);
    if (verdict == Verdict::no) return;
    fail(location_,
         R"(kernel "{}" writes "{}", whose elements {} one another: it has the shape {} and the )"
         "strides {}",
         signature_.name, declared(position).name,
         verdict == Verdict::yes ? "overlap" : "may overlap", to_string(written.shape),
         to_string(written.strides));
  }

  /// If either is written, the first is.
  void check_pair(int a, int b) const {
    if (may_share_anything(signature_, a, b)) return;
    const Verdict verdict = overlaps(tensor(a), tensor(b));
    if (verdict == Verdict::no) return;
    if (verdict == Verdict::undecided)
      refuse(a, b, "may overlap: their strides are too irregular to tell. Copy one of them");
    if (rule_for(signature_, a, b) == OverlapRule::apart) refuse(a, b, "overlap");
    if (!are_same_view(tensor(a), tensor(b)))
      refuse(a, b, "overlap, and are not the same view. Copy one of them");
    if (const std::optional<Conflict> conflict = find_conflict(function_, arguments_, a, b)) {
      refuse(a, b,
             fmt::format("overlap: the {} may come before the {} of the same element. Copy one of "
                         "them; a kernel that means to share memory calls allow_overlap",
                         describe(conflict->update), describe(conflict->other)));
    }
  }

  [[nodiscard]] std::string describe(Id access) const {
    const Op& op = function_[access];
    return fmt::format("{} at line {}", op.code == Opcode::raw ? "raw code" : info(op.code).name,
                       op.location.line());
  }

  [[noreturn]] void refuse(int a, int b, std::string_view reason) const {
    fail(location_, R"(kernel "{}" cannot work in place, but its arguments "{}" and "{}" {})",
         signature_.name, declared(a).name, declared(b).name, reason);
  }

  const Function& function_;
  const Signature& signature_;
  std::span<const LaunchArgument> arguments_;
  SourceLocation location_;
};

}  // namespace

void check_aliasing(const Function& function, std::span<const LaunchArgument> arguments,
                    SourceLocation location) {
  const bool is_lowered = function.assumptions && function.assumptions->source;
  AliasingCheck{is_lowered ? *function.assumptions->source : function, arguments, location}.run();
}

Sharing find_sharing_at_any_size(const Function& function, int a, int b) {
  const Signature& signature = *function.signature;
  if (signature.arguments[a].type.is_scalar() || signature.arguments[b].type.is_scalar() ||
      may_share_anything(signature, a, b))
    return Sharing::anything;
  const bool works = a != b && !rule_for(signature, a, b) && always_works_in_place(function, a, b);
  return works ? Sharing::one_view : Sharing::nothing;
}

bool needs_tensors_apart(const Function& function) {
  const std::vector<ir::Argument>& declared = function.signature->arguments;
  for (int a = 0; a < std::ssize(declared); ++a) {
    for (int b = 0; declared[a].written && b < std::ssize(declared); ++b) {
      if (!declared[b].type.is_scalar() &&
          find_sharing_at_any_size(function, a, b) != Sharing::nothing)
        return false;
    }
  }
  return true;
}

}  // namespace tw::abi
