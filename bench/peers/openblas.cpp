#include <fmt/format.h>

#include <type_traits>
#include <utility>

#include "peers/peer.hpp"
#include "peers/shared_library.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr int row_major = 101;
constexpr int no_transpose = 111;
constexpr int transpose = 112;

template <class T>
class OpenBlas final : public Peer {
 public:
  OpenBlas(const SharedLibrary& library, PeerTask task)
      : library_{library},
        gemm_{library.function<Gemm>(std::is_same_v<T, float> ? "cblas_sgemm" : "cblas_dgemm")},
        task_{std::move(task)},
        c_{Matrix::poisoned(task_.product.type(), task_.slab_rows, task_.product.n())} {}

  [[nodiscard]] std::string description() const override {
    return fmt::format("{} core, {} threads", library_.function<char*()>("openblas_get_corename")(),
                       library_.function<int()>("openblas_get_num_threads")());
  }

  double run(int repeats) override {
    return back_to_back([&] { start(); })(repeats);
  }

  [[nodiscard]] Matrix result() const override { return c_; }

 private:
  using Gemm = void(int order, int transpose_a, int transpose_b, int m, int n, int k, T alpha,
                    const T* a, int lda, const T* b, int ldb, T beta, void* c, int ldc);

  void start() {
    const Product& product = task_.product;
    const auto& a = std::get<std::vector<T>>(product.a->values());
    const auto& b = std::get<std::vector<T>>(product.b->values());
    const auto n = static_cast<int>(product.n());
    const auto k = static_cast<int>(product.k());
    for_each_slab(task_, [&](std::int64_t first, std::int64_t rows) {
      gemm_(row_major, no_transpose, product.transpose_b ? transpose : no_transpose,
            static_cast<int>(rows), n, k, 1, a.data() + (first * k), k, b.data(),
            static_cast<int>(product.b->columns()), 0, c_.bytes().data(), n);
    });
  }

  SharedLibrary library_;
  Gemm* gemm_;
  PeerTask task_;
  Matrix c_;
};

}  // namespace

std::unique_ptr<Peer> open_openblas(const PeerTask& task) {
  if (task.target.kind != tw::Target::Kind::cpu) return nullptr;
  const auto library = SharedLibrary::open({"libopenblas.so.0"});
  if (!library) return nullptr;
  if (task.product.type() == tw::f32) return std::make_unique<OpenBlas<float>>(*library, task);
  if (task.product.type() == tw::f64) return std::make_unique<OpenBlas<double>>(*library, task);
  return nullptr;
}

}  // namespace bench
