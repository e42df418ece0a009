#include "runtime/gles/loader.hpp"

#include <cstring>

#include "harness/harness.hpp"
#include "tilewright/gles.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

/// An application's own context, which is current while this lasts.
struct HostContext {
  HostContext() {
    REQUIRE(eglInitialize(display, nullptr, nullptr) == EGL_TRUE);
    const std::array<EGLint, 3> version{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    context = eglCreateContext(display, nullptr, EGL_NO_CONTEXT, version.data());
    REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) == EGL_TRUE);
  }
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  ~HostContext() {
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(display, context);
  }

  EGLDisplay display = eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  EGLContext context = EGL_NO_CONTEXT;
};

TEST_CASE("kernels work on a host's buffer and texture, which stay the host's") {
  const HostContext host;
  std::array<float, 10> values{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glBufferData(GL_ARRAY_BUFFER, sizeof values, values.data(), GL_DYNAMIC_COPY);
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA32F, 2, 1);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 2, 1, GL_RGBA, GL_FLOAT, values.data());

  KernelWriter w{"add"};
  const auto x = w.declare_tensor_argument("x", {f32, {2, 4}});
  const auto sum = w.declare_tensor_argument("sum", {f32, {2, 4}});
  w.store(sum, w.load(sum, {0, 0}, {2, 4}) + w.load(x, {0, 0}, {2, 4}) * 10, {0, 0});
  {
    const Device own = gles::adopt_current_context();
    const Tensor image = gles::adopt_texture(own, texture, f32, {2, 4}, Storage::texture_2d);
    const Tensor inner = gles::adopt_buffer(own, buffer, f32, {.shape = {2, 4}, .offset = 1});
    own.compile(w.emit_kernel())(image, inner);
    CHECK(gles::memory_of(inner) == buffer);
    CHECK(gles::memory_of(image) == texture);

    check_error([&] { (void)gles::adopt_buffer(own, buffer, f32, {{11}}); }, {"10 elements"});
    check_error([&] { (void)gles::adopt_buffer(own, 99, f32, {{1}}); }, {"no buffer 99"});
    check_error([&] { (void)gles::adopt_texture(own, texture, f16, {2, 4}, Storage::texture_2d); },
                {"internal format"});
    check_error([&] { (void)gles::adopt_texture(own, texture, f32, {3, 4}, Storage::texture_2d); },
                {"texels"});
    check_error([&] { (void)gles::adopt_texture(own, texture, f32, {2, 4}, Storage::texture_3d); },
                {"texture_3d"});
  }
  // A device with a context of its own gives the thread back as it found it.
  CHECK(device().upload(std::vector{7}, {1}).download<int>() == std::vector{7});
  REQUIRE(eglGetCurrentContext() == host.context);

  const void* mapped = glMapBufferRange(GL_ARRAY_BUFFER, 0, sizeof values, GL_MAP_READ_BIT);
  REQUIRE(mapped != nullptr);
  std::memcpy(values.data(), mapped, sizeof values);
  CHECK(values == std::array<float, 10>{1, 12, 23, 34, 45, 56, 67, 78, 89, 10});
  CHECK(glIsTexture(texture) == GL_TRUE);
}

TEST_CASE("adopting needs a current context") {
  check_error([] { (void)gles::adopt_current_context(); }, {"no EGL context"}, Error::Kind::device);
}

}  // namespace
}  // namespace tw::test
