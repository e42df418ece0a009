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
struct Mover {
  Mover(KernelWriter& writer, const Sorting& tensors)
      : w{writer},
        keys{w.declare_tensor_argument("keys", like(tensors.keys))},
        sorted_keys{w.declare_tensor_argument("sorted_keys", like(tensors.keys))} {
    if (tensors.values) values.emplace(w.declare_tensor_argument("values", like(*tensors.values)));
    if (tensors.sorted_values)
      sorted_values.emplace(
          w.declare_tensor_argument("sorted_values", like(*tensors.sorted_values)));
  }

  /// Of a group's one line. Both places have one shape.
  void move(const OwnPart& part, const Value& from, const Value& to, const Sampler& sampler) const {
    const Value moved = w.load(keys, part.at(from), {}, sampler);
    Coords place = part.at(to);
    for (Operand& coordinate : std::span{place}.first(place.size() - 1))
      coordinate = broadcast(coordinate, to.shape());
    if (values) {
      const Value payload = w.load(*values, part.at(from), {}, sampler);
      w.store(*sorted_values, payload, place, sampler);
    } else if (sorted_values) {
      w.store(*sorted_values, cast(from, i32), place, sampler);
    }
    w.store(sorted_keys, moved, place, sampler);
  }

  KernelWriter& w;
  TensorOperand keys;
  TensorOperand sorted_keys;
  std::optional<TensorOperand> values;
  std::optional<TensorOperand> sorted_values;
};

Kernel write_short_sort(const Sorting& tensors, const Ordering& ordering, Blocks blocks) {
  KernelWriter w{"sort"};
  const Mover mover{w, tensors};
  const Shape tile = innermost_tile(mover.keys.rank(), {blocks.m, blocks.n});
  const Coords at = w.cover(mover.keys, tile, Scope::group);
  const Value keys = w.load(mover.keys, at, tile);
  const Value ranks = ordering.ranks(keys);
  const Value padded =
      select(w.iota(tile, -1) < mover.keys.dim(-1), ranks, ~w.constant(ranks.type(), 0));
  const Value places = top_k(padded, -1, blocks.k, Order::ascending).indices;
  if (mover.sorted_values)
    w.store(*mover.sorted_values,
            mover.values ? gather_along(w.load(*mover.values, at, tile), -1, places)
                         : cast(places, i32),
            at);
  w.store(mover.sorted_keys, gather_along(keys, -1, places), at);
  return w.emit_kernel();
}

Value digits_of(const Ordering& ordering, const Value& keys, const Value& shift) {
  const Value ranks = ordering.ranks(keys);
  return cast(ranks >> cast(shift, ranks.type()), u32) & (radix - 1);
}

/// The counts of a line lie digit by digit, and within a digit part by part.
Coords counts_at(KernelWriter& w, const OwnPart& part, const TensorOperand& parts) {
  Coords at = part.at(w.iota({radix}, 0) * parts.dim(-1) + part.number());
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

/// Sorts words by their third byte, two bits at a time. A scan counts two of the four cases in its
/// halves.
Value split_by_digit(KernelWriter& w, const Value& given) {
  const Sampler inside = Sampler{}.border(Border::unchecked);
  const auto words = w.declare_local_tile("words", {u32, given.shape()});
  w.store(words, given, {0}, inside);
  w.for_range(16, 16 + digit_bits, 2, [&](const Value& bit) {
    const Value own = w.load(words, {0}, given.shape(), inside);
    const Value half = (own >> cast(bit, u32) & 1) * 16;
    const Value is_low = (own >> cast(bit, u32) & 2) == 0;
    const Value low = select(is_low, 1 << half, 0);
    const Value high = select(is_low, 0, 1 << half);
    const Value lows = only(reduce_sum(low, 0));
    const Value highs = only(reduce_sum(high, 0));
    const Value among_low = scan_sum(low, 0) + (lows << 16);
    const Value among_high = scan_sum(high, 0) + ((highs << 16) + (lows * 0x10001 >> 16) * 0x10001);
    w.store(words, own, {(select(is_low, among_low, among_high) >> half & 0xffff) - 1}, inside);
  });
  return w.load(words, {0}, given.shape(), inside);
}

Kernel write_scatter(const Target& target, const Sorting& tensors, const Ordering& ordering,
                     const Partition& partition) {
  KernelWriter w{"scatter_by_digit"};
  const Mover mover{w, tensors};
  const auto starts = w.declare_tensor_argument("starts", any_sizes(i32, mover.keys.rank()));
  const auto parts = w.declare_tensor_argument("parts", any_sizes(u8, mover.keys.rank()));
  const Value shift = w.declare_scalar_argument("shift", i32);
  const OwnPart part{w, partition, mover.keys, parts};
  const Sampler inside = Sampler{}.border(Border::unchecked);
  const Value first_places = w.load(starts, counts_at(w, part, parts));
  if (is_cpu(target)) {
    const auto cursors = w.declare_local_tile("cursors", {i32, {radix}});
    w.store(cursors, first_places, {0});
    w.for_range(part.first(), part.end(), 1, [&](const Value& from) {
      const Value digit = digits_of(ordering, w.load(mover.keys, part.at(from), {}, inside), shift);
      const Value to = w.load(cursors, {digit}, {}, inside);
      w.store(cursors, to + 1, {digit}, inside);
      mover.move(part, from, to, inside);
    });
    return w.emit_kernel();
  }
  // A step is put in order first, so that neighbours go to neighbouring places.
  auto cursors = w.declare_tile("cursors", {i32, {radix}}, first_places);
  const Shape row{partition.step};
  part.for_each_step([&](const Value& start) {
    const Value digits =
        reshape(select(part.is_inside(start),
                       digits_of(ordering, part.load(mover.keys, start), shift), radix - 1),
                row);
    const Value counts = histogram(digits, radix);
    const Value places = w.iota(row, 0);
    const Value words = split_by_digit(w, digits << 16 | cast(places, u32));
    cursors += counts;
    const Value to = gather(cursors - scan_sum(counts, 0), {words >> 16}) + cast(places, i32);
    mover.move(part, start + cast(cast(words, u16), index), to,
               inside.mask(places < part.end() - start));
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
