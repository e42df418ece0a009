#include "lower/expand/elements.hpp"
#include "lower/expand/sweep.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

using layout::Layout;
using layout::Level;

/// Each work-item scans its runs of neighbouring elements. If a line has several runs, a sweep over
/// their totals then gives each run what precedes it.
class Scanner {
 public:
  Scanner(Expansion& out, const Statement& statement)
      : out_{out},
        statement_{statement},
        scan_{out.source[statement.work]},
        layout_{*out.source[statement.root].layout} {}

  void emit() {
    const TileStorage& destination = out_.storage_of(statement_.destination);
    const bool is_shared = layout_.item_count() > 1 && destination.layout.item_count() == 1;
    const Id may_write = is_shared ? out_.is_owner(layout_) : out_.constant(true);
    Sweep sweep{out_, combiner_, statement_.shape, runs_};
    if (sweep.is_trivial()) {
      out_.if_then(may_write, [&] { scan_runs(destination, sweep.blocks()); });
      return;
    }

    const TileStorage scanned =
        is_shared
            ? TileStorage{out_.array(scan_.type.element, {layout_.storage_size()}, "runs"), layout_}
            : destination;
    scan_runs(scanned, sweep.blocks());
    sweep.scan();
    out_.if_then(may_write, [&] {
      for_each_run([&](const Point& start) {
        const Id prefix = sweep.blocks().load(out_, points_at(runs_, start));
        const Id has_prefix = combiner_.has_predecessor(start[axis_]);
        for_each_in_run(start, [&](const Points& points, const Affine& /*offset*/) {
          destination.store(out_, points,
                            combiner_.after(has_prefix, prefix, scanned.load(out_, points)));
        });
      });
    });
  }

 private:
  void for_each_run(const std::function<void(const Point&)>& body) {
    for_each_block(out_, runs_, scan_.type.rank(), body);
  }

  void for_each_in_run(const Point& start,
                       const std::function<void(const Points&, const Affine&)>& body) {
    for_each_in_block(
        out_, run_, start, axis_, statement_.shape,
        [&](const Point& point, const Affine& offset) { body(points_at(layout_, point), offset); });
  }

  void scan_runs(const TileStorage& scanned, const TileStorage& totals) {
    with_interior_version(out_, statement_, [&](const Version& version) {
      for_each_run([&](const Point& start) {
        const Id carry = declare_variable(out_, "carry", combiner_.nothing(), lines_in_vector_);
        for_each_in_run(start, [&](const Points& points, const Affine& offset) {
          const Id elements = Elements{out_, points, version}.of(scan_.operands[0]);
          Id result = scan_components(elements);
          if (offset.greatest() > 0)
            result = combiner_.after(combiner_.has_predecessor(offset), out_.read(carry), result);
          scanned.store(out_, points, result);
          out_.write(carry, length_in_vector_ > 1
                                ? component_of(out_, result, length_in_vector_ - 1)
                                : result);
        });
        totals.store(out_, points_at(runs_, start), out_.read(carry));
      });
    });
  }

  /// A GPU computes a vector's components one by one, so it takes the fewest combinations. A CPU
  /// computes them together, so it takes the fewest steps.
  Id scan_components(Id vector) {
    if (length_in_vector_ == 1) return vector;
    const auto component = [&](Id of, int number) { return component_of(out_, of, number); };
    if (out_.target.kind == Target::Kind::gpu) {
      Id running = no_id;
      return build_vector(out_, length_in_vector_, [&](int number) {
        const Id next = component(vector, number);
        return running = number == 0 ? next : combiner_.combine(running, next);
      });
    }
    for (int distance = 1; distance < length_in_vector_; distance *= 2) {
      const Id shifted = build_vector(out_, length_in_vector_, [&](int number) {
        return number < distance ? combiner_.nothing() : component(vector, number - distance);
      });
      const Id combined = combiner_.combine(shifted, vector);
      const auto pick = [&](int number) {
        return component(number < distance ? vector : combined, number);
      };
      vector = combiner_.is_plain() ? combined : build_vector(out_, length_in_vector_, pick);
    }
    return vector;
  }

  Expansion& out_;
  const Statement& statement_;
  const Op& scan_;
  const Layout& layout_;
  LineCombiner combiner_{out_, scan_};
  int axis_ = combiner_.axis();
  Layout run_ = own_run(layout_, axis_);
  Layout runs_ = drop_digits(layout_, run_);
  /// A vector lies either along one line or across several.
  std::int64_t lines_in_vector_ = runs_.count(Level::vector);
  int length_in_vector_ = static_cast<int>(layout_.count(Level::vector) / lines_in_vector_);
};

}  // namespace

void expand_scan(Expansion& out, const Statement& statement) { Scanner{out, statement}.emit(); }

}  // namespace tw::passes
