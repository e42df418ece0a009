#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <vector>

#include "commands.hpp"
#include "runtime/handles.hpp"
#include "tilewright/target_description.hpp"

namespace tw::tool {
namespace {

using Description = nlohmann::ordered_json;

Description fields_of(const Target& target) { return Description::parse(describe_target(target)); }

void print_field(std::string_view name, std::string_view value) {
  fmt::print("  {:<16}{}\n", name, value);
}

/// The keys of `object` that are true.
std::string list_true(const Description& object) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : object.items()) {
    if (value == true) keys.push_back(key);
  }
  return keys.empty() ? "none" : fmt::to_string(fmt::join(keys, ", "));
}

/// What became of an ability that the driver's report promised.
std::string outcome_of(const Description& reported, const Description& probed, const char* field) {
  const Description::json_pointer place{field};
  const auto text = [](const Description& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  const auto is_off = [](const Description& value) {
    return value == "none" || value == false || value == 0;
  };
  if (is_off(probed[place])) {
    return is_off(reported[place])
               ? "none"
               : fmt::format("{} failed its probe, or TILEWRIGHT_DISABLE names it",
                             text(reported[place]));
  }
  if (is_off(reported[place]) || reported[place] == probed[place])
    return text(probed[place]) + ", which passed its probe";
  return fmt::format("{}, since {} failed its probe", text(probed[place]), text(reported[place]));
}

}  // namespace

const Target& probed_target(const Device& device) {
  return runtime::Internals::state(device).low_bit_target();
}

void print_device(const Device& device) {
  fmt::print("{}\n", device.name());
  print_field("driver", fmt::format("{} {}", device.platform(), device.driver_version()));
  std::fflush(stdout);  // A probe may crash the driver.
  const Target& target = probed_target(device);
  const Description probed = fields_of(target);
  const Target& promised = runtime::Internals::state(device).info().reported;
  const Description reported = fields_of(promised);
  const auto print_probe = [&](std::string_view name, const char* field) {
    print_field(name, outcome_of(reported, probed, field));
  };
  print_field("lowered as", fmt::format("a {} with {} compute units and vectors of {} bytes",
                                        target.kind == Target::Kind::cpu ? "CPU" : "GPU",
                                        target.compute_units, target.vector_bytes));
  print_field("groups", fmt::format("up to {} work-items, with {} KiB of local memory",
                                    target.max_group_size, target.local_memory_bytes / 1024));
  print_field("types", list_true({{"f16", target.has_f16},
                                  {"f32", target.has_ieee_f32},
                                  {"f64", target.has_f64},
                                  {"i64", target.has_i64}}));
  const auto [width, height] = target.images.extents_2d;
  print_field("images", width == 0 ? "none" : fmt::format("up to {} x {}", width, height));
  print_field("subgroups",
              fmt::format("of {}, {}", target.subgroup_size,
                          target.subgroups.pinned_sizes != 0 ? "pinned" : "not pinned"));
  if (reported["has_inline_ptx"] == true) {
    print_probe("inline PTX", "/has_inline_ptx");
    print_probe("tensor cores", "/compute_capability");
    print_probe("wgmma", "/has_wgmma");
    print_probe("producers", "/producers");
    print_probe("fp8, u8 by i8", "/has_low_bit_matrices");
  } else {
    print_probe("shuffles", "/subgroups/shuffle");
    print_probe("matrix unit", "/matrix_unit");
  }
  print_probe("integer dot", "/integer_dot");
  if (reported["has_bf16_dot"] == true) print_probe("bf16 dot", "/has_bf16_dot");
  if (promised.amx != Target::Amx::none)
    print_field("AMX", outcome_of({{"amx", true}}, {{"amx", target.amx == promised.amx}}, "/amx"));
  print_field("known faults", list_true(probed["faults"]));
}

bool list_devices() {
  const runtime::Offers offers = runtime::list_all_offers();
  for (const runtime::Offer& offer : offers.devices) {
    try {
      print_device(runtime::Internals::make_device(offer.open()));
    } catch (const Error& error) {
      fmt::print("{} ({}) cannot be used: {}\n", offer.name, offer.platform, error.what());
    }
    fmt::print("\n");
  }
  if (offers.devices.empty())
    fmt::print("There is no device. Install your GPU's OpenCL driver, or PoCL.\n");
  for (const std::string& problem : offers.problems) fmt::print("Passed over: {}\n", problem);
  return !offers.devices.empty();
}

}  // namespace tw::tool
