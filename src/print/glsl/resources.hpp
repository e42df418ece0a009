#pragma once

#include <map>
#include <string>

#include "print/dialect.hpp"

namespace tw::print {

/// How GLSL ES declares what a kernel takes from its host, and reaches a buffer's elements.
class GlslResources {
 public:
  GlslResources(const ir::Function& function, const Target& target);

  [[nodiscard]] std::string declarations(const Interface& interface) const;
  /// What a flat access moves, as something that can be assigned.
  [[nodiscard]] Expression place(const ir::Op& access, const Operands& operands) const;
  [[nodiscard]] bool has_image_buffer() const { return has_image_buffer_; }

 private:
  /// A tensor as the lowered code uses it.
  struct Use {
    DataType element = u32;
    int components = 1;
    bool is_atomic = false;
  };

  [[nodiscard]] std::string declare_buffer(const Resource& buffer) const;
  [[nodiscard]] std::string declare_image(const Resource& image) const;

  const ir::Function& function_;
  const Target& target_;
  std::map<int, Use> uses_;  ///< By the argument's position.
  bool has_global_barrier_ = false;
  bool has_image_buffer_ = false;
};

}  // namespace tw::print
