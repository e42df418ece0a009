#include "runtime/gles/fence.hpp"

#include <chrono>

namespace tw::runtime::gles {
namespace {

GLsync insert_fence() { return glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0); }

GLuint64 nanoseconds_of(const Object& timestamp) {
  GLuint64 nanoseconds = 0;
  glGetQueryObjectui64vEXT(timestamp.name(), GL_QUERY_RESULT, &nanoseconds);
  return nanoseconds;
}

}  // namespace

GlFence::GlFence(Context& context, const std::function<void()>& command) : context_{context} {
  if (context.abilities().is_llvmpipe) {
    // llvmpipe runs a dispatch within the call, and its timestamps are those of its rasteriser.
    host_start_ = std::chrono::steady_clock::now();
    command();
    host_end_ = std::chrono::steady_clock::now();
  } else if (context.abilities().has_timestamps) {
    glQueryCounterEXT(start_.emplace(context, Object::Kind::query).name(), GL_TIMESTAMP_EXT);
    command();
    glQueryCounterEXT(end_.emplace(context, Object::Kind::query).name(), GL_TIMESTAMP_EXT);
  } else {
    command();
  }
  sync_ = insert_fence();
}

GlFence::GlFence(Context& context) : context_{context}, host_start_{std::in_place} {
  const Current current{context};
  sync_ = insert_fence();
}

GlFence::~GlFence() {
  release_in(context_, [&] { glDeleteSync(sync_); });
}

void GlFence::wait() const {
  // The wait is cut into short ones, between which other threads can have the context.
  constexpr GLuint64 slice_nanoseconds = 10'000'000;
  GLenum outcome = GL_TIMEOUT_EXPIRED;
  while (outcome == GL_TIMEOUT_EXPIRED) {
    const Current current{context_};
    outcome = glClientWaitSync(sync_, GL_SYNC_FLUSH_COMMANDS_BIT, slice_nanoseconds);
    Current::check("wait for a command");
  }
}

double GlFence::seconds_since(const Fence& first) const {
  const auto& earlier = static_cast<const GlFence&>(first);  // NOLINT(*-static-cast-downcast)
  if (earlier.host_start_)
    return std::chrono::duration<double>{host_end_ - *earlier.host_start_}.count();
  if (!earlier.start_ || !end_)
    fail_on_device(
        "this driver cannot time a launch: it has no timestamps of GL_EXT_disjoint_timer_query");
  const Current current{context_};
  return static_cast<double>(nanoseconds_of(*end_) - nanoseconds_of(*earlier.start_)) * 1e-9;
}

}  // namespace tw::runtime::gles
