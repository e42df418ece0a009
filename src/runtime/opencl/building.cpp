#include "runtime/opencl/building.hpp"

#include <vector>

namespace tw::runtime::opencl {

void build_program(cl::Program& program, const std::string& source, const DeviceInfo& device) {
  const std::vector devices{device.handle};
  program.build(devices, build_options(device).c_str());
  if (device.platform != nvidia_platform || source.find("\"setmaxnreg.") == std::string::npos)
    return;

  // The assembler moves registers between warps only in a kernel that says how many groups share a
  // unit. OpenCL C cannot say that, but the binary is PTX, whose first kernel is the one.
  for (const std::vector<unsigned char>& binary : program.getInfo<CL_PROGRAM_BINARIES>()) {
    std::string ptx{binary.begin(), binary.end()};
    const std::size_t directives = ptx.find("\n.reqntid");
    if (directives == std::string::npos) continue;
    ptx.insert(directives, "\n.minnctapersm 1");
    program =
        cl::Program{program.getInfo<CL_PROGRAM_CONTEXT>(), devices, {{ptx.begin(), ptx.end()}}};
    program.build(devices, build_options(device).c_str());
    return;
  }
}

}  // namespace tw::runtime::opencl
