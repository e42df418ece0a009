#include "runtime/gles/context.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/device/vendors.hpp"

namespace tw::runtime::gles {
namespace {

constexpr int least_version = 31;

bool has_egl_extension(EGLDisplay display, std::string_view name) {
  const char* listed = eglQueryString(display, EGL_EXTENSIONS);
  return listed != nullptr && is_among(name, listed);
}

/// Lists the displays that need no window system. Drivers list GPUs before their software devices.
std::vector<EGLDisplay> list_displays() {
  std::vector<EGLDisplay> displays;
  const auto has = [](const char* extension) {
    return has_egl_extension(EGL_NO_DISPLAY, extension);
  };
  if (has("EGL_EXT_platform_device") && has("EGL_EXT_device_enumeration")) {
    std::array<EGLDeviceEXT, 16> devices{};
    EGLint count = 0;
    eglQueryDevicesEXT(devices.size(), devices.data(), &count);
    for (EGLint number = 0; number < count; ++number)
      displays.push_back(
          eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices.at(number), nullptr));
  }
  if (has("EGL_MESA_platform_surfaceless"))
    displays.push_back(eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr));
  if (displays.empty()) displays.push_back(eglGetDisplay(EGL_DEFAULT_DISPLAY));
  return displays;
}

/// A display belongs to the whole process, so it is never terminated.
EGLContext create_on(EGLDisplay display) {
  constexpr std::array<EGLint, 5> needs{EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE,
                                        0, EGL_NONE};
  constexpr std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, least_version / 10,
                                          EGL_CONTEXT_MINOR_VERSION, least_version % 10, EGL_NONE};
  EGLConfig configuration = nullptr;
  EGLint count = 0;
  if (display == EGL_NO_DISPLAY || eglInitialize(display, nullptr, nullptr) == EGL_FALSE ||
      !has_egl_extension(display, "EGL_KHR_surfaceless_context") ||
      eglChooseConfig(display, needs.data(), &configuration, 1, &count) == EGL_FALSE ||
      count == 0) {
    return EGL_NO_CONTEXT;
  }
  const EGLenum earlier = eglQueryAPI();
  eglBindAPI(EGL_OPENGL_ES_API);
  EGLContext context = eglCreateContext(display, configuration, EGL_NO_CONTEXT, version.data());
  if (earlier != EGL_NONE) eglBindAPI(earlier);
  return context;
}

bool has_timestamps() {
  GLint bits = 0;
  if (has_extension("GL_EXT_disjoint_timer_query"))
    glGetQueryivEXT(GL_TIMESTAMP_EXT, GL_QUERY_COUNTER_BITS_EXT, &bits);
  return bits > 0;
}

std::string error_name(GLenum error) {
  switch (error) {
    case GL_INVALID_ENUM: return "GL_INVALID_ENUM";
    case GL_INVALID_VALUE: return "GL_INVALID_VALUE";
    case GL_INVALID_OPERATION: return "GL_INVALID_OPERATION";
    case GL_OUT_OF_MEMORY: return "GL_OUT_OF_MEMORY";
    case GL_CONTEXT_LOST_KHR: return "GL_CONTEXT_LOST";
    default: return fmt::format("the error {:#06x}", error);
  }
}

}  // namespace

std::shared_ptr<Context> Context::create() {
  enter_driver();
  for (EGLDisplay display : list_displays()) {
    if (EGLContext context = create_on(display); context != EGL_NO_CONTEXT)
      return std::make_shared<Context>(display, context, true);
  }
  return nullptr;
}

std::shared_ptr<Context> Context::borrow_current() {
  if (!find_loader_problem().empty() || eglGetCurrentContext() == EGL_NO_CONTEXT)
    fail_on_device("no EGL context is current in this thread");
  const std::string version = text(GL_VERSION);
  if (!version.starts_with("OpenGL ES ") || version < "OpenGL ES 3.1") {
    fail_on_device(
        fmt::format("kernels need OpenGL ES 3.1, and the current context has \"{}\"", version));
  }
  return std::make_shared<Context>(eglGetCurrentDisplay(), eglGetCurrentContext(), false);
}

Context::Context(EGLDisplay display, EGLContext context, bool is_own)
    : display_{display}, context_{context}, is_own_{is_own} {
  const Current current{*this};
  abilities_.is_llvmpipe = text(GL_RENDERER).starts_with("llvmpipe");
  abilities_.has_timestamps = has_timestamps();
  abilities_.storage_block_bytes = integer(GL_MAX_SHADER_STORAGE_BLOCK_SIZE);
  for (int axis = 0; axis < 3; ++axis)
    abilities_.dispatch_groups.at(axis) = integer(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis);
}

Context::~Context() {
  if (is_own_ && !is_abandoned()) eglDestroyContext(display_, context_);
}

Current::Current(Context& context)
    : lock_{context.mutex_},
      own_display_{context.display_},
      has_switched_{context_ != context.context_} {
  if (has_switched_ &&
      eglMakeCurrent(own_display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context.context_) == EGL_FALSE) {
    fail_on_device(
        fmt::format("the OpenGL ES context cannot be made current (EGL error {:#06x}): it is "
                    "current in another "
                    "thread, or has been destroyed",
                    eglGetError()));
  }
  // Discard the host's errors. Each kind has one flag, and that of a lost context never clears.
  constexpr int kinds_of_error = 8;
  for (int left = kinds_of_error; left > 0 && glGetError() != GL_NO_ERROR;) --left;
  // The host's shaders may have written memory that we are about to read.
  if (!context.is_own_) glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

Current::~Current() {
  if (has_switched_)
    eglMakeCurrent(context_ == EGL_NO_CONTEXT ? own_display_ : display_, draw_, read_, context_);
}

void Current::check(std::string_view action) {
  if (const GLenum error = glGetError(); error != GL_NO_ERROR)
    fail_on_device(fmt::format("OpenGL ES could not {}: {}", action, error_name(error)));
}

Object::Object(Context& context, Kind kind) : context_{context}, kind_{kind} {
  switch (kind) {
    case Kind::buffer: glGenBuffers(1, &name_); break;
    case Kind::texture: glGenTextures(1, &name_); break;
    case Kind::sampler: glGenSamplers(1, &name_); break;
    case Kind::query: glGenQueries(1, &name_); break;
    case Kind::program: name_ = glCreateProgram(); break;
  }
}

Object::~Object() {
  release_in(context_, [&] {
    switch (kind_) {
      case Kind::buffer: glDeleteBuffers(1, &name_); break;
      case Kind::texture: glDeleteTextures(1, &name_); break;
      case Kind::sampler: glDeleteSamplers(1, &name_); break;
      case Kind::query: glDeleteQueries(1, &name_); break;
      case Kind::program: glDeleteProgram(name_); break;
    }
  });
}

std::int64_t integer(GLenum name) {
  GLint64 value = 0;
  glGetInteger64v(name, &value);
  return value;
}

int integer(GLenum name, int axis) {
  GLint value = 0;
  glGetIntegeri_v(name, axis, &value);
  return value;
}

std::string text(GLenum name) {
  const GLubyte* letters = glGetString(name);
  return letters != nullptr ? reinterpret_cast<const char*>(letters) : "";
}

bool has_extension(std::string_view name) {
  for (auto number = static_cast<GLuint>(integer(GL_NUM_EXTENSIONS)); number > 0; --number) {
    if (name == reinterpret_cast<const char*>(glGetStringi(GL_EXTENSIONS, number - 1))) return true;
  }
  return false;
}

}  // namespace tw::runtime::gles
