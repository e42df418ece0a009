#include "fuzz/compare.hpp"

#include <algorithm>
#include <cmath>

#include "ir/kernel_internals.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"
#include "tilewright/generate.hpp"

namespace tw::fuzz {
namespace {

bool agree(Scalar expected, Scalar actual, const Output& output) {
  if (!is_float(expected.type())) return expected == actual;
  const double wanted = as_double(expected);
  const double found = as_double(actual);
  if (std::isnan(wanted)) return std::isnan(found);
  if (std::isinf(wanted)) return found == wanted;
  return std::abs(found - wanted) <= output.absolute + output.relative * std::abs(wanted);
}

std::string differences(const Output& output, const std::vector<Scalar>& expected) {
  constexpr int most_shown = 4;
  const std::vector<Scalar> actual = output.memory.scalars();
  std::string text;
  int count = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (agree(expected[i], actual[i], output) || ++count > most_shown) continue;
    text += fmt::format("; [{}] is {}, not {}", i, to_string(actual[i]), to_string(expected[i]));
  }
  if (count == 0) return {};
  return fmt::format("{} of {} elements in the memory of {} differ by more than {:g} + {:g} x{}\n",
                     count, actual.size(), output.name, output.absolute, output.relative, text);
}

}  // namespace

Reference::Reference(const Sample& sample) : sample_{sample} {
  for (const Output& output : sample.outputs) {
    const std::span<std::byte> bytes = output.memory.tensor().memory;
    before_.emplace_back(bytes.begin(), bytes.end());
  }
  test::Backend{}.run(sample.kernel, sample.arguments);
  for (const Output& output : sample.outputs) after_.push_back(output.memory.scalars());
}

std::string Reference::fault_of(const test::Backend& backend) const {
  const std::vector<Output>& outputs = sample_.outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::ranges::copy(before_[i], outputs[i].memory.tensor().memory.begin());
  }
  try {
    backend.run(sample_.kernel, sample_.arguments);
    std::string fault;
    for (std::size_t i = 0; i < outputs.size(); ++i) fault += differences(outputs[i], after_[i]);
    return fault;
  } catch (const std::exception& error) {
    return fmt::format("{}\n", error.what());
  }
}

bool has_barriers(const Sample& sample, const test::Backend& backend) {
  const Kernel lowered =
      lower(sample.kernel, *backend.target,
            {.facts = test::true_facts(sample.kernel, sample.arguments, *backend.target)});
  const ir::Function& function = KernelInternals::function(lowered);
  return function.serialised_items > 1 ||
         std::ranges::count(function.ops, ir::Opcode::barrier, &ir::Op::code) > 0;
}

std::string describe(const Sample& sample, const test::Backend& backend) {
  std::string text;
  for (const auto& argument : sample.arguments) {
    if (const auto* array = std::get_if<test::Array>(&argument)) {
      text += fmt::format("argument: {}{}, strides {}, offset {}, in {}\n", name_of(array->type()),
                          to_string(array->shape()), to_string(array->tensor().strides),
                          array->tensor().offset, to_string(array->tensor().format));
    } else {
      text += fmt::format("argument: {}\n", to_string(std::get<Scalar>(argument)));
    }
  }
  text += sample.kernel.dump();
  if (!backend.target) return text;
  try {
    const LaunchFacts facts = test::true_facts(sample.kernel, sample.arguments, *backend.target);
    return text + generate(sample.kernel, *backend.target, {.facts = facts}).source();
  } catch (const std::exception& error) {
    return text + fmt::format("no source: {}\n", error.what());
  }
}

}  // namespace tw::fuzz
