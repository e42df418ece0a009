#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // A test that is run by hand leaves the user's cache alone too.
  setenv("TILEWRIGHT_CACHE_MB", "0", 0);
  return doctest::Context{argc, argv}.run();
}
