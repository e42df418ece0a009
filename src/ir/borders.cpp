#include "ir/borders.hpp"

#include "ir/term.hpp"

namespace tw::ir {
namespace {

/// After so many elements the pattern turns round, or starts again.
Term run_of(const Term& size, Border border) {
  return max(border == Border::mirror ? size - 1 : size, 1);
}

// No step of this overflows, not even for the least index.
Term repeated(const Term& at, const Term& size, Border border) {
  const Term run = run_of(size, border);
  const Term is_before = at < 0;
  const Term distance = max(at, -1 - at);
  const Term rest = distance % run;
  if (border == Border::periodic) return is_before.choose(run - 1 - rest, rest);
  const Term runs_back = distance / run % 2 == 1;
  if (border == Border::symmetric) return runs_back.choose(run - 1 - rest, rest);
  const Term along = is_before.choose(rest + 1, rest);
  return min(runs_back.choose(run - along, along), size - 1);
}

}  // namespace

Id redirect(Builder& builder, Id coordinate, Id size, AccessAxis axis) {
  Term at = Term::of(coordinate);
  if (repeats(axis.low)) return repeated(at, Term::of(size), axis.low).emit(builder);
  if (axis.low == Border::clamp) at = max(at, 0);
  if (axis.high == Border::clamp) at = min(at, Term::of(size) - 1);
  return at.emit(builder);
}

Id bring_near(Builder& builder, Id coordinate, Id size, Border border) {
  const Term at = Term::of(coordinate);
  const Term run = run_of(Term::of(size), border);
  const Term distance = max(at, -1 - at);
  const Term near = distance % run - distance / run % 2 * run;
  return (at < 0).choose(-1 - near, near).emit(builder);
}

}  // namespace tw::ir
