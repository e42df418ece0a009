#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>

#include "commands.hpp"
#include "harness/system.hpp"
#include "tilewright/target_description.hpp"

int main(int argc, char** argv) try {
  CLI::App app{"Shows what Tilewright makes of this machine's devices, and tries them.",
               "tilewright"};
  app.set_version_flag("--version", TILEWRIGHT_VERSION);
  app.require_subcommand(1);
  CLI::App* info =
      app.add_subcommand("info", "List each device's features, and drivers that did not load");
  CLI::App* check =
      app.add_subcommand("check", "Run conformance cases and random kernels on a device");
  CLI::App* bench = app.add_subcommand("bench", "Time ready-made kernels beside a device's peaks");

  std::string wanted;
  for (CLI::App* command : {info, check, bench})
    command->add_option("--device", wanted,
                        "cpu, gpu, gles, or part of a name; by default the best");
  bool as_json = false;
  info->add_flag("--json", as_json, "Describe one device's target, for tw::load_target");
  tw::tool::CheckOptions options;
  check->add_flag("--all", options.all, "Every conformance case, which takes some minutes");
  check->add_option("--random", options.random_kernels, "How many random kernels")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  check->add_option("--seed", options.seed, "That of the first; the others count up from it")
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const auto open = [&] { return wanted.empty() ? tw::Device::best() : tw::Device::find(wanted); };
  bool is_well = true;
  if (check->parsed()) {
    if (!wanted.empty()) tw::test::set_environment("TILEWRIGHT_DEVICE", wanted);
    is_well = tw::tool::check(options);
  } else if (bench->parsed()) {
    tw::tool::bench(open());
  } else if (as_json) {
    fmt::print("{}", tw::describe_target(tw::tool::probed_target(open())));
  } else if (wanted.empty()) {
    is_well = tw::tool::list_devices();
  } else {
    tw::tool::print_device(open());
  }
  return is_well && std::fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tilewright: %s\n", error.what());
  return EXIT_FAILURE;
}
