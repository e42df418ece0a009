// Reductions and scans. One stage gives each part of a line its total. In the next, each part
// combines the totals before it by itself.
#include <bit>

#include "kernels/primitives/primitive.hpp"

namespace tw::kernels {
namespace {

/// Some lines, and where their segments start if they have any.
struct Segments {
  Value values;
  std::optional<Value> heads;
};

/// The combination of all that a group has passed, since the last head.
class Carry {
 public:
  Carry(KernelWriter& w, const Monoid& monoid, const OwnPart& part, DataType type)
      : w_{w},
        monoid_{monoid},
        identity_{w.constant(type, monoid.identity)},
        total_{w.declare_tile("total", {type, part.shape(1)}, identity_)} {}

  [[nodiscard]] Value total() const { return total_.value(); }
  [[nodiscard]] const Value& identity() const { return identity_; }

  void pass(const Segments& next) {
    if (!next.heads) {
      total_ = monoid_.combine(total(), reduce(next.values, -1, monoid_.combine));
      return;
    }
    const Value places = places_in(next.values);
    const Value last_head = reduce_max(select(*next.heads, places, -1), -1);
    const Value rest =
        reduce(select(places < last_head, identity_, next.values), -1, monoid_.combine);
    total_ = monoid_.combine(select(last_head < 0, total_, identity_), rest);
  }

  /// Gives the inclusive scan of `next`, and passes it. Only a lone work-item `takes_last` cheaply.
  [[nodiscard]] Value scan_and_pass(const Segments& next, bool takes_last) {
    const Shape shape = next.values.shape();
    const Value before = broadcast(total(), shape);
    const Value scanned = next.heads
                              ? scan_segments(next, before)
                              : monoid_.combine(before, scan(next.values, -1, monoid_.combine));
    if (takes_last || next.heads) {
      Shape last(shape.size());
      last.back() = shape.back() - 1;
      total_ = scanned.view(last, total_.shape());
    } else {
      pass(next);
    }
    return scanned;
  }

 private:
  [[nodiscard]] Value places_in(const Value& lines) const {
    return cast(w_.iota(lines.shape(), -1), i32);
  }

  /// After the step for a distance, each element has absorbed twice that many of its segment.
  [[nodiscard]] Value scan_segments(const Segments& next, const Value& before) const {
    const Shape shape = next.values.shape();
    const Value places = places_in(next.values);
    const Value head = scan_max(select(*next.heads, places, -1), -1);
    auto partial = w_.declare_tile("partial", {next.values.type(), shape}, next.values);
    w_.for_range(0, std::countr_zero<std::uint64_t>(shape.back()), 1, [&](const Value& round) {
      const Value distance = 1 << cast(round, i32);
      const Value own = partial.value();
      partial = select(places - distance < max(head, 0), own,
                       monoid_.combine(shift(own, -1, distance, identity_), own));
    });
    return select(head < 0, monoid_.combine(before, partial.value()), partial);
  }

  KernelWriter& w_;
  const Monoid& monoid_;
  Value identity_;
  Tile total_;
};

/// A tensor of values, and one of heads if there are segments.
struct SegmentTensors {
  SegmentTensors(KernelWriter& w, const std::string& name, const TensorInfo& info, bool has_heads)
      : values{w.declare_tensor_argument(name, info)} {
    if (has_heads) heads.emplace(w.declare_tensor_argument(name + "_heads", {boolean, info.shape}));
  }

  [[nodiscard]] Segments load(const OwnPart& part, const Value& start,
                              const Value& identity) const {
    const Value own = part.load(values, start, Sampler{}.fill(identity));
    return {own, heads ? std::optional{part.load(*heads, start)} : std::nullopt};
  }

