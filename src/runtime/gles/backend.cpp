#include "runtime/gles/backend.hpp"

#include <algorithm>

#include "runtime/gles/discovery.hpp"
#include "runtime/gles/fence.hpp"
#include "runtime/gles/float_probe.hpp"
#include "runtime/gles/memory.hpp"
#include "runtime/gles/offers.hpp"
#include "runtime/gles/program.hpp"

namespace tw::runtime::gles {

namespace {

/// Layers such as Zink and ANGLE name the software renderer among other words.
bool is_software(std::string_view renderer) {
  return std::ranges::any_of(
      std::array{"llvmpipe", "softpipe", "SwiftShader"},
      [&](const char* name) { return renderer.find(name) != std::string_view::npos; });
}

}  // namespace

Offers list_offers() {
  if (std::string problem = find_loader_problem(); !problem.empty())
    return {{}, {std::move(problem)}};
  const std::shared_ptr<Context> context = Context::create();
  if (!context) return {{}, {"no EGL driver gives a context of OpenGL ES 3.1"}};
  const BackendInfo info = describe_driver(*context);
  const bool is_emulator = is_software(info.name);
  return {{{info.name, info.platform, "gles", is_emulator ? Offer::Kind::cpu : Offer::Kind::gpu,
            [context] { return std::make_unique<GlBackend>(context); }, is_emulator}}};
}

GlBackend::GlBackend(std::shared_ptr<Context> context)
    : context_{std::move(context)}, info_{describe_driver(*context_)} {}

const Target& GlBackend::target(const CacheFolder& /*cache*/) const {
  std::call_once(probed_, [&] {
    target_ = info_.reported;
    target_.has_ieee_f32 = probe_floats(*context_);
  });
  return target_;
}

std::unique_ptr<Memory> GlBackend::allocate(std::size_t bytes) {
  const Current current{*context_};
  return std::make_unique<Buffer>(*context_, bytes);
}

std::unique_ptr<Memory> GlBackend::allocate(const ImageShape& image) {
  const Current current{*context_};
  if (image.storage == Storage::image_buffer)
    return std::make_unique<ImageBuffer>(*context_, image);
  return std::make_unique<Texture>(*context_, image);
}

std::unique_ptr<Program> GlBackend::build(const GeneratedKernel& code) {
  const Current current{*context_};
  auto program = std::make_unique<GlProgram>(*context_);
  program->build(code);
  return program;
}

std::unique_ptr<Program> GlBackend::load(const GeneratedKernel& /*code*/,
                                         std::span<const std::byte> binary) {
  const Current current{*context_};
  auto program = std::make_unique<GlProgram>(*context_);
  if (!program->load(binary)) return nullptr;
  return program;
}

std::shared_ptr<const Fence> GlBackend::mark(Fences /*after*/) {
  return std::make_shared<GlFence>(*context_);
}

void GlBackend::flush() {
  const Current current{*context_};
  glFlush();
}

void GlBackend::wait() { GlFence{*context_}.wait(); }

// A host's context is finished too: unlike OpenCL's commands, its own cannot be waiting for the
// host.
void GlBackend::drain() noexcept {
  release_in(*context_, [] { glFinish(); });
}

}  // namespace tw::runtime::gles
