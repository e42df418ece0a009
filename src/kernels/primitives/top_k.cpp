// A radix select finds the rank of the last element that is wanted, one byte at a time. What is no
// later is then collected, and only that is sorted.
#include <memory>

#include "kernels/primitives/sort.hpp"

namespace tw::kernels {
namespace {

/// What all the kernels take, and what they know from the counts so far.
class Selection {
 public:
  Selection(KernelWriter& writer, const TensorInfo& info, const Ordering& ordering, DataType ranks,
            const Partition& partition)
      : w{writer},
        src{w.declare_tensor_argument("src", info)},
        counts{w.declare_tensor_argument("counts", {i32, info.shape})},
        before{w.declare_tensor_argument("before", {i32, info.shape})},
        ties{w.declare_tensor_argument("ties", {i32, info.shape})},
        known{w.declare_scalar_argument("known", i32)},
        k{w.declare_scalar_argument("k", i32)},
        part{w, partition, src, before},
        prefix{w.declare_tile("prefix", {ranks}, 0)},
        left{w.declare_tile("left", {i32}, k)},
        ordering_{ordering} {
    w.for_range(0, min(known, 8), 1, [&](const Value& byte) {
      const Value of_digit = w.load(counts, part.at(byte * radix), part.shape(radix));
      const Value is_passed = scan_sum(of_digit, -1) < left;
      prefix |= cast(only(reduce_sum(cast(is_passed, i32), -1)), ranks) << shift_of(byte);
      left -= only(reduce_sum(select(is_passed, of_digit, 0), -1));
    });
  }

  /// Bytes count from the top.
  [[nodiscard]] Value shift_of(const Value& byte) const {
    return cast(bit_width_of(prefix.type()) - digit_bits - cast(byte, i32) * digit_bits,
                prefix.type());
  }

  [[nodiscard]] Value ranks(const Value& start) const {
    return ordering_.ranks(part.load(src, start));
  }

  /// Most steps have nothing of interest.
  void if_any(const Value& condition, const Body& body) const {
    w.if_then(reduce_max(cast(condition, i32), -1) > 0, body);
  }

  KernelWriter& w;
  TensorOperand src;
  TensorOperand counts;
  TensorOperand before;  ///< For each part, its elements that precede the last one wanted.
  TensorOperand ties;    ///< And those that equal it.
  Value known;           ///< The bytes that have their counts.
  Value k;
  OwnPart part;
  Tile prefix;  ///< Those bytes of the last rank that is wanted.
  Tile left;    ///< How many elements that start so are wanted.

 private:
  const Ordering& ordering_;
};

void count_next_byte(const Selection& s) {
  KernelWriter& w = s.w;
  const auto own = w.declare_local_tile("own", {i32, {radix}});
  w.store(own, broadcast(w.constant(i32, 0), {radix}), {0});
  s.part.for_each_step([&](const Value& start) {
    const Value rest = (s.ranks(start) ^ s.prefix) >> s.shift_of(s.known);
    const Value matches = s.part.is_inside(start) & (rest <= radix - 1);
    s.if_any(matches, [&] {
      w.atomic(Atomic::add, own, 1, {cast(rest, u8)},
               Sampler{}.border(Border::unchecked).mask(matches));
    });
  });
  const Value found = w.load(own, {0}, s.part.shape(radix));
  w.atomic(Atomic::add, s.counts, found, s.part.at(s.known * radix), Sampler{}.mask(found > 0));
}

void count_candidates(const Selection& s, int step) {
  auto before = s.w.declare_tile("before", {i32, s.part.shape(step)}, 0);
  auto ties = s.w.declare_tile("ties", {i32, s.part.shape(step)}, 0);
  s.part.for_each_step([&](const Value& start) {
    const Value ranks = s.ranks(start);
    before += cast(s.part.is_inside(start) & (ranks < s.prefix), i32);
    ties += cast(s.part.is_inside(start) & (ranks == s.prefix), i32);
  });
  s.w.store(s.before, reduce_sum(before, -1), s.part.at(s.part.number()));
  s.w.store(s.ties, reduce_sum(ties, -1), s.part.at(s.part.number()));
}

void collect(const Selection& s, const TensorOperand& values, const TensorOperand& indices) {
  KernelWriter& w = s.w;
  auto before = w.declare_tile("before", {i32}, only(s.part.sum_before(s.before)));
  auto ties = w.declare_tile("ties", {i32}, only(s.part.sum_before(s.ties)));
  s.part.for_each_step([&](const Value& start) {
    const Value ranks = s.ranks(start);
    const Value may_stay = s.part.is_inside(start) & (ranks <= s.prefix);
    s.if_any(may_stay, [&] {
      // A step is short enough for both counts to share a word.
      const Value is_tie = ranks == s.prefix;
      const Value own = select(may_stay, select(is_tie, 1 << 16, 1), 0);
      const Value so_far = scan_sum(own, -1);
      const Value tie = ties + (so_far >> 16);
      Coords at = s.part.at(before + (so_far & 0xffff) + min(tie, s.left) - 1);
      for (Operand& coordinate : std::span{at}.first(at.size() - 1))
        coordinate = broadcast(coordinate, own.shape());
      const Sampler stays = Sampler{}.mask(may_stay & ((!is_tie) | (tie <= s.left)));
      w.store(values, s.part.load(s.src, start), at, stays);
      w.store(indices, cast(start + w.iota(own.shape(), -1), i32), at, stays);
      const Value total = only(reduce_sum(own, -1));
      before += total & 0xffff;
      ties += total >> 16;
    });
  });
}

/// The best ranks so far and their places, with the worst of them on top.
class Heap {
 public:
  static constexpr int capacity = 1024;

