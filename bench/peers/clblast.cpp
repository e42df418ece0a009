#include <fmt/format.h>

#include <array>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "peers/opencl_calls.hpp"
#include "peers/peer.hpp"
#include "peers/shared_library.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr int row_major = 101;
constexpr int no_transpose = 111;
constexpr int transpose = 112;

cl_device_id find_device(const std::string& wanted) {
  constexpr cl_uint most = 64;
  std::array<cl_platform_id, most> platforms{};
  cl_uint platform_count = 0;
  check(clGetPlatformIDs(most, platforms.data(), &platform_count), "clGetPlatformIDs");
  for (cl_platform_id platform : std::span{platforms}.first(std::min(platform_count, most))) {
    std::array<cl_device_id, most> devices{};
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, most, devices.data(), &count) != 0) continue;
    for (cl_device_id device : std::span{devices}.first(std::min(count, most))) {
      std::array<char, 1024> name{};
      check(clGetDeviceInfo(device, CL_DEVICE_NAME, name.size() - 1, name.data(), nullptr),
            "clGetDeviceInfo");
      if (std::string_view{name.data()}.find(wanted) != std::string_view::npos) return device;
    }
  }
  throw std::runtime_error{"no OpenCL device is named " + wanted};
}

template <class T>
class ClBlast final : public Peer {
 public:
  ClBlast(const SharedLibrary& library, PeerTask task)
      : gemm_{library.function<Gemm>(prefix() + "gemmWithTempBuffer")},
        task_{std::move(task)},
        n_{static_cast<std::size_t>(task_.product.n())},
        k_{static_cast<std::size_t>(task_.product.k())},
        ldb_{static_cast<std::size_t>(task_.product.b->columns())},
        b_order_{task_.product.transpose_b ? transpose : no_transpose},
        device_{find_device(task_.device_name)},
        context_{create("clCreateContext", clCreateContext, clReleaseContext, nullptr, 1, &device_,
                        nullptr, nullptr)},
        queue_{create("clCreateCommandQueue", clCreateCommandQueue, clReleaseCommandQueue,
                      context_.get(), device_, 0)},
        a_{upload(*task_.product.a)},
        b_{upload(*task_.product.b)},
        c_{upload(poisoned_output())},
        scratch_{allocate(scratch_bytes(library))} {}

  [[nodiscard]] std::string description() const override { return "as shipped, not tuned"; }

  double run(int repeats) override {
    return back_to_back([&] { start(); },
                        [&] { check(clFinish(queue_.get()), "clFinish"); })(repeats);
  }

  [[nodiscard]] Matrix result() const override {
    Matrix c = poisoned_output();
    check(clEnqueueReadBuffer(queue_.get(), c_.get(), CL_TRUE, 0, c.bytes().size(),
                              c.bytes().data(), 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
    return c;
  }

 private:
  using Size = std::size_t;
  using Gemm = int(int layout, int transpose_a, int transpose_b, Size m, Size n, Size k, T alpha,
                   cl_mem a, Size a_offset, Size lda, cl_mem b, Size b_offset, Size ldb, T beta,
                   cl_mem c, Size c_offset, Size ldc, cl_command_queue* queue, cl_event* event,
                   cl_mem scratch);
  using ScratchSize = int(int layout, int transpose_a, int transpose_b, Size m, Size n, Size k,
                          Size a_offset, Size lda, Size b_offset, Size ldb, Size c_offset, Size ldc,
                          cl_command_queue* queue, Size* bytes);

  void start() {
    cl_command_queue queue = queue_.get();
    for_each_slab(task_, [&](std::size_t first, std::size_t rows) {
      check(gemm_(row_major, no_transpose, b_order_, rows, n_, k_, 1, a_.get(), first * k_, k_,
                  b_.get(), 0, ldb_, 0, c_.get(), 0, n_, &queue, nullptr, scratch_.get()),
            "gemm");
    });
  }

  static std::string prefix() { return std::is_same_v<T, float> ? "CLBlastS" : "CLBlastD"; }

  [[nodiscard]] Matrix poisoned_output() const {
    return Matrix::poisoned(task_.product.type(), task_.slab_rows, task_.product.n());
  }

  [[nodiscard]] Owned<cl_mem> allocate(std::size_t bytes) const {
    return create("clCreateBuffer", clCreateBuffer, clReleaseMemObject, context_.get(),
                  CL_MEM_READ_WRITE, bytes, nullptr);
  }

  [[nodiscard]] Owned<cl_mem> upload(const Matrix& matrix) const {
    const auto bytes = matrix.bytes();
    Owned<cl_mem> buffer = allocate(bytes.size());
    check(clEnqueueWriteBuffer(queue_.get(), buffer.get(), CL_TRUE, 0, bytes.size(), bytes.data(),
                               0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
    return buffer;
  }

  /// Given no room to pack its operands in, CLBlast would allocate some in every timed call.
  [[nodiscard]] std::size_t scratch_bytes(const SharedLibrary& library) const {
    auto* const query = library.function<ScratchSize>(prefix() + "GemmTempBufferSize");
    std::size_t most = 1;
    cl_command_queue queue = queue_.get();
    for_each_slab(task_, [&](std::size_t first, std::size_t rows) {
      std::size_t bytes = 0;
      check(query(row_major, no_transpose, b_order_, rows, n_, k_, first * k_, k_, 0, ldb_, 0, n_,
                  &queue, &bytes),
            "GemmTempBufferSize");
      most = std::max(most, bytes);
    });
    return most;
  }

  Gemm* gemm_;
  PeerTask task_;
  std::size_t n_;
  std::size_t k_;
  std::size_t ldb_;
  int b_order_;
  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_mem> a_;
  Owned<cl_mem> b_;
  Owned<cl_mem> c_;
  Owned<cl_mem> scratch_;
};

}  // namespace

std::unique_ptr<Peer> open_clblast(const PeerTask& task) {
  const auto library = SharedLibrary::open({"libclblast.so.1"});
  if (!library) return nullptr;
  if (task.product.type() == tw::f32) return std::make_unique<ClBlast<float>>(*library, task);
  if (task.product.type() == tw::f64) return std::make_unique<ClBlast<double>>(*library, task);
  return nullptr;
}

}  // namespace bench
