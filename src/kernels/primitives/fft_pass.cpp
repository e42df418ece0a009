#include "kernels/primitives/fft_pass.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace tw::kernels {
namespace {

using Points = std::vector<Complex>;

Complex operator+(const Complex& a, const Complex& b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
Complex operator-(const Complex& a, const Complex& b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
Complex operator*(const Complex& a, const Operand& b) { return {a.real * b, a.imaginary * b}; }

/// `x` turned back by `step` of `steps` parts of a circle.
Complex turned(const Complex& x, std::int64_t step, std::int64_t steps) {
  step %= steps;
  if (step == 0) return x;
  if (4 * step == steps) return {x.imaginary, -x.real};
  const double angle =
      -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps);
  const double cosine = std::abs(std::cos(angle)) < 1e-15 ? 0 : std::cos(angle);
  const double sine = std::abs(std::sin(angle)) < 1e-15 ? 0 : std::sin(angle);
  return {fma(x.real, cosine, x.imaginary * -sine), fma(x.real, sine, x.imaginary * cosine)};
}

/// Of an odd prime. Points that mirror each other share their products.
Points transform_prime(const Points& x) {
  const std::int64_t count = std::ssize(x);
  Points sums;
  Points differences;
  for (std::int64_t at = 1; 2 * at < count; ++at) {
    sums.push_back(x[at] + x[count - at]);
    differences.push_back(x[at] - x[count - at]);
  }
  const auto weighted = [&](const Points& terms, std::int64_t frequency, double (*weight)(double),
                            Points partial) {
    for (std::int64_t at = 1; const Complex& term : terms) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(at++ * frequency % count) /
                           static_cast<double>(count);
      const Complex next = frequency == 0 ? term : term * weight(angle);
      partial.push_back(partial.empty() ? next : partial.back() + next);
    }
    return partial.back();
  };
  Points rising{weighted(sums, 0, nullptr, {x[0]})};
  Points falling;
  for (std::int64_t frequency = 1; 2 * frequency < count; ++frequency) {
    const Complex even = weighted(sums, frequency, [](double a) { return std::cos(a); }, {x[0]});
    const Complex odd =
        turned(weighted(differences, frequency, [](double a) { return std::sin(a); }, {}), 1, 4);
    rising.push_back(even + odd);
    falling.push_back(even - odd);
  }
  std::ranges::copy(falling.rbegin(), falling.rend(), std::back_inserter(rising));
  return rising;
}

/// Of a few points in registers, by Cooley and Tukey.
Points transform(const Points& x) {
  const std::int64_t count = std::ssize(x);
  if (count == 1) return x;
  if (count == 2) return {x[0] + x[1], x[0] - x[1]};
  const std::int64_t parts = count % 4 == 0 && count > 4 ? 4 : prime_factors(count).back();
  if (parts == count) return transform_prime(x);
  std::vector<Points> of_part;
  for (std::int64_t part = 0; part < parts; ++part) {
    Points own;
    for (std::int64_t at = part; at < count; at += parts) own.push_back(x[at]);
    of_part.push_back(transform(own));
  }
  std::vector<Points> of_frequency;
  for (std::int64_t frequency = 0; frequency < count / parts; ++frequency) {
    Points own;
    for (std::int64_t part = 0; part < parts; ++part)
      own.push_back(turned(of_part[part][frequency], part * frequency, count));
    of_frequency.push_back(transform(own));
  }
  Points result;
  for (std::int64_t at = 0; at < count; ++at)
    result.push_back(of_frequency[at % (count / parts)][at / (count / parts)]);
  return result;
}

/// Multiplies point `t` by `step` to the power of `t`, and by `first` if there is one.
Points twiddled(const Points& x, const Complex& step, const std::optional<Complex>& first = {}) {
  Points squares{step};
  std::vector<std::optional<Complex>> factors{first};
  Points result{first ? x[0] * *first : x[0]};
  for (std::size_t at = 1; at < x.size(); ++at) {
    if (at > 1 && std::has_single_bit(at)) squares.push_back(squares.back() * squares.back());
    const std::optional<Complex> lower = factors[at - std::bit_floor(at)];
    factors.emplace_back(lower ? *lower * squares.back() : squares.back());
    result.push_back(x[at] * *factors.back());
  }
  return result;
}

/// Of a group.
std::int64_t most_points(const Target& target, DataType type) {
  // Two buffers of pairs, with their padding.
  const auto fitting = static_cast<std::uint64_t>(target.local_memory_bytes) / (5 * size_of(type));
  return std::min<std::int64_t>(static_cast<std::int64_t>(std::bit_floor(fitting)),
                                is_cpu(target) ? 32768 : 4096);
}

std::int64_t largest_radix(const Target& target, DataType type) {
  if (is_cpu(target)) return target.vector_registers / 4;
  return has_many_registers(target) && type == f32 ? 16 : 8;
}

/// On a CPU the lines of a group are the components of its vectors. On a GPU each butterfly of each
/// line goes to a work-item.
class PassWriter {
 public:
  PassWriter(const Target& target, const FftPass& pass)
      : pass_{pass},
        radices_{even_factors(pass.length, largest_radix(target, pass.type))},
        is_serial_{is_cpu(target)},
        lines_{is_serial_ ? count_lanes(target, pass.type) : lines_on_gpu(target)},
        items_{is_serial_ ? 1
                          : block_for(lines_ * pass.length / radices_.front(), 32,
                                      std::min(target.max_group_size, 256))} {
    w_.set_group_size({items_});
  }

