#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "runtime/device/fork_watch.hpp"
#include "runtime/gles/loader.hpp"

namespace tw::runtime::gles {

/// The driver's properties that launches need and the compiler does not.
struct Abilities {
  bool is_llvmpipe = false;  ///< Mesa's driver for CPUs.
  bool has_timestamps = false;
  std::int64_t storage_block_bytes = 0;
  std::array<std::int64_t, 3> dispatch_groups{};
};

/// An EGL context of OpenGL ES 3.1 or later.
class Context {
 public:
  /// Creates a context with no window, on a GPU if there is one. Returns null if no driver gives
  /// one.
  [[nodiscard]] static std::shared_ptr<Context> create();
  /// Adopts this thread's current context, which stays the host's. Throws if there is none.
  [[nodiscard]] static std::shared_ptr<Context> borrow_current();

  Context(EGLDisplay display, EGLContext context, bool is_own);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] const Abilities& abilities() const { return abilities_; }

  /// Leaves the context and its objects to the driver, which may be unloaded soon.
  void abandon() noexcept { is_abandoned_ = true; }
  [[nodiscard]] bool is_abandoned() const { return is_abandoned_ || is_forked_child(); }

 private:
  friend class Current;

  EGLDisplay display_;
  EGLContext context_;
  bool is_own_;
  Abilities abilities_;
  std::atomic<bool> is_abandoned_ = false;
  std::recursive_mutex mutex_;
};

/// Makes a context current in this thread alone, and restores the previous one when it is
/// destroyed.
class Current {
 public:
  /// Throws if the host has the context current in another thread.
  explicit Current(Context& context);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

  /// Throws if a GL call has failed since the context became current. `action` names their purpose.
  static void check(std::string_view action);

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  EGLDisplay own_display_;
  EGLDisplay display_ = eglGetCurrentDisplay();
  EGLContext context_ = eglGetCurrentContext();
  EGLSurface draw_ = eglGetCurrentSurface(EGL_DRAW);
  EGLSurface read_ = eglGetCurrentSurface(EGL_READ);
  bool has_switched_;
};

/// Runs `release` in the context. If it cannot be made current, the objects are freed with it
/// later.
template <class Release>
void release_in(Context& context, const Release& release) noexcept {
  if (context.is_abandoned()) return;
  try {
    const Current current{context};
    release();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell
  }
}

/// A buffer, texture, sampler, query or program that is deleted with this.
class Object {
 public:
  enum class Kind : std::uint8_t { buffer, texture, sampler, query, program };

  /// Creates the object. The context must be current.
  Object(Context& context, Kind kind);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object();

  [[nodiscard]] GLuint name() const { return name_; }

 private:
  Context& context_;
  Kind kind_;
  GLuint name_ = 0;
};

// These query the current context.
[[nodiscard]] std::int64_t integer(GLenum name);
[[nodiscard]] int integer(GLenum name, int axis);
[[nodiscard]] std::string text(GLenum name);
[[nodiscard]] bool has_extension(std::string_view name);

}  // namespace tw::runtime::gles
