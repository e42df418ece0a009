#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "harness/system.hpp"
#include "metal/host.hpp"

int main(int argc, char** argv) {
  // A test that is run by hand leaves the user's cache alone too.
  if (std::getenv("TILEWRIGHT_CACHE_MB") == nullptr)
    tw::test::set_environment("TILEWRIGHT_CACHE_MB", "0");
#ifndef _WIN32
  tw::test::make_metal_backend = [] { return tw::test::metal::backend(); };
#endif
  return doctest::Context{argc, argv}.run();
}