  Heap(KernelWriter& w, DataType ranks)
      : w_{w},
        ranks_{w.declare_local_tile("ranks", {ranks, {capacity}})},
        places_{w.declare_local_tile("places", {i32, {capacity}})} {}

  struct Entry {
    Value rank;
    Value place;

    [[nodiscard]] Value follows(const Entry& other) const {
      return (rank > other.rank) | ((rank == other.rank) & (place > other.place));
    }
  };

  [[nodiscard]] Entry at(const Operand& slot) const {
    return {w_.load(ranks_, {slot}, {}, inside_), w_.load(places_, {slot}, {}, inside_)};
  }

  /// Lets `entry` sink from `slot` to where it belongs among the first `size`.
  void sink(const Entry& entry, const Operand& slot, const Value& size) const {
    auto hole = w_.declare_tile("hole", {i32}, slot);
    w_.for_range(0, std::bit_width(unsigned{capacity}), 1, [&](const Value& /*level*/) {
      const Value left = 2 * hole + 1;
      w_.if_then(left >= size, [&] { w_.break_loop(); });
      const Value right = min(left + 1, size - 1);
      const Value later = select(at(right).follows(at(left)), right, left);
      const Entry child = at(later);
      w_.if_then(!child.follows(entry), [&] { w_.break_loop(); });
      put(child, hole);
      hole = later;
    });
    put(entry, hole);
  }

 private:
  void put(const Entry& entry, const Operand& slot) const {
    w_.store(ranks_, entry.rank, {slot}, inside_);
    w_.store(places_, entry.place, {slot}, inside_);
  }