  TensorOperand values;
  std::optional<TensorOperand> heads;
};

Kernel write_totals(const TensorInfo& info, const Monoid& monoid, bool is_segmented,
                    const Partition& partition) {
  KernelWriter w{"totals"};
  const SegmentTensors src{w, "src", info, is_segmented};
  const SegmentTensors totals{w, "totals", info, is_segmented};
  const OwnPart part{w, partition, src.values, totals.values};
  Carry carry{w, monoid, part, info.type};
  auto has_head = w.declare_tile("has_head", {i32, part.shape(1)}, 0);
  part.for_each_step([&](const Value& start) {
    const Segments next = src.load(part, start, carry.identity());
    carry.pass(next);
    if (next.heads) has_head |= reduce_max(cast(*next.heads, i32), -1);
  });
  w.store(totals.values, carry.total(), part.at(part.number()));
  if (totals.heads) w.store(*totals.heads, has_head != 0, part.at(part.number()));
  return w.emit_kernel();
}

Kernel write_scan(const Target& target, const TensorInfo& info, const Monoid& monoid,
                  ScanOptions options, const Partition& partition, bool is_in_place) {
  KernelWriter w{"scan"};
  const SegmentTensors src{w, "src", info, options.segmented};
  const SegmentTensors totals{w, "totals", info, options.segmented};
  const auto dst = w.declare_tensor_argument("dst", info);
  // A step is loaded before it is stored, which the compiler cannot tell from the bounds of a part.
  if (is_in_place) w.allow_overlap(src.values, dst);
  const OwnPart part{w, partition, src.values, totals.values};
  Carry carry{w, monoid, part, info.type};
  if (partition.parts > 1) {
    const Sampler earlier = Sampler{}.mask(part.places(partition.most_parts) < part.number());
    const auto load = [&](const TensorOperand& tensor, const Operand& fill) {
      return w.load(tensor, part.at(0), part.shape(partition.most_parts), earlier.fill(fill));
    };
    const Value values = load(totals.values, carry.identity());
    carry.pass({values, totals.heads ? std::optional{load(*totals.heads, false)} : std::nullopt});
  }
  part.for_each_step([&](const Value& start) {
    const Segments next = src.load(part, start, carry.identity());
    const Value before = carry.total();
    const Value inclusive = carry.scan_and_pass(next, is_cpu(target));
    const auto exclusive = [&] {
      const Value shifted = shift(inclusive, -1, 1, before);
      return next.heads ? select(*next.heads, carry.identity(), shifted) : shifted;
    };
    w.store(dst, options.exclusive ? exclusive() : inclusive, part.at(start));
  });
  return w.emit_kernel();
}

/// `tensors` are those of `write_totals`.
void add_totals(const Primitive& launch, const Monoid& monoid, const Partition& partition,
                std::vector<Argument> tensors) {
  const TensorInfo info = like(std::get<Tensor>(tensors[0].value()));
  const bool is_segmented = tensors.size() > 2;
  tensors.emplace_back(partition.share);
  launch.add(
      "totals" + partition.key(),
      [&] { return write_totals(info, monoid, is_segmented, partition); }, tensors);
}

void add_reduction(const Primitive& launch, const Monoid& monoid, const Tensor& src,
                   const Tensor& dst) {
  const Partition partition{launch.target, src.shape(),
                            is_cpu(launch.target) ? 4096 : elements_at_a_time(launch.target), true};
  if (partition.parts == 1) {
    add_totals(launch, monoid, partition, {src, dst});
    return;
  }
  const Tensor totals = launch.temporary(src.type(), src, partition.parts);
  add_totals(launch, monoid, partition, {src, totals});
  add_reduction(launch, monoid, totals, dst);
}

void add_scan(const Primitive& launch, const Monoid& monoid, ScanOptions options) {
  const Tensor src = launch.lines(0);
  const Tensor dst = launch.lines(1, src.type(), src.shape().back());
  const Partition partition{launch.target, src.shape(), elements_at_a_time(launch.target), true};
  std::vector<Argument> arguments{src};
  if (options.segmented) arguments.emplace_back(launch.lines(2, boolean, src.shape().back()));
  arguments.emplace_back(launch.temporary(src.type(), src, partition.parts));
  if (options.segmented) arguments.emplace_back(launch.temporary(boolean, src, partition.parts));
  if (partition.parts > 1) add_totals(launch, monoid, partition, arguments);
  arguments.insert(arguments.end(), {dst, partition.share});
  const bool is_in_place = src.is_same_view(dst);
  launch.add(
      (is_in_place ? "scan_in_place" : "scan") + partition.key(),
      [&] { return write_scan(launch.target, like(src), monoid, options, partition, is_in_place); },
      arguments);
}

}  // namespace

Launcher reduce_lines(const Device& device, Monoid monoid, SourceLocation location) {
  check(monoid.combine != nullptr, location, "reduce_lines needs a function that combines");
  const auto add_stages = [monoid = std::move(monoid)](const Primitive& launch) {
    const Tensor src = launch.lines(0);
    add_reduction(launch, monoid, src, launch.lines(1, src.type(), 1));
  };
  return make_primitive(device, "reduce_lines", 2, add_stages, location);
}

Launcher scan_lines(const Device& device, Monoid monoid, ScanOptions options,
                    SourceLocation location) {
  check(monoid.combine != nullptr, location, "scan_lines needs a function that combines");
  const auto add_stages = [monoid = std::move(monoid), options](const Primitive& launch) {
    add_scan(launch, monoid, options);
  };
  return make_primitive(device, "scan_lines", options.segmented ? 3 : 2, add_stages, location);
}

}  // namespace tw::kernels
