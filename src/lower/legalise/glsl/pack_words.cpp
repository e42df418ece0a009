#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "ir/term.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/legalise/glsl/tables.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

constexpr int word_bytes = 4;

Term to_word(const Term& value, DataType type) {
  if (type == boolean) return value.choose(1U, 0U);
  return value.as(unsigned_of_size(size_of(type))).to(u32);
}

/// From the low bits.
Term from_word(const Term& word, DataType type) {
  if (type == boolean) return (word & 0xff) != 0;
  return word.to(unsigned_of_size(size_of(type))).as(type);
}

bool is_local_array(const Op& op) {
  return op.code == Opcode::array && op.get<Placement>().space == Space::local;
}

/// A table's values, from the low bits of each word up.
std::vector<Scalar> in_words(const std::vector<Scalar>& values, int per_word) {
  std::vector<Scalar> words(ceil_div(std::ssize(values), per_word), Scalar{0U});
  const int bits = 32 / per_word;
  for (int position = 0; position < std::ssize(values); ++position) {
    Scalar& word = words[position / per_word];
    const std::uint64_t field = values[position].bits() & (~0U >> (32 - bits));
    word = Scalar::from_bits(u32, word.bits() | field << (position % per_word * bits));
  }
  return words;
}

/// The memories that become words, and how many elements each of their words holds.
std::map<Id, int> choose_packing(const Function& function, const Target& target) {
  std::map<Id, int> per_word;
  std::set<Id> stored_in_parts;
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (!op.has<Flat>() && op.code != Opcode::raw) return;
    for (const Id operand : op.operands) {
      const Op& memory = function[operand];
      const bool is_tensor = memory.code == Opcode::argument && !memory.type.is_scalar();
      if (!is_tensor && !is_local_array(memory) && !is_large_table(memory)) continue;
      const auto bytes = static_cast<int>(size_of(memory.type.element));
      if (bytes < word_bytes || (op.code == Opcode::atomic_flat && is_float(op.type.element)))
        per_word[operand] = word_bytes / bytes;
      if (!is_tensor && op.code == Opcode::store_flat &&
          (!op.get<Flat>().aligned || moved_width(function, op) * bytes < word_bytes)) {
        stored_in_parts.insert(operand);
      }
    }
  });

  // While local memory lasts, a word for each element spares such stores their atomics.
  std::int64_t room = target.local_memory_bytes - local_bytes(function);
  for (const Id array : stored_in_parts) {
    const Type& type = function.type(array);
    const std::int64_t growth =
        element_count(type.shape) * (word_bytes - bytes_of(function, type.element));
    if (!per_word.contains(array) || growth > room) continue;
    room -= growth;
    per_word[array] = 1;
  }
  return per_word;
}

class WordPacker : public Rewriter {
 public:
  WordPacker(const Function& from, const Target& target)
      : Rewriter{from}, per_word_{choose_packing(from, target)} {}

 private:
  /// Memory that has become words.
  struct Words {
    Id memory;
    DataType element;
    int per_word;
  };

  Id rewrite(Id id, Op op) override {
    if (per_word_.contains(id)) return declare(id, std::move(op));
    if (!op.has<Flat>() || !per_word_.contains(source[id].operands[0]))
      return keep(id, std::move(op));

    const Id original = source[id].operands[0];
    const Words words{op.operands[0], source.type(original).element, per_word_.at(original)};
    if (words.per_word == 1) return access_words(words.element, std::move(op));
    if (op.code == Opcode::atomic_flat) return compare_exchange(words, op);
    if (!op.get<Flat>().aligned) {
      return access_by_components(
          *this, op, [&](Id offset) { return load(words, offset, 1); },
          [&](Id offset, Id value) { store(words, offset, value); });
    }
    if (op.code == Opcode::load_flat)
      return named(load(words, op.operands[1], element_count(op.type.shape)), op.name);
    store(words, op.operands[1], op.operands[2]);
    return no_id;
  }