  Kernel write() && {
    // A CPU moves its lines in loops of their own, which are short enough to overlap their cache
    // misses.
    const std::size_t steps = radices_.size() + (is_serial_ ? 2 : 0);
    const Shape shape = is_serial_ ? Shape{2 * pass_.length, lines_} : Shape{2, pitch() * lines_};
    std::vector<TensorOperand> buffers;
    while (buffers.size() < std::min<std::size_t>(steps - 1, 2))
      buffers.push_back(w_.declare_local_tile("points", {pass_.type, shape}));
    std::size_t step = 0;
    if (is_serial_) load_lines(buffers[step++]);
    for (std::int64_t done = 1; const std::int64_t radix : radices_) {
      if (done > 1) w_.barrier();
      write_stage(radix, done, step > 0 ? &buffers[(step - 1) % 2] : nullptr,
                  step + 1 < steps ? &buffers[step % 2] : nullptr);
      done *= radix;
      ++step;
    }
    if (is_serial_) store_lines(buffers[(step - 1) % 2]);
    return w_.emit_kernel();
  }

 private:
  using enum FftPass::Across;

  [[nodiscard]] int lines_on_gpu(const Target& target) const {
    const std::int64_t points = std::min<std::int64_t>(most_points(target, pass_.type),
                                                       pass_.across == batch ? 2048 : 4096);
    return static_cast<int>(
        std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(points / pass_.length, 1, 128)));
  }

  /// Contiguous lines become the components of vectors a square at a time.
  void load_lines(const TensorOperand& buffer) {
    if (pass_.across != batch) {
      const Value line = w_.constant(index, 0);
      w_.for_range(0, pass_.length, 1, [&](const Value& place) {
        store_local(buffer, line, place, load(line, place));
      });
      return;
    }
    w_.for_range(0, 2 * pass_.length, lines_, [&](const Value& start) {
      const Value square = w_.load(src_, {0, 0, origin_[2], start}, {lines_, lines_}, of_item_);
      w_.store(buffer, transpose(square), {start, 0}, of_item_);
    });
  }

  void store_lines(const TensorOperand& buffer) {
    if (pass_.across == span) {
      const Value line = w_.constant(index, 0);
      w_.for_range(0, pass_.length, 1, [&](const Value& place) {
        store(line, place, load_local(buffer, line, place));
      });
      return;
    }
    w_.for_range(0, 2 * pass_.length, lines_, [&](const Value& start) {
      const Value square = w_.load(buffer, {start, 0}, {lines_, lines_}, of_item_);
      w_.store(dst_, transpose(square), {0, origin_[1], origin_[2], start}, of_item_);
    });
  }

