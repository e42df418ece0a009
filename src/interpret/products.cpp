#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "interpret/machine.hpp"
#include "interpret/ptx_formats.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::interpreter {
namespace {

using target::MatrixInstruction;

const MatrixInstruction& instruction_of(const ir::Op& op) {
  return target::matrix_instructions()[op.get<ir::MatrixStep>().instruction];
}

/// The operand in the low bits of `bits`, as a tensor core sees it.
double operand_value(DataType type, std::uint64_t bits) {
  constexpr std::uint32_t tf32_bits = 0xffffe000;
  if (type == f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits) & tf32_bits);
  const Scalar value = Scalar::from_bits(type, bits);
  return is_float(type) ? as_double(value) : static_cast<double>(as_int(value));
}

/// A double holds any instruction's sum of integer products exactly.
std::uint64_t accumulated(DataType type, std::uint64_t sum, double products) {
  if (type == i32) return Scalar::from_bits(i32, sum + static_cast<std::int64_t>(products)).bits();
  const auto before = std::bit_cast<float>(static_cast<std::uint32_t>(sum));
  return std::bit_cast<std::uint32_t>(static_cast<float>(before + products));
}

/// Whether the hardware has an instruction of this form.
bool exists(const ir::MatrixStep& step, const MatrixInstruction& instruction) {
  if (instruction.family == MatrixInstruction::Family::mma_sync) {
    return step.columns == 8 && !step.lhs && !step.rhs;
  }
  const int unit = is_float(instruction.operand) || step.columns < 32 ? 8 : 16;
  if (!step.rhs || step.columns < 8 || step.columns > 256 || step.columns % unit != 0) return false;
  return is_half(instruction.operand) ||
         !(step.rhs->transposed || (step.lhs && step.lhs->transposed));
}

bool fits_descriptor(std::int64_t bytes) {
  return bytes >= 0 && bytes < (1 << 18) && bytes % ptx::chunk_bytes == 0;
}

}  // namespace

std::vector<std::span<const int>> Machine::teams(const Op& op, int size) const {
  std::vector<std::span<const int>> found;
  for (std::span<const int> rest = active_; !rest.empty(); rest = rest.subspan(size)) {
    if (std::ssize(rest) < size || rest[0] % size != 0 || rest[size - 1] != rest[0] + size - 1) {
      reject(op, fmt::format("is reached by only some of the {} work-items that perform it", size));
    }
    found.push_back(rest.first(size));
  }
  return found;
}

std::int64_t Machine::common_index(const Op& op, int operand, std::span<const int> team) const {
  const auto of = [&](int item) { return consume_index(op, op.operands[operand], item, 0); };
  const std::int64_t first = of(team.front());
  if (values_[op.operands[operand]].is_per_item() &&
      std::ranges::any_of(team, [&](int item) { return of(item) != first; })) {
    reject(op, "has an offset that differs between the work-items that perform it");
  }
  return first;
}

void Machine::run_pack_word(Id id, const Op& op) {
  for (const int item : begin_result(id)) {
    const auto half = [&](int lane) {
      return consume(op, op.operands[0], item, lane).bits() & 0xffff;
    };
    values_[id].at(item, 0) = {half(0) | (half(1) << 16)};
  }
}

void Machine::run_load_matrices(Id id, const Op& op) {
  Memory& array = local_array(op, 0);
  const auto size = static_cast<int>(size_of(function_.type(array.id).element));
  const Touch touch{Touch::Kind::load, whole_group, id};
  values_[id].reset(4, item_count_);
  for (const std::span<const int> warp : teams(op, ptx::warp_size)) {
    // Each lane names one row, and eight rows make a matrix.
    std::array<std::array<std::uint8_t, ptx::chunk_bytes>, ptx::warp_size> rows{};
    for (int lane = 0; lane < ptx::warp_size; ++lane) {
      const std::int64_t start = consume_index(op, op.operands[1], warp[lane], 0);
      check_span(op, array, start, ptx::chunk_bytes / size, ptx::chunk_bytes);
      for (int i = 0; i < ptx::chunk_bytes / size; ++i) {
        check_claims(array, start + i, touch, warp);
        check_for_race(array, start + i, touch, false);
        const std::uint64_t bits = peek(array, start + i, 0).bits;
        for (int byte = 0; byte < size; ++byte) rows[lane][i * size + byte] = bits >> (8 * byte);
      }
    }
    for (int lane = 0; lane < ptx::warp_size; ++lane) {
      for (int matrix = 0; matrix < 4; ++matrix) {
        std::uint64_t word = 0;
        for (int byte = 0; byte < 4; ++byte) {
          const auto [row, column] = ptx::loaded_position(lane, byte / 2, op.axis() == 1);
          word |= std::uint64_t{rows[matrix * 8 + row][column * 2 + byte % 2]} << (8 * byte);
        }
        values_[id].at(warp[lane], matrix) = {word};
      }
    }
  }
}