  Id declare(Id id, Op op) {
    op.type.element = u32;
    if (op.code == Opcode::array) {
      op.type.shape = {ceil_div(element_count(op.type.shape), per_word_.at(id))};
      const auto& placement = op.get<Placement>();
      op.attribute = Placement{placement.space, in_words(placement.values, per_word_.at(id))};
    }
    return keep(id, std::move(op));
  }

  Id access_words(DataType type, Op op) {
    for (std::size_t position = 2; position < op.operands.size(); ++position)
      op.operands[position] = to_word(Term::of(op.operands[position]), type).emit(*this);
    const bool stores = op.code == Opcode::store_flat;
    const Id access = add(std::move(op));
    return stores ? no_id : from_word(Term::of(access), type).emit(*this);
  }

  Id word_offset(const Words& words, Id offset) {
    return (Term::of(offset) >> std::countr_zero<unsigned>(words.per_word)).emit(*this);
  }

  /// Where in its word an aligned vector starts, in bits.
  static Term first_bit(const Words& words, Id offset) {
    return (Term::of(offset).to(u32) & (words.per_word - 1)) * bit_width_of(words.element);
  }

  /// Of a half. It tries again while only the rest of the word differs.
  Id compare_exchange(const Words& words, const Op& op) {
    const Id at = word_offset(words, op.operands[1]);
    const Term shift = first_bit(words, op.operands[1]);
    const Term expected = to_word(Term::of(op.operands[3]), words.element) << shift;
    const Id seen = declare_variable(*this, "seen", expected.emit(*this));
    const Term change = expected ^ to_word(Term::of(op.operands[2]), words.element) << shift;
    add_region(Opcode::loop, {}, [&] {
      const Id guess = read(seen);
      const Id found =
          add(Opcode::atomic_flat,
              {words.memory, at, (Term::of(guess) ^ change).emit(*this), guess}, op.attribute);
      write(seen, found);
      const Term differs = ((Term::of(found) ^ expected) >> shift & 0xffff) != 0;
      if_then(((Term::of(found) == Term::of(guess)) | differs).emit(*this),
              [&] { add(Opcode::break_loop); });
    });
    return from_word(Term::of(read(seen)) >> shift, words.element).emit(*this);
  }

  Id load(const Words& words, Id offset, std::int64_t width) {
    Id loaded =
        load_flat(*this, words.memory, word_offset(words, offset), ceil_div(width, words.per_word));
    if (width < words.per_word) loaded = (Term::of(loaded) >> first_bit(words, offset)).emit(*this);
    const Id components = build_vector(*this, width, [&](int component) {
      const Term word = Term::of(component_of(*this, loaded, component / words.per_word));
      return (word >> component % words.per_word * bit_width_of(words.element)).emit(*this);
    });
    return from_word(Term::of(components), words.element).emit(*this);
  }

  void store(const Words& words, Id offset, Id value) {
    const auto width = static_cast<int>(element_count(type(value).shape));
    const auto count = static_cast<int>(ceil_div(width, words.per_word));
    const int bits = bit_width_of(words.element);
    const Id components = to_word(Term::of(value), words.element).emit(*this);
    const Id packed = build_vector(*this, count, [&](int number) {
      Term word = 0U;
      for (int part = 0; part < width / count; ++part)
        word = word | (Term::of(component_of(*this, components, number * words.per_word + part))
                       << part * bits);
      return word.emit(*this);
    });
    const Id at = word_offset(words, offset);
    if (width >= words.per_word) {
      store_flat(*this, words.memory, at, packed, count);
      return;
    }
    // The rest of the word may be another work-item's. Only bits that differ change, so that
    // work-items can also store one value to one place.
    const Term shift = first_bit(words, offset);
    const Term ones = Term::of(packed) << shift;
    const Term kept = ones | ~(((1U << width * bits) - 1) << shift);
    add(Opcode::atomic_flat, {words.memory, at, kept.emit(*this)}, Flat{.atomic = Atomic::bit_and});
    add(Opcode::atomic_flat, {words.memory, at, ones.emit(*this)}, Flat{.atomic = Atomic::bit_or});
  }

  std::map<Id, int> per_word_;
};

}  // namespace

Function pack_words(const Function& function, const Target& target) {
  return WordPacker{function, target}.run();
}

}  // namespace tw::passes
