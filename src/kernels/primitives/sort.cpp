// Short lines are sorted as tiles. Long ones go through one stable pass for each byte of their
// ranks: count each part's digits, scan the counts, and move each element to its place.
#include "kernels/primitives/sort.hpp"

#include <memory>

namespace tw::kernels {
namespace {

std::vector<Argument> arguments_of(const Sorting& tensors) {
  std::vector<Argument> arguments{tensors.keys, tensors.sorted_keys};
  if (tensors.values) arguments.emplace_back(*tensors.values);
  if (tensors.sorted_values) arguments.emplace_back(*tensors.sorted_values);
  return arguments;
}

/// The tensors of a sort, in a kernel.
struct SortOperands {
  SortOperands(KernelWriter& writer, const Sorting& tensors)
      : w{writer},
        keys{w.declare_tensor_argument("keys", like(tensors.keys))},
        sorted_keys{w.declare_tensor_argument("sorted_keys", like(tensors.keys))} {
    if (tensors.values) values.emplace(w.declare_tensor_argument("values", like(*tensors.values)));
    if (tensors.sorted_values)
      sorted_values.emplace(
          w.declare_tensor_argument("sorted_values", like(*tensors.sorted_values)));
  }

  KernelWriter& w;
  TensorOperand keys;
  TensorOperand sorted_keys;
  std::optional<TensorOperand> values;
  std::optional<TensorOperand> sorted_values;
};

Kernel write_short_sort(const Sorting& tensors, const Ordering& ordering, Blocks blocks) {
  KernelWriter w{"sort"};
  const SortOperands operands{w, tensors};
  const Shape tile = innermost_tile(operands.keys.rank(), {blocks.m, blocks.n});
  const Coords at = w.cover(operands.keys, tile, Scope::group);
  const Value keys = w.load(operands.keys, at, tile);
  const Value ranks = ordering.ranks(keys);
  const Value padded =
      select(w.iota(tile, -1) < operands.keys.dim(-1), ranks, ~w.constant(ranks.type(), 0));
  const Value places = top_k(padded, -1, blocks.k, Order::ascending).indices;
  if (operands.sorted_values)
    w.store(*operands.sorted_values,
            operands.values ? gather_along(w.load(*operands.values, at, tile), -1, places)
                            : cast(places, i32),
            at);
  w.store(operands.sorted_keys, gather_along(keys, -1, places), at);
  return w.emit_kernel();
}

Value digits_of(const Ordering& ordering, const Value& keys, const Value& shift) {
  const Value ranks = ordering.ranks(keys);
  return cast(ranks >> cast(shift, ranks.type()), u8);
}

/// The counts of a line lie digit by digit, and within a digit part by part.
Coords counts_at(KernelWriter& w, const OwnPart& part, const TensorOperand& parts) {
  Coords at =
      part.at(cast(w.iota({radix}, 0), i32) * cast(parts.dim(-1), i32) + cast(part.number(), i32));
  for (Operand& coordinate : std::span{at}.first(at.size() - 1))
    coordinate = broadcast(coordinate, {radix});
  return at;
}

Kernel write_digit_counts(const TensorInfo& info, const Ordering& ordering,
                          const Partition& partition) {
  KernelWriter w{"count_digits"};
  const auto keys = w.declare_tensor_argument("keys", info);
  const auto counts = w.declare_tensor_argument("counts", {i32, info.shape});
  const auto parts = w.declare_tensor_argument("parts", {u8, info.shape});
  const Value shift = w.declare_scalar_argument("shift", i32);
  const OwnPart part{w, partition, keys, parts};
  const auto own = w.declare_local_tile("own", {i32, {radix}});
  w.store(own, broadcast(w.constant(i32, 0), {radix}), {0});
  part.for_each_step([&](const Value& start) {
    const Value digits = digits_of(ordering, part.load(keys, start), shift);
    w.atomic(Atomic::add, own, 1, {digits},
             Sampler{}.border(Border::unchecked).mask(part.is_inside(start)));
  });
  w.store(counts, w.load(own, {0}, {radix}), counts_at(w, part, parts));
  return w.emit_kernel();
}

/// Puts one step of a GPU's group in order, in local memory, so that neighbours go to neighbouring
/// places.
class StepSorter {
 public:
  StepSorter(KernelWriter& w, const Target& target, int step)
      : w_{w},
        items_{std::min(
            {step / 8, 256, static_cast<int>(std::bit_floor<unsigned>(target.max_group_size))})},
        run_{step / items_},
        words_{w.declare_local_tile("words", {u32, {step + step / banks}})},
        counters_{w.declare_local_tile("counters", {u32, {std::int64_t{8} * items_}})} {
    w.set_group_size({items_});
  }

  void sort(const Value& digits) const {
    const Value places = w_.iota(digits.shape(), 0);
    w_.store(words_, cast(digits, u32) << 16 | cast(places, u32), {padded(places)}, inside_);
    w_.barrier();
    w_.for_range(16, 16 + digit_bits, 4, [&](const Value& bit) { sort_by_nibble(cast(bit, u32)); });
  }

