#include "runtime/gles/float_probe.hpp"

#include <array>
#include <cfloat>
#include <cmath>

#include "runtime/gles/program.hpp"

namespace tw::runtime::gles {

bool probe_floats(Context& context, const std::string& source) {
  const Current current{context};
  std::array<float, 8> x{1, 0.75F * FLT_EPSILON, FLT_MAX, INFINITY, INFINITY};
  const Buffer buffer{context, sizeof x};
  buffer.write(0, std::as_bytes(std::span{x}));
  const Object program{context, Object::Kind::program};
  build_into(program, source);
  glUseProgram(program.name());
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer.name());
  glDispatchCompute(1, 1, 1);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
  buffer.read(0, std::as_writable_bytes(std::span{x}));
  return x[5] == 1 + FLT_EPSILON && std::isinf(x[6]) && std::isnan(x[7]);
}

}  // namespace tw::runtime::gles
