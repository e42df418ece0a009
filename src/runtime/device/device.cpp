#include "tilewright/device.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "runtime/cache/folder.hpp"
#include "runtime/environment.hpp"
#include "runtime/gles/offers.hpp"
#include "runtime/handles.hpp"
#include "runtime/launch/compiled_kernel.hpp"
#include "runtime/opencl/load_errors.hpp"
#include "runtime/opencl/offers.hpp"

namespace tw {
namespace {

using runtime::Offer;

/// Each API's devices, the best first. A later API's driver is loaded only if it is needed.
constexpr std::array apis{
    &runtime::opencl::list_offers,
#ifdef TILEWRIGHT_HAS_GLES
    &runtime::gles::list_offers,
#endif
};

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

bool matches(const Offer& offer, const std::string& wanted) {
  if (wanted == "cpu") return offer.kind == Offer::Kind::cpu;
  if (wanted == "gpu") return offer.kind == Offer::Kind::gpu;
  return lower_case(offer.name).find(wanted) != std::string::npos ||
         lower_case(offer.platform).find(wanted) != std::string::npos || wanted == offer.nickname;
}

/// `origin` says where `wanted` came from, for the message.
Device open_match(std::string_view wanted, std::string_view origin) {
  std::string names;
  std::string problems;
  for (const auto list_offers : apis) {
    const runtime::Offers offers = list_offers();
    for (const Offer& offer : offers.devices) {
      if (wanted.empty() && offer.is_emulator) {
        problems += fmt::format(
            "\n  {} ({}) emulates a GPU, very slowly; TILEWRIGHT_DEVICE={} takes it all the same",
            offer.name, offer.platform, offer.nickname);
      } else if (matches(offer, lower_case(wanted))) {
        return runtime::Internals::make_device(offer.open());
      } else {
        names += fmt::format("\n  {} ({})", offer.name, offer.platform);
      }
    }
    for (const std::string& problem : offers.problems) problems += "\n  " + problem;
  }
  for (const std::string& error : runtime::opencl::list_load_errors()) problems += "\n  " + error;
  if (!problems.empty()) problems.insert(0, "\npassed over:");

  if (names.empty()) {
    runtime::fail_on_device(
        "there is no OpenCL device that can be used: install your GPU's OpenCL driver, or PoCL to "
        "run on the CPU "
        "(on Debian and Ubuntu: apt install pocl-opencl-icd)" +
        problems);
  }
  runtime::fail_on_device(
      fmt::format("no device matches {}\"{}\"; there are:{}{}", origin, wanted, names, problems));
}

}  // namespace

runtime::Offers runtime::list_all_offers() {
  Offers all;
  for (const auto list_offers : apis) {
    const Offers offers = list_offers();
    all.devices.insert(all.devices.end(), offers.devices.begin(), offers.devices.end());
    all.problems.insert(all.problems.end(), offers.problems.begin(), offers.problems.end());
  }
  for (const std::string& error : opencl::list_load_errors()) all.problems.push_back(error);
  return all;
}

Device Device::best() {
  return open_match(runtime::environment("TILEWRIGHT_DEVICE"), "TILEWRIGHT_DEVICE=");
}

Device Device::find(std::string_view wanted) { return open_match(wanted, ""); }

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (const auto list_offers : apis) {
    for (const Offer& offer : list_offers().devices)
      devices.push_back(runtime::Internals::make_device(offer.open()));
  }
  return devices;
}

const std::string& Device::name() const { return state_->info().name; }
const std::string& Device::platform() const { return state_->info().platform; }
const std::string& Device::driver_version() const { return state_->info().driver_version; }
const Target& Device::target() const { return state_->target(); }

Tensor Device::allocate(DataType type, const Shape& shape, TensorFormat format,
                        SourceLocation location) const {
  return runtime::Internals::make_tensor(runtime::allocate(*state_, type, shape, format, location));
}

Tensor Device::upload(DataType type, std::span<const std::byte> bytes, const Shape& shape,
                      TensorFormat format, SourceLocation location) const {
  Tensor tensor = allocate(type, shape, format, location);
  tensor.upload(type, bytes, location);
  return tensor;
}

Launcher Device::compile(const Kernel& kernel) const { return compile(kernel, target()); }

Launcher Device::compile(const Kernel& kernel, const Target& target) const {
  auto compiled = runtime::make_on_device<runtime::CompiledKernel>(*state_, kernel, target);
  compiled->anticipate();
  return runtime::Internals::make_launcher(std::move(compiled));
}

bool Device::is_in_order() const { return state_->info().is_in_order; }

void Device::flush() const { state_->backend().flush(); }

void Device::wait() const { state_->wait(); }

CacheFolder Device::cache_folder() const { return state_->programs().folder(); }

void Device::set_cache_folder(CacheFolder folder) const {
  state_->programs().set_folder(runtime::cache::made_absolute(std::move(folder)));
}

CacheStatistics Device::cache_statistics() const { return state_->programs().statistics(); }

std::vector<std::byte> Device::export_cache() const {
  wait();
  return state_->programs().export_all();
}

int Device::import_cache(std::span<const std::byte> bytes) const {
  return state_->programs().import_all(bytes);
}

}  // namespace tw