  /// The body gets each of a work-item's places in the sorted step, the digit there, and where that
  /// was.
  void for_each_place(
      const std::function<void(const Value&, const Value&, const Value&)>& body) const {
    w_.for_range(0, run_, 1, [&](const Value& turn) {
      const Value place = turn * items_ + w_.local_id(0);
      const Value word = w_.load(words_, {padded(place)}, {}, own_);
      body(place, cast(word >> 16 & (radix - 1), index), cast(word & 0xffff, index));
    });
    w_.barrier();
  }

 private:
  static constexpr int banks = 32;

  /// The gaps keep work-items that take runs on different banks.
  [[nodiscard]] static Value padded(const Value& place) { return place + place / banks; }

  /// Each work-item counts the nibbles of its run in a column of its own, two counts to a word. A
  /// scan of all columns gives the places.
  void sort_by_nibble(const Value& bit) const {
    const Value item = w_.local_id(0);
    const auto counter_of = [&](const Value& word) {
      return cast(word >> bit & 7, index) * items_ + item;
    };
    const auto half_of = [&](const Value& word) { return word >> (bit - 1) & 16; };
    for (int row = 0; row < 8; ++row)
      w_.store(counters_, w_.constant(u32, 0), {row * items_ + item}, own_);
    std::vector<std::pair<Value, Value>> taken;
    for (int at = run_ - 1; at >= 0; --at) {
      const Value word = w_.load(words_, {padded(item * run_) + at + at / banks}, {}, own_);
      const Value later = w_.load(counters_, {counter_of(word)}, {}, own_);
      w_.store(counters_, later + (1 << half_of(word)), {counter_of(word)}, own_);
      taken.emplace_back(word, later);
    }
    w_.barrier();
    w_.store(counters_, scan_sum(w_.load(counters_, {0}, {std::int64_t{8} * items_}, inside_), 0),
             {0}, inside_);
    w_.barrier();
    const Value lows = w_.load(counters_, {8 * items_ - 1}, {}, own_) << 16;
    for (const auto& [word, later] : taken) {
      const Value ends = w_.load(counters_, {counter_of(word)}, {}, own_) + lows - later;
      w_.store(words_, word, {padded(cast(((ends >> half_of(word)) - 1) & 0xffff, index))}, own_);
    }
    w_.barrier();
  }

