#pragma once

#include <string>

#include "kernels/memo.hpp"
#include "kernels/recipes.hpp"
#include "tilewright/kernels/primitives.hpp"
#include "tilewright/stages.hpp"

/// What the device-wide primitives share.
namespace tw::kernels {

/// One launch of a primitive, while it chooses its stages.
struct Primitive {
  /// Adds the kernel that `write` gives. It is written once for each `key`, and each set of types
  /// and ranks.
  void add(std::string key, const std::function<Kernel()>& write,
           const std::vector<Argument>& arguments) const;
  /// Adds a stage that sets all of `tensor` to zero.
  void clear(const Tensor& tensor) const;

  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> text, Args&&... args) const {
    if (!holds)
      check(false, stages.location(), "{}: {}", name,
            fmt::format(text, std::forward<Args>(args)...));
  }

  /// The argument at `position`, with an outer axis of 1 if it has none.
  [[nodiscard]] Tensor lines(int position) const;
  /// The same, which must have this type, and the lines of the first argument. Unless `length` is
  /// `dynamic`, they must be so long.
  [[nodiscard]] Tensor lines(int position, DataType type, std::int64_t length) const;
  /// With the lines of `like`.
  [[nodiscard]] Tensor temporary(DataType type, const Tensor& like, std::int64_t length) const;

  const char* name;
  const Device& device;
  const Target& target;
  const Stages& stages;
  Memo<std::string, Launcher>& kernels;
};

[[nodiscard]] Launcher make_primitive(const Device& device, const char* name, int argument_count,
                                      std::function<void(const Primitive&)> add_stages,
                                      SourceLocation location);

/// How groups share a tensor's lines.
struct Partition {
  /// A group takes `elements` at a time. They come from several lines, if those are short and it
  /// `stacks` them.
  Partition(const Target& target, const Shape& shape, int elements, bool stacks);

  [[nodiscard]] std::string key() const { return fmt::format("{}x{}/{}", rows, step, most_parts); }

  int step;
  int rows;
  std::int64_t parts;  ///< Of each line.
  int most_parts;      ///< A tile of this length holds one element for each of them.
  std::int64_t share;  ///< The length of a part, in whole steps.
};

/// The part that a group takes, in a kernel whose next argument is the `share`.
class OwnPart {
 public:
  /// `per_part` has the lines of `src`, and one element for each of their parts.
  OwnPart(KernelWriter& w, const Partition& partition, const TensorOperand& src,
          const TensorOperand& per_part);

  /// Of the group's first line.
  [[nodiscard]] Coords at(const Operand& position) const;
  [[nodiscard]] Value number() const { return cast(origin_.back(), index); }
  /// For the group's lines.
  [[nodiscard]] Shape shape(std::int64_t length) const;
  [[nodiscard]] Value places(std::int64_t length) const { return w_.iota(shape(length), -1); }

  /// The body gets the position at which each step starts.
  void for_each_step(const std::function<void(const Value&)>& body) const;
  [[nodiscard]] Value load(const TensorOperand& tensor, const Value& start,
                           const Sampler& sampler = {}) const;
  /// Which elements of a step lie within the line.
  [[nodiscard]] Value is_inside(const Value& start) const {
    return places(step_) < length_ - start;
  }
  /// The sum of what `per_part` has for the parts before this one.
  [[nodiscard]] Value sum_before(const TensorOperand& per_part) const;

  [[nodiscard]] Value first() const { return first_; }
  [[nodiscard]] Value end() const { return end_; }

 private:
  KernelWriter& w_;
  int rows_;
  int step_;
  int most_parts_;
  Value share_;
  Coords origin_;
  Value length_;
  Value first_;
  Value end_;
};

/// How many elements a group takes at a time, if it holds a few tiles of them in local memory.
[[nodiscard]] int elements_at_a_time(const Target& target);

[[nodiscard]] inline TensorInfo like(const Tensor& tensor) {
  return any_sizes(tensor.type(), static_cast<int>(tensor.shape().size()));
}

/// A tile of one element, as a scalar.
[[nodiscard]] inline Value only(const Value& tile) { return reshape(tile, {}); }

[[nodiscard]] bool is_dense(const Tensor& tensor);
/// Of a dense tensor.
[[nodiscard]] inline Tensor reshaped(const Tensor& tensor, Shape shape) {
  return tensor.view(std::move(shape), {}, tensor.offset());
}

}  // namespace tw::kernels
