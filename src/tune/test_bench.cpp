#include "tune/test_bench.hpp"

#include <algorithm>
#include <chrono>

#include "ir/kernel_internals.hpp"
#include "ir/signature.hpp"
#include "support/diagnostics.hpp"
#include "support/scalars.hpp"
#include "tune/scratch.hpp"

namespace tw::tune {
namespace {

/// Those that a launch passes.
std::vector<ir::Argument> parameters_of(const Kernel& kernel) {
  std::vector<ir::Argument> parameters = KernelInternals::function(kernel).signature->arguments;
  std::erase_if(parameters, [](const ir::Argument& each) { return each.owned != nullptr; });
  return parameters;
}

}  // namespace

TestBench::TestBench(const Device& device, const Kernel& by_default,
                     const std::vector<Argument>& arguments, const TuningOptions& options,
                     SourceLocation location)
    : arguments_{make_scratch(device, arguments, location)}, location_{location} {
  const std::vector<ir::Argument> parameters = parameters_of(by_default);
  if (parameters.size() != arguments.size()) {
    fail(location, "{} takes {} arguments, but the tuner was given {}", by_default.name(),
         parameters.size(), arguments.size());
  }
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const ir::Argument& parameter = parameters[position];
    if (const auto* tensor = std::get_if<Tensor>(&arguments[position].value())) {
      operands_.push_back({parameter.name, std::get<Tensor>(arguments_[position].value()),
                           parameter.written && !parameter.read, parameter.written,
                           Snapshot{*tensor}});
    }
  }

  const std::optional<Launcher> defaults =
      options.reference ? std::nullopt : std::optional{device.compile(by_default)};
  const auto run_reference = [&] {
    reset();
    if (defaults) {
      (*defaults)(arguments_, location).wait();
    } else {
      options.reference(arguments_);
      device.wait();
    }
  };
  // An output may hold the right values already, and a kernel that skips some would then pass. So
  // it starts from wrong ones. Where the reference skips some too, those must stay.
  if (std::ranges::any_of(operands_, &Operand::is_output)) {
    run_reference();
    for (Operand& operand : operands_) {
      if (operand.is_output) operand.initial = Snapshot{operand.scratch}.unlike();
    }
    // Where an input overlaps an output, the input's values are the ones that it starts from.
    reset();
    for (Operand& operand : operands_) operand.initial = Snapshot{operand.scratch};
  }
  run_reference();
  for (Operand& operand : operands_) {
    operand.expected.emplace(operand.scratch);
    operand.tolerance = options.tolerance.value_or(operand.expected->usual_tolerance());
  }
}

std::optional<TestBench::Mismatch> TestBench::check(const Launcher& launch) const {
  reset();
  launch(arguments_, location_).wait();
  std::optional<Mismatch> mismatch;
  for (const Operand& operand : operands_) {
    const Snapshot actual{operand.scratch};
    const Snapshot& expected = *operand.expected;
    for (auto at = expected.find_mismatch(actual, operand.tolerance); at;
         at = expected.find_mismatch(actual, operand.tolerance, *at + 1)) {
      const bool was_left = operand.is_written && expected[*at] == operand.initial[*at];
      if (!mismatch) {
        const bool is_left = operand.is_output && actual[*at] == operand.initial[*at];
        mismatch = {
            fmt::format("{}{} is {}, where the reference {}", operand.name,
                        expected.coordinates_of(*at),
                        is_left ? "not written" : to_string(actual[*at]),
                        was_left ? "leaves it as it was" : "gives " + to_string(expected[*at])),
            true};
      }
      if (!was_left) return Mismatch{mismatch->description, false};
    }
  }
  return mismatch;
}

double TestBench::time(const Launcher& launch, double seconds_to_beat) const {
  constexpr std::size_t fewest_launches = 3;
  constexpr std::size_t most_launches = 15;
  constexpr double enough_seconds = 0.1;
  constexpr double hopeless_ratio = 3;

  const PreparedLaunch prepared = launch.timed().prepare(arguments_, location_);
  std::vector<double> times;
  double total = 0;
  while (times.size() < fewest_launches ||
         (times.size() < most_launches && total < enough_seconds)) {
    total += times.emplace_back(time_once(prepared));
    // One slow launch could be chance, but hardly a long one.
    if (total > enough_seconds && std::ranges::min(times) > hopeless_ratio * seconds_to_beat) break;
  }
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

void TestBench::reset() const {
  for (const bool outputs : {true, false}) {
    for (const Operand& operand : operands_) {
      if (operand.is_output == outputs) operand.initial.upload_to(operand.scratch);
    }
  }
}

bool TestBench::is_overwritten_input(const Operand& operand) const {
  return !operand.is_output && std::ranges::any_of(operands_, [&](const Operand& other) {
    return other.is_written && other.scratch.shares_memory_with(operand.scratch);
  });
}

double TestBench::time_once(const PreparedLaunch& launch) const {
  // A kernel's time may depend on its data.
  for (const Operand& operand : operands_) {
    if (is_overwritten_input(operand)) operand.initial.upload_to(operand.scratch);
  }
  const auto start = std::chrono::steady_clock::now();
  const Event event = launch(location_);
  event.wait();
  const std::chrono::duration<double> on_host = std::chrono::steady_clock::now() - start;
  try {
    return event.seconds();
  } catch (const Error&) {
    return on_host.count();  // Not every queue has a clock.
  }
}

}  // namespace tw::tune