Factor Machine::factor_in_registers(const Op& op, bool is_lhs, std::span<const int> team) const {
  const MatrixInstruction& instruction = instruction_of(op);
  const Id vector = op.operands[is_lhs ? 2 : 4];
  const int words = is_lhs ? 4 : 2;
  const ir::Type& type = function_.type(vector);
  if (type.kind != ir::Type::Kind::value || type.element != u32 || type.shape != Shape{words}) {
    reject(op, fmt::format("needs a u32[{}] where it has {}", words, to_string(type)));
  }
  const int width = bit_width_of(instruction.operand);
  const int per_word = 32 / width;
  Factor factor{std::vector<double>(team.size() * words * per_word)};
  for (int thread = 0; thread < std::ssize(team); ++thread) {
    for (int word = 0; word < words; ++word) {
      const auto [line, k] = is_lhs ? ptx::lhs_position(thread, word, per_word)
                                    : ptx::rhs_position(thread, word, per_word);
      const std::uint64_t bits = values_[vector].at(team[thread], word).bits;
      for (int i = 0; i < per_word; ++i) {
        factor.values[line * instruction.depth + k + i] =
            operand_value(instruction.operand, bits >> (i * width));
      }
    }
  }
  return factor;
}

Factor Machine::claim_factor(Id id, bool is_lhs, std::span<const int> team) {
  const Op& op = function_[id];
  const auto& step = op.get<ir::MatrixStep>();
  const MatrixInstruction& instruction = instruction_of(op);
  const ir::Descriptor& descriptor = is_lhs ? *step.lhs : *step.rhs;
  Memory& array = local_array(op, is_lhs ? 2 : 4);
  const auto size = static_cast<std::int64_t>(size_of(instruction.operand));
  if (size_of(function_.type(array.id).element) != size_of(instruction.operand)) {
    reject(op, "reads an array whose elements have another size");
  }
  const std::int64_t start = common_index(op, is_lhs ? 3 : 5, team);
  const int width = descriptor.swizzle_bytes;
  check_swizzle(op, array, width);
  check_span(op, array, start, 1, ptx::chunk_bytes);
  if (start * size % ptx::swizzle_period(width) >= width) {
    reject(op, "has a descriptor that does not start in the first row of a swizzle pattern");
  }
  if (!fits_descriptor(descriptor.leading_bytes) || !fits_descriptor(descriptor.stride_bytes)) {
    reject(op, "has a stride that a descriptor cannot hold");
  }

  const Touch touch{Touch::Kind::load, whole_group, id};
  Factor factor{.array = array.id};
  for (std::int64_t line = 0; line < (is_lhs ? instruction.rows : step.columns); ++line) {
    for (int k = 0; k < instruction.depth; ++k) {
      const std::int64_t offset =
          ptx::operand_address(descriptor, start * size, line, k, size) / size;
      if (offset >= array.capacity) reject(id, array, offset, "which is out of bounds");
      check_claims(array, offset, touch, team);
      check_is_fenced(array, offset, touch);
      ++array.claims[offset].products;
      factor.offsets.push_back(offset);
    }
  }
  return factor;
}