  KernelWriter& w_;
  int items_;
  int run_;
  TensorOperand words_;
  TensorOperand counters_;
  Sampler inside_ = Sampler{}.border(Border::unchecked);
  Sampler own_ = inside_.scope(Scope::item);
};

Kernel write_scatter(const Target& target, const Sorting& tensors, const Ordering& ordering,
                     const Partition& partition) {
  KernelWriter w{"scatter_by_digit"};
  const SortOperands operands{w, tensors};
  const auto starts = w.declare_tensor_argument("starts", any_sizes(i32, operands.keys.rank()));
  const auto parts = w.declare_tensor_argument("parts", any_sizes(u8, operands.keys.rank()));
  const Value shift = w.declare_scalar_argument("shift", i32);
  const OwnPart part{w, partition, operands.keys, parts};
  const Sampler inside = Sampler{}.border(Border::unchecked);
  const Value first_places = w.load(starts, counts_at(w, part, parts));
  if (is_cpu(target)) {
    const auto cursors = w.declare_local_tile("cursors", {i32, {radix}});
    w.store(cursors, first_places, {0});
    w.for_range(part.first(), part.end(), 1, [&](const Value& from) {
      const Value key = w.load(operands.keys, part.at(from), {}, inside);
      const Value digit = digits_of(ordering, key, shift);
      const Value to = w.load(cursors, {digit}, {}, inside);
      w.store(cursors, to + 1, {digit}, inside);
      if (operands.sorted_values)
        w.store(
            *operands.sorted_values,
            operands.values ? w.load(*operands.values, part.at(from), {}, inside) : cast(from, i32),
            part.at(to), inside);
      w.store(operands.sorted_keys, key, part.at(to), inside);
    });
    return w.emit_kernel();
  }
  const Shape row{partition.step};
  const StepSorter sorter{w, target, partition.step};
  auto cursors = w.declare_tile("cursors", {i32, {radix}}, first_places);
  const auto moves = w.declare_local_tile("moves", {i32, {radix}});
  const auto stage = [&](const TensorOperand& tensor, const Value& start) {
    auto staged = w.declare_local_tile("staged", {tensor.type(), row});
    w.store(staged, reshape(part.load(tensor, start), row), {0}, inside);
    return staged;
  };
  part.for_each_step([&](const Value& start) {
    const TensorOperand keys = stage(operands.keys, start);
    const auto values =
        operands.values ? std::optional{stage(*operands.values, start)} : std::nullopt;
    const Value left = min(part.end() - start, partition.step);
    const Value digits =
        select(w.iota(row, 0) < left, digits_of(ordering, w.load(keys, {0}, row, inside), shift),
               radix - 1);
    const Value counts = histogram(digits, radix);
    cursors += counts;
    w.store(moves, cursors - scan_sum(counts, 0), {0}, inside);
    sorter.sort(digits);
    const Sampler own = inside.scope(Scope::item);
    sorter.for_each_place([&](const Value& place, const Value& digit, const Value& from) {
      const Coords to = part.at(w.load(moves, {digit}, {}, own) + cast(place, i32));
      const Sampler exists = own.mask(place < left);
      w.store(operands.sorted_keys, w.load(keys, {from}, {}, own), to, exists);
      if (operands.sorted_values)
        w.store(*operands.sorted_values,
                values ? w.load(*values, {from}, {}, own) : cast(start + from, i32), to, exists);
    });
  });
  return w.emit_kernel();
}

Sorting tensors_of(const Primitive& launch, Payload payload) {
  const Tensor keys = launch.lines(0);
  const std::int64_t length = keys.shape().back();
  Sorting tensors{keys, launch.lines(1, keys.type(), length), {}, {}};
  if (payload == Payload::indices) tensors.sorted_values = launch.lines(2, i32, length);
  if (payload == Payload::values) {
    tensors.values = launch.lines(2, launch.stages.tensor(2).type(), length);
    tensors.sorted_values = launch.lines(3, tensors.values->type(), length);
  }
  return tensors;
}

}  // namespace

Sorter::Sorter(const Device& device, Ordering order, SourceLocation location)
    : ordering{std::move(order)},
      sum_before_{scan_lines(device, {std::plus{}, 0}, {.exclusive = true}, location)} {}

bool Sorter::is_short(const Target& target, const Tensor& keys) {
  return keys.shape().back() <= (is_cpu(target) ? 64 : elements_at_a_time(target) / 2);
}

DataType Sorter::rank_type(const Primitive& launch, DataType keys) const {
  return rank_types_.get(keys, [&] {
    DataType type = u8;
    (void)write_for(launch.stages.location(), [&] {
      KernelWriter w{"ranks"};
      type = ordering.ranks(w.declare_scalar_argument("key", keys)).type();
      return w.emit_kernel();
    });
    return type;
  });
}

void Sorter::add(const Primitive& launch, const Sorting& tensors) const {
  const Tensor& keys = tensors.keys;
  const std::int64_t length = keys.shape().back();
  launch.require(length <= std::numeric_limits<std::int32_t>::max(),
                 "a line of {} is too long to count in i32", length);
  if (is_short(launch.target, keys)) {
    // Lines of up to 32 would be sorted by a network, which is long to compile.
    const int width = length <= 8 ? 8 : block_for(length, 64, 1 << 16);
    const std::int64_t wanted = tensors.sorted_keys.shape().back();
    const Blocks blocks{rows_for(keys.shape().end()[-2], width, 512), width,
                        wanted <= 8 ? block_for(wanted, 1, 8) : width};
    const auto write = [&] { return write_short_sort(tensors, ordering, blocks); };
    launch.add(fmt::format("sort{}x{}x{}", blocks.m, blocks.n, blocks.k), write,
               arguments_of(tensors));
    return;
  }
  Sorting there = tensors;
  there.sorted_keys = launch.temporary(keys.type(), keys, length);
  if (tensors.sorted_values)
    there.sorted_values = launch.temporary(tensors.sorted_values->type(), keys, length);
  const Sorting back{there.sorted_keys, tensors.sorted_keys, there.sorted_values,
                     tensors.sorted_values};
  // The passes come in pairs, so that the inputs are read before the results are written.
  for (int shift = 0; shift < bit_width_of(rank_type(launch, keys.type()));
       shift += 2 * digit_bits) {
    add_pass(launch, there, shift);
    add_pass(launch, back, shift + digit_bits);
    there.keys = back.sorted_keys;
    there.values = back.sorted_values;
  }
}

void Sorter::add_pass(const Primitive& launch, const Sorting& tensors, int shift) const {
  const Tensor& keys = tensors.keys;
  const Partition partition{launch.target, keys.shape(), elements_at_a_time(launch.target), false};
  const Tensor parts = launch.temporary(u8, keys, partition.parts);
  const Tensor counts = launch.temporary(i32, keys, radix * partition.parts);
  launch.add("digits" + partition.key(),
             [&] { return write_digit_counts(like(keys), ordering, partition); },
             {keys, counts, parts, shift, partition.share});
  launch.stages.add(sum_before_, {counts, counts});
  std::vector<Argument> arguments = arguments_of(tensors);
  arguments.insert(arguments.end(), {counts, parts, shift, partition.share});
  launch.add(
      "scatter" + partition.key(),
      [&] { return write_scatter(launch.target, tensors, ordering, partition); }, arguments);
}

Launcher sort_lines(const Device& device, SortOptions options, SourceLocation location) {
  const auto sorter = std::make_shared<Sorter>(
      device, Ordering{options.order, std::move(options.key_of)}, location);
  const auto add_stages = [sorter, payload = options.payload](const Primitive& launch) {
    sorter->add(launch, tensors_of(launch, payload));
  };
  return make_primitive(device, "sort_lines", 2 + static_cast<int>(options.payload), add_stages,
                        location);
}

}  // namespace tw::kernels
