#pragma once

#include <map>
#include <vector>

#include "ir/builder.hpp"

namespace tw::ir {

/// A builder that copies one function into another, and lets a pass change what goes by.
class Rewriter : public Builder {
 public:
  explicit Rewriter(const Function& from)
      : Builder{from}, source{from}, mapping_(from.ops.size(), no_id) {}
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  [[nodiscard]] Function run();
  /// Runs a pass that brings the function to a later stage.
  [[nodiscard]] Function run(Stage reached) {
    function().stage = reached;
    return run();
  }

  /// What stands for an operation of the source.
  [[nodiscard]] Id mapped(Id id) const { return mapping_[id]; }

  /// Adds what `make` adds to the start of the function, where everything can use it.
  template <class Make>
  Id at_entry(const Make& make) {
    Id result = no_id;
    const Region added = collect([&] { result = make(); });
    entry_.insert(entry_.end(), added.begin(), added.end());
    return result;
  }

  const Function& source;

 protected:
  /// Adds what stands for the source's operation `id`, and gives its result.
  /// `op` is a copy of it with mapped operands and without regions.
  virtual Id rewrite(Id id, Op op) { return keep(id, std::move(op)); }
  /// Rewrites a region of the source into the current one.
  virtual void rewrite_region(const Region& region);

  /// Rewrites only a region's arguments, and gives its other operations.
  [[nodiscard]] Region rewrite_arguments(const Region& region);
  /// Adds `op`, and rewrites into it the regions of the source's operation `id`.
  Id keep(Id id, Op&& op);
  Id keep(Id id, const Op& op) { return keep(id, Op{op}); }
  /// For a loop whose body is about to be rewritten, and uses its counter.
  void map_to(Id id, Id copy) { mapping_[id] = copy; }
  [[nodiscard]] Op copy_of(Id id) const;
  /// The kernel's argument at `position`. Dead code removal may have dropped it from the source.
  Id add_argument(int position);
  Id add_argument(int position, const Type& type);

 private:
  std::vector<Id> mapping_;
  Region entry_;
  std::map<int, Id> arguments_;
};

}  // namespace tw::ir