  /// A stage with no buffer to read takes src, and one with none to write takes dst.
  void write_stage(std::int64_t radix, std::int64_t done, const TensorOperand* from,
                   const TensorOperand* to) {
    const std::int64_t butterflies = pass_.length / radix;
    // Neighbouring work-items take what lies side by side in the tensor.
    const bool runs_across =
        (from == nullptr && pass_.across != batch) || (to == nullptr && pass_.across == span);
    w_.for_range(
        w_.local_id(0), is_serial_ ? butterflies : butterflies * lines_, items_,
        [&](const Value& job) {
          const Value across = runs_across ? job % lines_ : job / butterflies;
          const Value along = runs_across ? job / lines_ : job % butterflies;
          const Value line = is_serial_ ? w_.constant(index, 0) : across;
          const Value number = is_serial_ ? job : along;
          Points x;
          for (std::int64_t at = 0; at < radix; ++at) {
            const Value place = number + at * butterflies;
            const Complex point =
                from != nullptr ? load_local(*from, line, place) : load(line, place);
            x.push_back(done == 1 ? oriented(point) : point);
          }
          const auto with_twiddles = [&] {
            if (done > 1)
              return twiddled(x, on_unit_circle(cast(number % done, pass_.type) *
                                                (-1.0 / static_cast<double>(done * radix))));
            return pass_.has_twiddles ? with_outer_twiddles(x, line, number) : x;
          };
          const Value first = number / done * (done * radix) + number % done;
          for (std::int64_t at = 0; const Complex& point : transform(with_twiddles())) {
            const Value place = first + at++ * done;
            const Complex result = done * radix == pass_.length ? oriented(point) * scale_ : point;
            to != nullptr ? store_local(*to, line, place, result) : store(line, place, result);
          }
        });
  }

  [[nodiscard]] Points with_outer_twiddles(const Points& x, const Value& line,
                                           const Value& number) {
    const Value in_span = origin_[3] / 2 + (is_serial_ ? w_.iota({lines_}, 0) : line);
    const Value frequency = cast(cast(in_span, u32) / cast(sharing_, u32), pass_.type);
    const Value turns = -frequency / cast(src_.dim(3) / 2 / sharing_, pass_.type);
    const Complex step = on_unit_circle(turns * (1.0 / static_cast<double>(x.size())));
    return twiddled(x, step,
                    on_unit_circle(turns * (cast(number, pass_.type) *
                                            (1.0 / static_cast<double>(pass_.length)))));
  }

  /// Odd, and with a gap after every 16 points, so that no stride keeps to a few banks.
  [[nodiscard]] std::int64_t pitch() const { return (pass_.length + pass_.length / 16) | 1; }

  /// Of the real part, or of the imaginary one.
  [[nodiscard]] Coords local_place(const Value& line, const Value& place, int part) const {
    return is_serial_ ? Coords{2 * place + part, 0}
                      : Coords{part, line * pitch() + place + place / 16};
  }

  [[nodiscard]] Shape lanes() const { return is_serial_ ? Shape{lines_} : Shape{}; }

  [[nodiscard]] Complex load_local(const TensorOperand& buffer, const Value& line,
                                   const Value& place) {
    return {w_.load(buffer, local_place(line, place, 0), lanes(), inside_),
            w_.load(buffer, local_place(line, place, 1), lanes(), inside_)};
  }

  void store_local(const TensorOperand& buffer, const Value& line, const Value& place,
                   const Complex& point) {
    w_.store(buffer, point.real, local_place(line, place, 0), inside_);
    w_.store(buffer, point.imaginary, local_place(line, place, 1), inside_);
  }

  /// The inverse transform is the same one, with the two parts of every point exchanged.
  [[nodiscard]] Complex oriented(const Complex& point) const {
    return pass_.is_inverse ? Complex{point.imaginary, point.real} : point;
  }

  [[nodiscard]] Complex load(const Value& line, const Value& place) {
    const Shape shape{is_serial_ ? 2 * lines_ : 2};
    const auto pairs = [&] {
      if (pass_.across == batch)
        return w_.load(src_, {0, 0, origin_[2] + line, 2 * place}, shape,
                       of_item_.border(3, Border::unchecked, Border::unchecked));
      if (pass_.across == groups)
        return w_.load(src_, {0, origin_[1], place, 2 * (origin_[2] + line)}, shape, of_item_);
      return w_.load(src_, {origin_[0], place, origin_[1], origin_[3] + 2 * line}, shape, of_item_);
    };
    const std::vector<Value> parts = deinterleave(pairs(), -1, 2);
    return {reshape(parts[0], lanes()), reshape(parts[1], lanes())};
  }

