// Has a launcher plan its stages on a device that runs nothing, and writes those down.

#include <fmt/format.h>

#include <map>
#include <utility>

#include "abi/generated_kernel_internals.hpp"
#include "aot/expressions.hpp"
#include "aot/host_function.hpp"
#include "runtime/launch/launchable.hpp"
#include "runtime/launch/plan.hpp"
#include "support/nibbles.hpp"

namespace tw {
namespace aot {
namespace {

using runtime::Fence;
using runtime::Fences;
using runtime::Memory;

[[noreturn]] void refuse_to_run() {
  fail({}, "replay: a launcher may only add stages, since its device runs nothing");
}

class NoMemory final : public Memory {
 public:
  void read(std::size_t /*offset*/, std::span<std::byte> /*bytes*/) const override {
    refuse_to_run();
  }
  void write(std::size_t /*offset*/, std::span<const std::byte> /*bytes*/) const override {}
  void gather(const runtime::Rectangles& /*from*/, std::span<std::byte> /*bytes*/) const override {
    refuse_to_run();
  }
  void scatter(const runtime::Rectangles& /*to*/,
               std::span<const std::byte> /*bytes*/) const override {}
  std::shared_ptr<const Fence> zero(Fences /*after*/) const override {
    return std::make_shared<Past>();
  }
  [[nodiscard]] std::unique_ptr<Memory> part(std::size_t /*offset*/,
                                             std::size_t /*bytes*/) const override {
    refuse_to_run();
  }

 private:
  struct Past final : Fence {
    void wait() const override {}
    [[nodiscard]] double seconds_since(const Fence& /*first*/) const override { return 0; }
  };
};

class NoBackend final : public runtime::Backend {
 public:
  explicit NoBackend(const Target& target)
      : info_{.name = target.name,
              .platform = "ahead of time",
              .driver_version = "",
              .reported = target} {}

  [[nodiscard]] const runtime::BackendInfo& info() const override { return info_; }
  std::unique_ptr<Memory> allocate(std::size_t /*bytes*/) override {
    return std::make_unique<NoMemory>();
  }
  std::unique_ptr<Memory> allocate(const runtime::ImageShape& /*image*/) override {
    return std::make_unique<NoMemory>();
  }
  [[nodiscard]] bool has_narrow_texels(DataType /*type*/, int /*components*/) const override {
    return false;
  }
  std::unique_ptr<runtime::Program> build(const GeneratedKernel& /*code*/) override {
    refuse_to_run();
  }
  std::unique_ptr<runtime::Program> load(const GeneratedKernel& /*code*/,
                                         std::span<const std::byte> /*binary*/) override {
    return nullptr;
  }
  std::shared_ptr<const Fence> mark(Fences /*after*/) override { refuse_to_run(); }
  void flush() override {}
  void wait() override {}

 private:
  runtime::BackendInfo info_;
};

/// The stages of one example.
class Recording {
 public:
  Recording(HostFunction& function, const writer::Emitter& emit, const Device& device,
            const HostOperands& operands, const Example& example)
      : function_{function}, emit_{emit} {
    if (example.size() != operands.size())
      emit.refuse("an example has {} arguments, not {}", example.size(), operands.size());
    for (std::size_t number = 0; number < operands.size(); ++number) {
      const auto* tensor = std::get_if<TensorOperand>(&operands[number]);
      const auto* shape = std::get_if<Shape>(&example[number]);
      if ((tensor == nullptr) != (shape == nullptr) ||
          (tensor != nullptr && tensor->rank() != rank_of(*shape)))
        emit.refuse("argument {} of an example must be {}", number,
                    tensor ? fmt::format("a shape of rank {}", tensor->rank()) : "a scalar");
      tensor ? add_tensor(device, *tensor, *shape)
             : add_scalar(std::get<Operand>(operands[number]), std::get<Scalar>(example[number]));
    }
  }

  /// The C that tells whether a call is like the example.
  [[nodiscard]] const std::string& test() const { return test_; }

