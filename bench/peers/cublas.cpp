#include <fmt/format.h>

#include <array>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "peers/peer.hpp"
#include "peers/shared_library.hpp"
#include "timing.hpp"

namespace bench {
namespace {

// The values of CUDA's enumerations, so that this builds without its headers.
constexpr int host_to_device = 1;
constexpr int device_to_host = 2;
constexpr int no_transpose = 0;
constexpr int transpose = 1;
constexpr int default_algorithm = -1;
constexpr int no_reduced_precision_sums = 16;

template <class T>
constexpr T zero = 0;
template <class T>
constexpr T one = 1;

int cuda_type(tw::DataType type) {
  switch (type) {
    case tw::f16: return 2;
    case tw::bf16: return 14;
    case tw::f64: return 1;
    case tw::i8: return 3;
    case tw::i32: return 10;
    default: return 0;
  }
}

/// The type of a product's sums, and its two factors in that type.
struct Arithmetic {
  int compute_type;
  const void* alpha;
  const void* beta;
};

Arithmetic arithmetic_of(const Product& product) {
  if (product.type() == tw::f64) return {70, &one<double>, &zero<double>};
  if (product.type() == tw::i8) return {72, &one<std::int32_t>, &zero<std::int32_t>};
  return {product.precision == tw::Precision::tf32 ? 77 : 68, &one<float>, &zero<float>};
}

/// A library whose functions give a status, which every call checks.
class CudaLibrary {
 public:
  [[nodiscard]] static std::optional<CudaLibrary> open(std::string_view name, int version,
                                                       const char* explain) {
    const std::string file = fmt::format("lib{}.so.{}", name, version);
    const auto library = SharedLibrary::open({file, "/usr/local/cuda/lib64/" + file});
    if (!library) return std::nullopt;
    return CudaLibrary{*library, library->function<const char*(int)>(explain)};
  }

  /// The function `name`, as one that throws on failure.
  template <class... Parameters>
  [[nodiscard]] auto checked(const char* name) const {
    return [name, call = unchecked<Parameters...>(name), explain = explain_](Parameters... values) {
      if (const int status = call(values...); status != 0) {
        throw std::runtime_error{fmt::format("{} gave {}: {}", name, status, explain(status))};
      }
    };
  }

  template <class... Parameters>
  [[nodiscard]] auto* unchecked(const char* name) const {
    return library_.function<int(Parameters...)>(name);
  }

 private:
  CudaLibrary(SharedLibrary library, const char* (*explain)(int))
      : library_{library}, explain_{explain} {}

  SharedLibrary library_;
  const char* (*explain_)(int);
};

/// Device memory or a handle, with the function that releases it.
using Resource = std::unique_ptr<void, int (*)(void*)>;

/// Makes the CUDA device called `wanted` current, or else the first, and gives its name.
std::string select_device(const CudaLibrary& runtime, const std::string& wanted) {
  const auto name_of = [&](int device) {
    // cudaDeviceProp grows between versions, but always starts with the name.
    alignas(std::max_align_t) std::array<char, 8192> properties{};
    runtime.checked<void*, int>("cudaGetDeviceProperties")(properties.data(), device);
    return std::string{properties.data()};
  };
  int count = 0;
  runtime.checked<int*>("cudaGetDeviceCount")(&count);
  int device = 0;
  while (device < count && name_of(device) != wanted) ++device;
  if (device == count) device = 0;
  runtime.checked<int>("cudaSetDevice")(device);
  return name_of(device);
}

class CuBlas final : public Peer {
 public:
  CuBlas(const CudaLibrary& runtime, const CudaLibrary& blas, PeerTask task)
      : runtime_{runtime},
        task_{std::move(task)},
        device_name_{select_device(runtime, task_.device_name)},
        handle_{create_handle(blas)},
        a_{upload(*task_.product.a)},
        b_{upload(*task_.product.b)},
        c_{upload(poisoned_output())},
        gemm_{blas.checked<void*, int, int, int, int, int, const void*, const void*, int, int,
                           const void*, int, int, const void*, void*, int, int, int, int>(
            "cublasGemmEx")},
        synchronize_{runtime.checked<>("cudaDeviceSynchronize")} {
    blas.checked<void*, int>("cublasSetMathMode")(handle_.get(), no_reduced_precision_sums);
    blas.checked<void*, int*>("cublasGetVersion_v2")(handle_.get(), &version_);
  }

