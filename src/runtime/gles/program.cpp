#include "runtime/gles/program.hpp"

#include <algorithm>
#include <cstring>

#include "abi/resources.hpp"
#include "runtime/build_log.hpp"
#include "runtime/device/driver_faults.hpp"
#include "runtime/gles/fence.hpp"
#include "support/types.hpp"

namespace tw::runtime::gles {
namespace {

template <class Get>
std::string log_of(GLuint name, const Get& get) {
  constexpr GLsizei longest = 1 << 16;
  std::string log(longest, ' ');
  GLsizei length = 0;
  get(name, longest, &length, log.data());
  return log.substr(0, length);
}

GLint property_of(const Object& program, GLenum name) {
  GLint value = 0;
  glGetProgramiv(program.name(), name, &value);
  return value;
}

}  // namespace

void build_into(const Object& program, const std::string& source) {
  const GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
  const char* letters = source.c_str();
  glShaderSource(shader, 1, &letters, nullptr);
  glCompileShader(shader);
  const std::string log = log_of(shader, glGetShaderInfoLog);
  glAttachShader(program.name(), shader);
  glLinkProgram(program.name());
  glDetachShader(program.name(), shader);
  glDeleteShader(shader);
  if (property_of(program, GL_LINK_STATUS) == GL_TRUE) return;
  fail_on_device("the driver could not build the kernel:\n" +
                 annotate_build_log(log + log_of(program.name(), glGetProgramInfoLog), source));
}

GlProgram::GlProgram(Context& context)
    : context_{context},
      program_{context, Object::Kind::program},
      scalars_{context, Object::Kind::buffer} {
  if (has_fault({gles_platform, text(GL_RENDERER)}, Fault::long_loops)) watch_.emplace(context);
}

void GlProgram::build(const GeneratedKernel& code) {
  if (!code.source().starts_with("#version"))
    fail_on_device("an OpenGL ES device runs only kernels whose target is OpenGL ES");
  glProgramParameteri(program_.name(), GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
  build_into(program_, watch_ ? LoopWatch::instrument(code.source()) : code.source());
}

// A binary starts with the number of its format.

bool GlProgram::load(std::span<const std::byte> binary) {
  GLenum format = 0;
  if (binary.size() <= sizeof format) return false;
  std::memcpy(&format, binary.data(), sizeof format);
  const std::span rest = binary.subspan(sizeof format);
  glProgramBinary(program_.name(), format, rest.data(), static_cast<GLsizei>(rest.size()));
  return glGetError() == GL_NO_ERROR && property_of(program_, GL_LINK_STATUS) == GL_TRUE;
}

std::vector<std::byte> GlProgram::binary() {
  const Current current{context_};
  const GLint length = property_of(program_, GL_PROGRAM_BINARY_LENGTH);
  if (length == 0) return {};
  GLenum format = 0;
  std::vector<std::byte> bytes(sizeof format + length);
  glGetProgramBinary(program_.name(), length, nullptr, &format, &bytes[sizeof format]);
  std::memcpy(bytes.data(), &format, sizeof format);
  return glGetError() == GL_NO_ERROR ? bytes : std::vector<std::byte>{};
}

std::shared_ptr<const Fence> GlProgram::launch(const Dispatch& dispatch) {
  const Current current{context_};
  if (watch_) watch_->arm();
  glUseProgram(program_.name());
  for (std::size_t number = 0; number < dispatch.memories.size(); ++number) {
    static_cast<const GlMemory*>(dispatch.memories[number])  // NOLINT(*-static-cast-downcast)
        ->bind(dispatch.code.resources()[number]);
  }
  Current::check("bind a kernel's tensors");
  std::shared_ptr<const Fence> fence;
  if (dispatch.completion == Completion::timed) {
    fence = std::make_shared<GlFence>(context_, [&] { run_grid(dispatch); });
  } else {
    run_grid(dispatch);
    if (dispatch.completion == Completion::fence) fence = std::make_shared<GlFence>(context_);
  }
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
  Current::check("launch a kernel");
  if (watch_) watch_->check();
  return fence;
}

void GlProgram::run_grid(const Dispatch& dispatch) const {
  const std::vector<Resource>& resources = dispatch.code.resources();
  std::vector<std::byte> block(round_up(std::ssize(dispatch.scalars), 16));
  std::ranges::copy(dispatch.scalars, block.begin());
  if (!block.empty())
    glBindBufferBase(GL_UNIFORM_BUFFER, resources.back().binding, scalars_.name());

  const std::array<std::int64_t, 3>& counts = dispatch.groups;
  const std::array<std::int64_t, 3>& most = context_.abilities().dispatch_groups;
  for (std::int64_t z = 0; z < counts[2]; z += most[2]) {
    for (std::int64_t y = 0; y < counts[1]; y += most[1]) {
      for (std::int64_t x = 0; x < counts[0]; x += most[0]) {
        abi::pack_grid(resources, {x, y, z}, counts, block);
        // Each dispatch gets new storage, so that nothing waits for the one that reads the old.
        if (!block.empty())
          glBufferData(GL_UNIFORM_BUFFER, std::ssize(block), block.data(), GL_STREAM_DRAW);
        glDispatchCompute(std::min(most[0], counts[0] - x), std::min(most[1], counts[1] - y),
                          std::min(most[2], counts[2] - z));
      }
    }
  }
}

}  // namespace tw::runtime::gles
