#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "harness/system.hpp"

int main(int argc, char** argv) {
  // A test that is run by hand leaves the user's cache alone too.
  if (std::getenv("TILEWRIGHT_CACHE_MB") == nullptr)
    tw::test::set_environment("TILEWRIGHT_CACHE_MB", "0");
  return doctest::Context{argc, argv}.run();
}