void Machine::run_multiply_matrices(Id id, const Op& op) {
  const auto& step = op.get<ir::MatrixStep>();
  const MatrixInstruction& instruction = instruction_of(op);
  if (!exists(step, instruction)) reject(op, "has a form that the hardware lacks");
  if (function_.type(op.operands[0]).element != accumulator_of(instruction.operand)) {
    reject(op, "has sums of the wrong type");
  }
  Memory& sums = memories_.at(op.operands[0]);
  const std::int64_t count = step.columns / 2;
  for (const std::span<const int> team : teams(op, instruction.items)) {
    const std::int64_t first = common_index(op, 1, team);
    check_span(op, sums, first, count, 1);
    Multiplication product{
        id,
        team.front(),
        first,
        {step.lhs ? claim_factor(id, true, team) : factor_in_registers(op, true, team),
         step.rhs ? claim_factor(id, false, team) : factor_in_registers(op, false, team)}};
    if (instruction.family == MatrixInstruction::Family::mma_sync) {
      for (std::int64_t i = first; i < first + count; ++i) {
        note_plain_access(sums, i, {Touch::Kind::store, team.front(), id});
      }
      multiply(product);
      continue;
    }
    for (SumClaims& claims : sum_claims_of(sums, team.front()).subspan(first, count)) {
      if (!claims.is_fenced) reject(op, "has sums that were touched since their begin_products");
      ++claims.products;
    }
    in_flight_.products[team.front() / ptx::warpgroup_size].start(std::move(product));
  }
}

void Machine::multiply(Multiplication& product) {
  const Op& op = function_[product.op];
  const MatrixInstruction& instruction = instruction_of(op);
  for (Factor& factor : product.factors) {
    if (factor.array == ir::no_id) continue;
    Memory& array = memories_.at(factor.array);
    for (const std::int64_t offset : factor.offsets) {
      // Until the next barrier, other work-items cannot know that this read is over.
      check_for_race(array, offset, {Touch::Kind::load, whole_group, product.op}, false);
      --array.claims[offset].products;
      factor.values.push_back(operand_value(instruction.operand, peek(array, offset, 0).bits));
    }
  }
  const auto& [lhs, rhs] = product.factors;
  const DataType type = accumulator_of(instruction.operand);
  const int depth = instruction.depth;
  const auto& step = op.get<ir::MatrixStep>();
  const std::int64_t count = step.columns / 2;
  Cells& sums = values_[op.operands[0]];
  for (int thread = 0; thread < instruction.items; ++thread) {
    for (int number = 0; number < count; ++number) {
      const auto [row, column] = ptx::sum_position(thread, number);
      const double* line = &lhs.values[row * depth];
      const double products =
          std::transform_reduce(line, line + depth, &rhs.values[column * depth], 0.0);
      Cell& sum = sums.at(product.first_item + thread, product.first_sum + number);
      sum.bits = accumulated(type, sum.bits, step.negates ? -products : products);
    }
  }
}

void Machine::run_begin_products(const Op& op) {
  Memory& sums = memories_.at(op.operands[0]);
  for (const std::span<const int> team : teams(op, ptx::warpgroup_size)) {
    for (SumClaims& claims : sum_claims_of(sums, team.front())) claims.is_fenced = true;
  }
}

void Machine::run_await_products(const Op& op) {
  Memory& sums = memories_.at(op.operands[0]);
  for (const std::span<const int> team : teams(op, ptx::warpgroup_size)) {
    CommitQueue<Multiplication>& queue = in_flight_.products[team.front() / ptx::warpgroup_size];
    queue.wait(op.axis(), [&](Multiplication& product) {
      multiply(product);
      in_flight_.uncollected.push_back(std::move(product));
    });
    // The driver's compiler may move a use of other sums to before this wait.
    std::erase_if(in_flight_.uncollected, [&](const Multiplication& product) {
      const Op& step = function_[product.op];
      if (step.operands[0] != sums.id || product.first_item != team.front()) return false;
      const std::int64_t count = step.get<ir::MatrixStep>().columns / 2;
      for (SumClaims& claims :
           sum_claims_of(sums, team.front()).subspan(product.first_sum, count)) {
        --claims.products;
      }
      return true;
    });
  }
}

}  // namespace tw::interpreter
