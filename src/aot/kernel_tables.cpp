#include "aot/kernel_tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "abi/aliasing.hpp"
#include "abi/generated_kernel_internals.hpp"
#include "abi/resources.hpp"
#include "aot/expressions.hpp"
#include "aot/target_tables.hpp"
#include "compile/compile.hpp"
#include "ir/host_expression.hpp"
#include "runtime/opencl/memory.hpp"
#include "support/limits.hpp"
#include "support/packing.hpp"

namespace tw::aot {
namespace {

/// C99 promises literals of 4095 bytes.
constexpr std::size_t longest_piece = 4000;

std::string define_format(CFile& file, TensorFormat format, const ir::Type& type) {
  std::vector<std::string> digits(3, has_texels(format) ? "\"\"" : "NULL");
  if (has_texels(format)) {
    std::ranges::transform(texel_digits(format, type.rank()), digits.begin(), [](const auto& axes) {
      return fmt::format("\"{}\"", fmt::join(axes, ""));
    });
  }
  const cl_channel_type channel =
      runtime::opencl::image_format_of(type.element, texel_components).image_channel_data_type;
  return file.define(
      "format", "const tw_format",
      fmt::format(" = {{{}, {:#x}, {:#x}, {}, {}}};", c_string(to_string(format)),
                  runtime::opencl::image_type_of(format.storage()), is_image(format) ? channel : 0,
                  format != TensorFormat{}, c_list(digits, "")));
}

std::string define_source(CFile& file, const GeneratedKernel& code) {
  std::vector<std::string> pieces;
  for (std::string_view rest = code.source(); !rest.empty();) {
    const std::string_view most = rest.substr(0, longest_piece);
    const std::size_t lines = most.rfind('\n') + 1;
    pieces.push_back(c_string(lines > 0 ? most.substr(0, lines) : most));
    rest.remove_prefix(lines > 0 ? lines : most.size());
  }
  const std::string text = file.define_array("text", "char* const", pieces, "");
  const std::string& setup = code.setup_entry_point();
  return file.define("source", "const tw_source",
                     fmt::format(" = {{{}, {}, {}, {}, {}, {}}};", file.slot("programs", text),
                                 text, pieces.size(), c_string(code.entry_point()),
                                 setup.empty() ? "NULL" : c_string(setup), code.scratch_bytes()));
}

std::string define_constant(CFile& file, const std::vector<std::byte>& bytes,
                            const std::string& parameter) {
  constexpr std::size_t per_line = 24;
  std::vector<std::string> lines;
  for (std::size_t first = 0; first < bytes.size(); first += per_line) {
    const std::span line{reinterpret_cast<const std::uint8_t*>(&bytes[first]),
                         std::min(per_line, bytes.size() - first)};
    lines.push_back(fmt::to_string(fmt::join(line, ",")));
  }
  const std::string data = file.define_array("bytes", "unsigned char", lines, "0");
  return file.define("constant", "const tw_constant",
                     fmt::format(" = {{{}, {}, {}}};", file.slot("constants", data + parameter),
                                 data, bytes.size()));
}

std::string_view c_role(Resource::Role role) {
  switch (role) {
    case Resource::Role::memory: return "TW_MEMORY";
    case Resource::Role::size: return "TW_SIZE";
    case Resource::Role::stride: return "TW_STRIDE";
    case Resource::Role::offset: return "TW_OFFSET";
    case Resource::Role::scratch: return "TW_SCRATCH";
    default: return "TW_SCALAR";
  }
}

/// What the code assumes of each argument, as the bits of c/tables.h.
std::string define_facts(CFile& file, const ir::Signature& signature, const LaunchFacts& facts) {
  Shape bits;
  for (std::size_t position = 0; position < facts.tensors.size(); ++position) {
    const TensorFacts& has = facts.tensors[position];
    const int all = (has.unit_stride ? 1 : 0) | (has.aligned ? 2 : 0) | (has.disjoint ? 4 : 0) |
                    (has.narrow ? 8 : 0);
    bits.push_back(signature.arguments[position].type.is_scalar() ? 0 : all);
  }
  return file.define("facts", "const unsigned char", "[] = " + c_list(bits) + ";");
}

/// The initialiser of a `tw_variant`, after its drivers.
std::string describe_variant(CFile& file, const GeneratedKernel& code) {
  const ir::Function& lowered = GeneratedKernelInternals::interface_of(code);
  const LaunchFacts& facts = lowered.assumptions->facts;
  std::vector<std::string> resources;
  for (const Resource& each : code.resources()) {
    resources.push_back(fmt::format("{{{}, {}, {}, {}, {}}}", c_role(each.role), each.argument,
                                    each.axis, c_enumerator(each.type), each.byte_offset));
  }
  const std::size_t scalar_bytes = abi::scalar_bytes(code.resources());
  file.room.memories = std::max(file.room.memories, resources.size());
  file.room.scalar_bytes = std::max({file.room.scalar_bytes, scalar_bytes, facts.tensors.size()});

  const std::optional<ir::Cover>& cover = lowered.signature->cover;
  const std::string assumed = define_facts(file, *lowered.signature, facts);
  const std::string source = define_source(file, code);
  return fmt::format(
      "{}, {}, {}, &{}, {}, {}, {}, {{{}}}, {}, {}", assumed, facts.wide_index, facts.specialised,
      source,
      file.define_array("resources", "tw_resource", resources, "{TW_SCALAR, 0, 0, TW_I32, 0}"),
      resources.size(), scalar_bytes, fmt::join(code.group_size(), ", "),
      cover && cover->scope == ir::Scope::item ? ir::items_as_written(lowered) : 1,
      lowered.most_groups);
}

/// From the fastest to one that takes any launch. Every mixture of facts would be too many.
std::vector<LaunchFacts> usual_variants(const compile::CanonicalForm& canonical) {
  std::vector<LaunchFacts> variants{
      abi::likely_facts(*canonical.function.signature, canonical.size_limit)};
  const auto add_without = [&](LaunchFacts facts, bool TensorFacts::* fact) {
    facts.disjoint = false;
    for (TensorFacts& tensor : facts.tensors) tensor.*fact = false;
    return variants.emplace_back(std::move(facts));
  };
  add_without(variants.front(), &TensorFacts::aligned);
  variants.push_back(variants.front());
  variants.back().specialised = false;
  LaunchFacts apart = add_without(variants.back(), &TensorFacts::aligned);
  LaunchFacts any =
      add_without(add_without(apart, &TensorFacts::disjoint), &TensorFacts::unit_stride);
  apart.wide_index = any.wide_index = true;
  add_without(apart, &TensorFacts::narrow);
  add_without(any, &TensorFacts::narrow);
  return variants;
}

class KernelTableWriter {
 public:
  KernelTableWriter(CFile& file, const Kernel& kernel, const Target& target,
                    const std::vector<TensorFormat>& formats)
      : file_{file},
        target_{target},
        formats_{formats},
        function_{KernelInternals::function(kernel)},
        signature_{*function_.signature},
        canonical_{compile::canonicalise(kernel, target)} {}

