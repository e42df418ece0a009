// What pyopencl_array.py loads. A failure gives null or false, and `last_error` then says why.

#include <string>
#include <tilewright/opencl.hpp>

#include "invert.hpp"

namespace {

thread_local std::string message;

struct Inverter {
  tw::Device device;
  tw::Launcher launch = device.compile(invert());
};

}  // namespace

extern "C" {

const char* last_error() { return message.c_str(); }

void* open_inverter(cl_command_queue queue) try {
  return new Inverter{tw::opencl::adopt(queue)};
} catch (const std::exception& error) {
  message = error.what();
  return nullptr;
}

void close_inverter(void* inverter) { delete static_cast<Inverter*>(inverter); }

/// `geometry` has the two extents, the two strides and the offset.
bool run_inverter(void* inverter, cl_mem memory, const std::int64_t* geometry) try {
  const auto& [device, launch] = *static_cast<Inverter*>(inverter);
  launch(tw::opencl::adopt(device, memory, tw::u8,
                           {{geometry[0], geometry[1]}, {geometry[2], geometry[3]}, geometry[4]}));
  return true;
} catch (const std::exception& error) {
  message = error.what();
  return false;
}

}  // extern "C"
