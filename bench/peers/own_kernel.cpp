#include <utility>

#include "contest.hpp"
#include "peers/peer.hpp"
#include "timing.hpp"

namespace bench {
namespace {

class OwnKernel final : public Peer {
 public:
  OwnKernel(const tw::Device& device, std::string description, std::function<void()> start,
            tw::Tensor out)
      : description_{std::move(description)},
        job_{back_to_back(std::move(start), [device] { device.wait(); })},
        out_{std::move(out)} {}

  [[nodiscard]] std::string description() const override { return description_; }
  double run(int repeats) override { return job_(repeats); }
  [[nodiscard]] Matrix result() const override { return download(out_); }

 private:
  std::string description_;
  Job job_;
  tw::Tensor out_;
};

}  // namespace

std::unique_ptr<Peer> own_kernel(const tw::Device& device, std::string description,
                                 std::function<void()> start, tw::Tensor out) {
  return std::make_unique<OwnKernel>(device, std::move(description), std::move(start),
                                     std::move(out));
}

}  // namespace bench