  KernelWriter& w_;
  TensorOperand ranks_;
  TensorOperand places_;
  Sampler inside_ = Sampler{}.border(Border::unchecked);
};

/// A CPU that wants few of many reads a line once: most steps have nothing that beats the top of
/// its heap.
Kernel write_top_k_by_heap(const TensorInfo& info, const Ordering& ordering, DataType rank_type) {
  constexpr int step = 64;
  KernelWriter w{"top_k"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto values = w.declare_tensor_argument("values", info);
  const auto indices = w.declare_tensor_argument("indices", {i32, info.shape});
  const Coords line =
      w.cover(indices, innermost_tile(src.rank(), {1, Heap::capacity}), Scope::group);
  const auto at = [&](const Operand& place) {
    Coords all = line;
    all.back() = place;
    return all;
  };
  const auto entry_at = [&](const Value& place) {
    return Heap::Entry{ordering.ranks(w.load(src, at(place))), place};
  };
  const Value k = cast(indices.dim(-1), i32);
  const auto count_down = [&](const std::function<void(const Value&)>& body) {
    w.for_range(0, indices.dim(-1), 1, [&](const Value& done) { body(k - 1 - cast(done, i32)); });
  };
  const Heap heap{w, rank_type};
  count_down([&](const Value& slot) { heap.sink(entry_at(slot), slot, k); });
  w.for_range(indices.dim(-1), src.dim(-1), step, [&](const Value& start) {
    const Value ranks = ordering.ranks(w.load(src, at(start), {step}));
    const Value places = cast(w.iota({step}, 0), i32);
    const Value count = cast(min(src.dim(-1) - start, step), i32);
    auto seen = w.declare_tile("seen", {i32}, -1);
    const auto next_better = [&] {
      seen = only(reduce_min(select((ranks < heap.at(0).rank) & (places > seen), places, step), 0));
      return seen < count;
    };
    w.while_loop(next_better, [&] { heap.sink(entry_at(cast(start, i32) + seen), 0, k); });
  });
  count_down([&](const Value& slot) {
    const Value place = heap.at(0).place;
    w.store(indices, place, at(slot));
    w.store(values, w.load(src, at(place)), at(slot));
    heap.sink(heap.at(slot), 0, slot);
  });
  return w.emit_kernel();
}

void add_top_k(const Primitive& launch, const Sorter& sorter) {
  const Tensor src = launch.lines(0);
  const Tensor values = launch.lines(1, src.type(), dynamic);
  const std::int64_t k = values.shape().back();
  const std::int64_t length = src.shape().back();
  const Tensor indices = launch.lines(2, i32, k);
  launch.require(k <= length, "it cannot take {} of {} elements", k, length);
  launch.require(length <= std::numeric_limits<std::int32_t>::max(),
                 "a line of {} is too long to count in i32", length);
  if (k == 0) return;
  if (Sorter::is_short(launch.target, src)) {
    sorter.add(launch, {src, values, {}, indices});
    return;
  }

  const DataType ranks = sorter.rank_type(launch, src.type());
  const bool is_apart = !src.shares_memory_with(values) && !src.shares_memory_with(indices);
  if (is_cpu(launch.target) && k <= std::min<std::int64_t>(Heap::capacity, length / 64) &&
      is_apart) {
    launch.add("heap", [&] { return write_top_k_by_heap(like(src), sorter.ordering, ranks); },
               {src, values, indices});
    return;
  }
  const Partition partition{launch.target, src.shape(),
                            is_cpu(launch.target) ? 256 : elements_at_a_time(launch.target), false};
  const auto bytes = static_cast<int>(size_of(ranks));
  const Tensor counts = launch.temporary(i32, src, std::int64_t{bytes} * radix);
  const Tensor before = launch.temporary(i32, src, partition.parts);
  const Tensor ties = launch.temporary(i32, src, partition.parts);
  const auto add = [&](const std::string& name, int known,
                       const std::function<void(const Selection&)>& body,
                       std::vector<Argument> arguments = {}) {
    const auto write = [&] {
      KernelWriter w{name};
      body(Selection{w, like(src), sorter.ordering, ranks, partition});
      return w.emit_kernel();
    };
    arguments.insert(arguments.begin(), {src, counts, before, ties, known, k, partition.share});
    launch.add(name + partition.key(), write, arguments);
  };
  launch.clear(counts);
  for (int known = 0; known < bytes; ++known) add("count_next_byte", known, count_next_byte);
  add("count_candidates", bytes, [&](const Selection& s) { count_candidates(s, partition.step); });
  const Sorting found{launch.temporary(src.type(), src, k), values, launch.temporary(i32, src, k),
                      indices};
  const auto write_collect = [&](const Selection& s) {
    const auto kept = s.w.declare_tensor_argument("values", like(values));
    collect(s, kept, s.w.declare_tensor_argument("indices", like(indices)));
  };
  add("collect", bytes, write_collect, {found.keys, *found.values});
  sorter.add(launch, found);
}

}  // namespace

Launcher top_k_of_lines(const Device& device, Order order, ElementFunction key_of,
                        SourceLocation location) {
  const auto sorter =
      std::make_shared<Sorter>(device, Ordering{order, std::move(key_of)}, location);
  return make_primitive(
      device, "top_k_of_lines", 3,
      [sorter](const Primitive& launch) { add_top_k(launch, *sorter); }, location);
}

}  // namespace tw::kernels