  void store(const Value& line, const Value& place, const Complex& point) {
    const Shape shape{is_serial_ ? lines_ : 1};
    const Value pairs =
        tw::interleave({reshape(point.real, shape), reshape(point.imaginary, shape)}, -1);
    if (pass_.across == span) {
      w_.store(dst_, pairs, {origin_[0], origin_[1], place, origin_[3] + 2 * line}, of_item_);
    } else {
      w_.store(dst_, pairs, {0, origin_[1], origin_[2] + line, 2 * place},
               of_item_.border(3, Border::unchecked, Border::unchecked));
    }
  }

  [[nodiscard]] Shape tile() const {
    return pass_.across == span ? Shape{1, 1, pass_.length, std::int64_t{2} * lines_}
                                : Shape{1, 1, lines_, 2 * pass_.length};
  }

  FftPass pass_;
  std::vector<std::int64_t> radices_;
  bool is_serial_;
  int lines_;
  int items_;
  KernelWriter w_{"fft"};
  TensorOperand src_ = w_.declare_tensor_argument("src", any_sizes(pass_.type, 4));
  TensorOperand dst_ = w_.declare_tensor_argument("dst", any_sizes(pass_.type, 4));
  Value sharing_ = w_.declare_scalar_argument("sharing", index);
  Value scale_ = w_.declare_scalar_argument("scale", pass_.type);
  Coords origin_ = w_.cover(dst_, tile(), Scope::group);
  Sampler of_item_ = Sampler{}.scope(Scope::item);
  Sampler inside_ = of_item_.border(Border::unchecked);
};

}  // namespace

Complex operator*(const Complex& a, const Complex& b) {
  return {fma(a.real, b.real, -(a.imaginary * b.imaginary)),
          fma(a.real, b.imaginary, a.imaginary * b.real)};
}

/// Taylor's series within an eighth of a turn. A driver's own functions are far slower on vectors.
Complex on_unit_circle(const Value& turns) {
  const Value quarters = rint(turns * 4);
  const Value angle = fma(quarters, -0.25, turns) * (2 * std::numbers::pi);
  const Value square = angle * angle;
  const auto series = [&](int first) {
    std::vector terms{1.0};
    for (int power = first + 2; power <= (turns.type() == f64 ? 17 : 10); power += 2)
      terms.push_back(-terms.back() / (power * (power - 1)));
    std::vector sums{square * terms.back()};
    for (auto term = terms.rbegin() + 1; term + 1 != terms.rend(); ++term)
      sums.push_back((sums.back() + *term) * square);
    return sums.back();
  };
  const Value cosine = series(0) + 1;
  const Value sine = fma(series(1), angle, angle);
  const Value quadrant = cast(quarters, i32);
  const Value is_odd = (quadrant & 1) != 0;
  const Value real = select(is_odd, -sine, cosine);
  const Value imaginary = select(is_odd, cosine, sine);
  const Value is_opposite = (quadrant & 2) != 0;
  return {select(is_opposite, -real, real), select(is_opposite, -imaginary, imaginary)};
}

std::vector<std::int64_t> prime_factors(std::int64_t number) {
  std::vector<std::int64_t> primes;
  for (std::int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    for (; number % divisor == 0; number /= divisor) primes.insert(primes.begin(), divisor);
  }
  if (number > 1) primes.insert(primes.begin(), number);
  return primes;
}

std::vector<std::int64_t> even_factors(std::int64_t number, std::int64_t most) {
  const std::vector<std::int64_t> primes = prime_factors(number);
  for (std::size_t count = 1;; ++count) {
    std::vector<std::int64_t> factors(count, 1);
    for (const std::int64_t prime : primes) *std::ranges::min_element(factors) *= prime;
    const auto fits = [&](std::int64_t factor) {
      return factor <= most || std::ranges::count(primes, factor) > 0;
    };
    std::ranges::sort(factors, std::greater{});
    if (std::ranges::all_of(factors, fits)) return factors;
  }
}

std::int64_t longest_fft_line(const Target& target, DataType type, bool is_contiguous) {
  // Lines that lie side by side are taken several at a time, so that no memory transaction is
  // wasted.
  const int on_gpu = is_contiguous ? 1 : 8;
  return most_points(target, type) / (is_cpu(target) ? count_lanes(target, type) : on_gpu);
}

Kernel write_fft_pass(const Target& target, const FftPass& pass) {
  return PassWriter{target, pass}.write();
}

}  // namespace tw::kernels
