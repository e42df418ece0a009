// Writes the C whose launches `bench launch` times.

#include <tilewright/ahead_of_time.hpp>

#include "launch_kernel.hpp"

int main(int argc, char** argv) {
  tw::Generator generator;
  generator.add("scale", bench::scale_by_factor());
  return generator.run(argc, argv);
}