  KernelTables write(std::vector<LaunchFacts> wanted) {
    const std::size_t required = wanted.size() + 1;
    std::ranges::copy(usual_variants(canonical_), std::back_inserter(wanted));
    for (std::size_t number = 0; number < wanted.size(); ++number) {
      try {
        add_variant(wanted[number]);
      } catch (const Error& error) {
        // A launch that needs such a variant is refused, as it is in the library.
        if (number < required || error.kind() != Error::Kind::user) throw;
      }
    }

    KernelTables tables;
    std::vector<std::string> parameters;
    for (int position = 0; const ir::Argument& argument : signature_.arguments) {
      parameters.push_back(describe_parameter(file_, argument, formats_[position]));
      const Resource memory{{}, Resource::Role::memory, {}, {}, position++};
      tables.constants.push_back(
          argument.owned ? define_constant(file_, any_code_->owned_bytes(memory), parameters.back())
                         : "");
    }
    tables.parameters = file_.define_array("parameters", "tw_parameter", parameters,
                                           "{\"\", TW_I32, NULL, 0, {0}, false, false}");
    const std::vector<std::string> fields{c_string(signature_.name),
                                          tables.parameters,
                                          fmt::to_string(parameters.size()),
                                          define_overlap_rules(),
                                          define_requirements(),
                                          define_specialisations(),
                                          describe_grid(),
                                          c_integer(canonical_.size_limit),
                                          c_integer(limits::narrow_offset),
                                          file_.define_array("variants", "tw_variant", rows_, ""),
                                          fmt::to_string(rows_.size())};
    tables.kernel = file_.define("kernel", "const tw_kernel", " = " + c_list(fields, "") + ";");
    return tables;
  }