  [[nodiscard]] std::string description() const override {
    return fmt::format("version {}, on {}", version_, device_name_);
  }

  double run(int repeats) override {
    return back_to_back([&] { start(); }, synchronize_)(repeats);
  }

  [[nodiscard]] Matrix result() const override {
    Matrix c = poisoned_output();
    copy(c.bytes().data(), c_.get(), c.bytes().size(), device_to_host);
    return c;
  }

 private:
  using Gemm = void(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                    const void* alpha, const void* a, int a_type, int lda, const void* b,
                    int b_type, int ldb, const void* beta, void* c, int c_type, int ldc,
                    int compute_type, int algorithm);

  void start() {
    const Product& product = task_.product;
    const auto [compute_type, alpha, beta] = arithmetic_of(product);
    const int type = cuda_type(product.type());
    const auto n = static_cast<int>(product.n());
    const auto k = static_cast<int>(product.k());
    const auto row_bytes = product.k() * static_cast<std::int64_t>(tw::size_of(product.type()));

    // cuBLAS is column-major, so it sees our matrices transposed: ask it for b' x a' = c'.
    for_each_slab(task_, [&](std::int64_t first, std::int64_t rows) {
      const void* a = static_cast<const std::byte*>(a_.get()) + (first * row_bytes);
      gemm_(handle_.get(), product.transpose_b ? transpose : no_transpose, no_transpose, n,
            static_cast<int>(rows), k, alpha, b_.get(), type,
            static_cast<int>(product.b->columns()), a, type, k, beta, c_.get(),
            cuda_type(product.result_type()), n, compute_type, default_algorithm);
    });
  }

  [[nodiscard]] static Resource create_handle(const CudaLibrary& blas) {
    void* handle = nullptr;
    blas.checked<void**>("cublasCreate_v2")(&handle);
    return {handle, blas.unchecked<void*>("cublasDestroy_v2")};
  }

  [[nodiscard]] Matrix poisoned_output() const {
    return Matrix::poisoned(task_.product.result_type(), task_.slab_rows, task_.product.n());
  }

  void copy(void* to, const void* from, std::size_t bytes, int direction) const {
    runtime_.checked<void*, const void*, std::size_t, int>("cudaMemcpy")(to, from, bytes,
                                                                         direction);
  }

  [[nodiscard]] Resource upload(const Matrix& matrix) const {
    void* address = nullptr;
    runtime_.checked<void**, std::size_t>("cudaMalloc")(&address, matrix.bytes().size());
    Resource memory{address, runtime_.unchecked<void*>("cudaFree")};
    copy(address, matrix.bytes().data(), matrix.bytes().size(), host_to_device);
    return memory;
  }

  CudaLibrary runtime_;
  PeerTask task_;
  std::string device_name_;
  Resource handle_;
  Resource a_;
  Resource b_;
  Resource c_;
  std::function<Gemm> gemm_;
  std::function<void()> synchronize_;
  int version_ = 0;
};

}  // namespace

std::unique_ptr<Peer> open_cublas(const PeerTask& task) {
  if (!task.target.has_inline_ptx && task.device_name.find("NVIDIA") == std::string::npos) {
    return nullptr;
  }
  for (const int version : {13, 12}) {
    const auto runtime = CudaLibrary::open("cudart", version, "cudaGetErrorString");
    const auto blas = CudaLibrary::open("cublas", version, "cublasGetStatusString");
    if (runtime && blas) return std::make_unique<CuBlas>(*runtime, *blas, task);
  }
  return nullptr;
}

}  // namespace bench
