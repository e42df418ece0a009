#pragma once

#include <string>
#include <vector>

#include "benchmark.hpp"

namespace bench {

/// As --blocks takes them.
[[nodiscard]] std::string to_string(examples::Blocks blocks);

/// On standard output: a table, or with --json one object a line.
void print_results(const Options& options, const std::vector<Result>& results);

/// The same with one row for each result, so that several benchmarks make one table.
void print_rows(const Options& options, const std::vector<Result>& results);

/// For --source. It leaves standard output to --json.
void print_source(const Options& options, const std::string& source);

/// What --source and --report ask for, of the variant that these arguments run.
void print_insides(const Options& options, const tw::Launcher& launch,
                   const std::vector<tw::Argument>& arguments);

}  // namespace bench