  void write(const Launcher& launcher) {
    const std::shared_ptr<runtime::Launchable>& kernel = runtime::Internals::kernel(launcher);
    runtime::Plan plan{kernel->device(), runtime::Plan::Purpose::query};
    kernel->add_to(plan, arguments_, runtime::Internals::options(launcher).window,
                   emit_.location());
    for (const runtime::Stage& stage : plan.stages()) {
      const runtime::CheckedLaunch& checked = *stage.checked;
      const ir::Assumptions& assumed =
          *GeneratedKernelInternals::interface_of(checked.variant->code()).assumptions;
      HostOperands operands;
      for (std::size_t position = 0; position < checked.arguments.size(); ++position) {
        if (assumed.source->signature->arguments[position].owned) continue;
        if (const auto* tensor = std::get_if<abi::TensorArgument>(&checked.arguments[position])) {
          operands.emplace_back(operand_for(*stage.allocations[position], *tensor));
        } else {
          operands.emplace_back(
              Operand{std::get<Scalar>(checked.arguments[position]), emit_.location()});
        }
      }
      function_.writer().launch(KernelInternals::wrap(*assumed.source), operands, {},
                                emit_.location());
    }
  }

 private:
  struct Whole {
    TensorOperand operand;
    TensorGeometry geometry;
  };

  void add_tensor(const Device& device, const TensorOperand& operand, const Shape& shape) {
    const int position = function_.position_of(emit_, operand);
    const Tensor tensor = device.allocate(
        operand.type(), shape, function_.declared(position).format.value_or(TensorFormat{}),
        emit_.location());
    wholes_.emplace(runtime::Internals::state(tensor).allocation.get(),
                    Whole{operand, {shape, tensor.strides()}});
    arguments_.emplace_back(tensor);
    test_ +=
        fmt::format(" && tw_is_dense_of(&v[{}], (const int64_t[]){})", position, c_list(shape));
  }

  void add_scalar(const Operand& operand, Scalar value) {
    const ir::Id id = emit_.use(operand);
    const std::optional<Scalar> adopted = adopt(value, emit_.element(id));
    if (!adopted) emit_.refuse("{} does not fit {}", to_string(value), name_of(emit_.element(id)));
    arguments_.emplace_back(*adopted);
    test_ += fmt::format(" && {} == {}", function_.compute(emit_, id), c_bits(*adopted));
  }

  TensorOperand operand_for(const runtime::Allocation& memory, const abi::TensorArgument& tensor) {
    if (!wholes_.contains(&memory)) {
      if (!memory.is_placeholder)
        emit_.refuse("a stage takes a tensor that is no argument and no temporary; use with_owned");
      const Shape all =
          as_counted(tensor.element,
                     {Shape{static_cast<std::int64_t>(memory.bytes / size_of(tensor.element))}})
              .shape;
      wholes_.emplace(
          &memory, Whole{function_.writer().temporary(tensor.element, {all[0]}, emit_.location()),
                         {all, {1}}});
    }
    const Whole& whole = wholes_.at(&memory);
    const TensorGeometry part =
        as_counted(tensor.element, {tensor.shape, tensor.strides, tensor.offset});
    if (part == whole.geometry) return whole.operand;
    return function_.writer().view(whole.operand, {part.shape.begin(), part.shape.end()},
                                   {part.strides.begin(), part.strides.end()}, part.offset,
                                   emit_.location());
  }

  HostFunction& function_;
  const writer::Emitter& emit_;
  std::vector<Argument> arguments_;
  std::map<const runtime::Allocation*, Whole> wholes_;
  std::string test_ = "true";
};

}  // namespace
}  // namespace aot

void HostWriter::replay(const std::function<Launcher(const Device&)>& make,
                        const HostOperands& operands, const std::vector<Example>& examples,
                        const Body& otherwise, SourceLocation location) {
  const writer::Emitter emit = function_.emitter("replay", location);
  const Device device = runtime::Internals::make_device(std::make_unique<aot::NoBackend>(target()));
  const Launcher launcher = make(device);
  std::vector<std::pair<std::string, Body>> cases;
  for (const Example& example : examples) {
    const auto recording =
        std::make_shared<aot::Recording>(function_, emit, device, operands, example);
    cases.emplace_back(recording->test(), [recording, &launcher] { recording->write(launcher); });
  }
  const Body refuse = [&] {
    function_.write_refusal("there is no code for arguments of these shapes, strides and values");
  };
  function_.write_cases(cases, otherwise ? otherwise : refuse);
}

}  // namespace tw