 private:
  void add_variant(LaunchFacts facts) {
    facts.tensors.resize(formats_.size());
    for (std::size_t position = 0; position < formats_.size(); ++position) {
      facts.tensors[position].format = formats_[position];
      // A CPU loads vectors as fast from any address.
      facts.tensors[position].aligned &= target_.kind != Target::Kind::cpu;
    }
    facts = abi::settle_facts(signature_, std::move(facts));
    facts.disjoint = false;  // Each tensor says so itself by now.
    if (std::ranges::find(generated_, facts) != generated_.end()) return;
    generated_.push_back(facts);
    for (const Build& build : builds_for(target_)) {
      any_code_ = compile::generate_to_build(canonical_, target_, facts, build.target);
      rows_.push_back(
          fmt::format("{{{}, {}}}", build.drivers, describe_variant(file_, *any_code_)));
    }
  }

  /// A row for each argument, with a letter for each one up to itself.
  std::string define_overlap_rules() {
    std::vector<std::string> rows;
    for (int a = 0; a < std::ssize(formats_); ++a) {
      std::string letters;
      for (int b = 0; b <= a; ++b) {
        const abi::Sharing sharing = abi::find_sharing_at_any_size(function_, a, b);
        const bool is_view = sharing == abi::Sharing::one_view && !has_texels(formats_[a]) &&
                             !has_texels(formats_[b]);
        const char otherwise = is_view ? 'v' : 'n';
        letters += sharing == abi::Sharing::anything ? '.' : otherwise;
      }
      rows.push_back(c_string(letters));
    }
    return file_.define_array("sharing", "char* const", rows, "NULL");
  }

  std::string define_requirements() {
    std::vector<std::string> rows;
    for (const ir::Requirement& each : signature_.requirements) {
      const std::string text =
          ir::spell(each.condition, signature_) + (each.message.empty() ? "" : ": ") + each.message;
      rows.push_back(fmt::format("{{{}, {}}}", define_expression(file_, each.condition),
                                 c_string(text.substr(0, longest_piece))));
    }
    rows.emplace_back("{NULL, NULL}");
    return file_.define_array("requirements", "tw_requirement", rows, "");
  }

  std::vector<std::string> define_each(const std::vector<ir::HostExpression>& expressions) {
    std::vector<std::string> names;
    names.reserve(expressions.size());
    for (const ir::HostExpression& each : expressions)
      names.push_back(define_expression(file_, each));
    return names;
  }

  std::string define_specialisations() {
    std::vector<std::string> names = define_each(signature_.specialisations);
    names.emplace_back("NULL");
    return file_.define_array("conditions", "tw_expression", names, "");
  }

  std::string describe_grid() {
    const std::optional<ir::Cover>& cover = signature_.cover;
    if (!cover) return "-1, NULL, " + c_list(define_each(signature_.group_counts), "NULL");
    std::vector<std::string> axes;
    for (int axis = 0; axis < rank_of(cover->tile); ++axis) {
      const auto window = std::ranges::find(cover->window, axis, &ir::WindowAxis::axis);
      const bool is_clipped = window != cover->window.end();
      axes.push_back(fmt::format("{{{}, {}, {}}}", cover->tile[axis],
                                 is_clipped ? window->first_argument : -1,
                                 is_clipped && window->skips_tiles));
    }
    return fmt::format("{}, {}, {{NULL}}", cover->argument,
                       file_.define_array("cover", "tw_covered_axis", axes, "{1, -1, false}"));
  }

  CFile& file_;
  const Target& target_;
  const std::vector<TensorFormat>& formats_;
  const ir::Function& function_;
  const ir::Signature& signature_;
  compile::CanonicalForm canonical_;
  std::vector<LaunchFacts> generated_;
  std::vector<std::string> rows_;
  std::optional<GeneratedKernel> any_code_;
};

}  // namespace

std::string describe_parameter(CFile& file, const ir::Argument& argument, TensorFormat format) {
  const ir::Type& type = argument.type;
  return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", c_string(argument.name),
                     c_enumerator(argument.declared_element()),
                     type.is_scalar() ? "NULL" : "&" + define_format(file, format, type),
                     type.rank(), c_list(type.shape), argument.read, argument.written);
}

KernelTables define_kernel(CFile& file, const Kernel& kernel, const Target& target,
                           const std::vector<TensorFormat>& formats,
                           std::vector<LaunchFacts> extra) {
  return KernelTableWriter{file, kernel, target, formats}.write(std::move(extra));
}

}  // namespace tw::aot
