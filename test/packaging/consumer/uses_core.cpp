#include <iostream>
#include <tilewright/generate.hpp>
#include <tilewright/interpret.hpp>

#include "twice.hpp"

int main() {
  std::vector<float> values{1, 2, 3};
  tw::interpret(twice(2), {tw::HostTensor::of(values, {3})});
  std::cout << values[0] + values[1] + values[2] << ' '
            << tw::generate(twice(2), tw::Target::named("mali-g710")).entry_point();
  try {
    static_cast<void>(twice(0));
  } catch (const tw::Error&) {
    std::cout << " caught\n";
  }
}
