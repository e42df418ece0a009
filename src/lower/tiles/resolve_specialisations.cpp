#include <utility>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class Specialiser : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (!op.has<Specialisation>()) return keep(id, std::move(op));
    rewrite_region(source[id].regions[source.assumptions->facts.specialised ? 0 : 1]);
    return no_id;
  }
};

}  // namespace

Function resolve_specialisations(Function function, const Target& /*target*/) {
  return function.signature->specialisations.empty() ? std::move(function)
                                                     : Specialiser{function}.run();
}

}  // namespace tw::passes
