#include "kernels/numerics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

template <typename T>
T LogAddExp(T a, T b) {
  const T larger = ApplyFunction<Fn::kMax>(a, b);
  return std::isfinite(larger) ? larger + std::log1p(std::exp(-std::abs(a - b))) : larger;
}

template <Fn kFn, typename T>
T Combined(T a, T b) {
  return ApplyFunction<kFn>(a, b);
}

template <auto kCombine, typename T>
class Cumulator {
 public:
  Cumulator(const CumulateAttrs& attrs, T identity, const KernelContext& k)
      : attrs_(attrs),
        identity_(identity),
        split_(k.input(0).shape, WrapAxis(k.input(1).IntegerAt(0), k.input(0).rank())),
        step_(attrs.reverse ? -split_.inner : split_.inner),
        in_(k.input(0).as<T>()),
        out_(k.output().as<T>()) {}

  void Run(int threads) const {
    const auto length = static_cast<double>(split_.length);
    if (split_.inner >= 8) {
      return ParallelFor(threads, split_.outer, length * CyclesToMove(split_.inner * 8),
                         [&](int64_t outer, int64_t end, int /*worker*/) {
                           for (; outer < end; ++outer) AlongRows(Start(outer * split_.inner));
                         });
    }
    ParallelFor(threads, split_.outer * split_.inner, 2 * length,
                [&](int64_t line, int64_t end, int /*worker*/) {
                  for (; line + 4 <= end; line += 4) AlongLines<4>(line);
                  for (; line < end; ++line) AlongLines<1>(line);
                });
  }

 private:
  int64_t Start(int64_t line) const {
    const int64_t outer = split_.inner == 1 ? line : line / split_.inner;
    return line + (outer + attrs_.reverse) * (split_.length - 1) * split_.inner;
  }

  void AlongRows(int64_t first) const {
    const int64_t width = split_.inner;
    T* out = out_ + first;
    attrs_.exclusive ? std::fill_n(out, width, identity_) : std::copy_n(in_ + first, width, out);
    Lookout lookout;
    for (int64_t row = 1; row < split_.length && !lookout.MustStopAfter(static_cast<double>(width));
         ++row, out += step_) {
      std::transform(out, out + width, in_ + first + (row - attrs_.exclusive) * step_, out + step_,
                     [](T a, T b) { return kCombine(a, b); });
    }
  }

  // The totals stay in registers, and several at once hide the wait for each.
  template <int kLines>
  [[gnu::always_inline]] void AlongLines(int64_t line) const {
    constexpr int64_t kBetweenLooks = 1 << 16;
    const int64_t step = step_;
    const int64_t lag = attrs_.exclusive * step;
    int64_t starts[kLines];
    T totals[kLines];
    for (int i = 0; i < kLines; ++i) {
      starts[i] = Start(line + i);
      out_[starts[i]] = totals[i] = attrs_.exclusive ? identity_ : in_[starts[i]];
    }
    Lookout lookout;
    for (int64_t row = 1; row < split_.length;) {
      for (const int64_t end = std::min(split_.length, row + kBetweenLooks); row < end; ++row) {
        for (int i = 0; i < kLines; ++i) {
          const int64_t at = starts[i] + row * step;
          out_[at] = totals[i] = kCombine(totals[i], in_[at - lag]);
        }
      }
      if (row < split_.length && lookout.MustStopAfter(8 * kBetweenLooks)) return;
    }
  }

  const CumulateAttrs& attrs_;
  T identity_;
  AxisSplit split_;
  int64_t step_;
  const T* in_;
  T* out_;
};

// Gaussian elimination with partial pivoting, which ruins the matrix.
double Determinant(double* matrix, int64_t n) {
  double product = 1;
  Lookout lookout;
  for (int64_t column = 0; column < n && !lookout.MustStopAfter(static_cast<double>(n * n));
       ++column) {
    double* top = matrix + column * n;
    double* pivot = top;
    for (double* row = top + n; row < matrix + n * n; row += n) {
      if (std::abs(row[column]) > std::abs(pivot[column]) || std::isnan(row[column])) pivot = row;
    }
    if (pivot[column] == 0) return 0 * product;
    product *= pivot == top ? pivot[column] : -pivot[column];
    if (pivot != top) std::swap_ranges(top, top + n, pivot);
    for (double* row = top + n; row < matrix + n * n; row += n) {
      const double factor = row[column] / top[column];
      // Starting early spares the loop a remainder. What lies before the pivot is not read again.
      for (int64_t i = std::max<int64_t>(n - RoundUp(n - column - 1, 8), 0); i < n; ++i)
        row[i] -= factor * top[i];
    }
  }
  return product;
}

// SplitMix64. Any element of its series can be had without those before it.
uint64_t RandomBits(uint64_t key, uint64_t index) {
  uint64_t bits = key + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

}  // namespace

absl::Status CumulateKernel(const CumulateAttrs& attrs, const KernelContext& k) {
  VisitDType(k.input(0).dtype, [&]<typename T>(T) {
    if (attrs.kind == Cumulation::kSum) {
      Cumulator<Combined<Fn::kAdd, T>, T>(attrs, 0, k).Run(k.threads);
    } else if (attrs.kind == Cumulation::kProduct) {
      Cumulator<Combined<Fn::kMultiply, T>, T>(attrs, 1, k).Run(k.threads);
    } else if constexpr (std::is_floating_point_v<T>) {
      Cumulator<LogAddExp<T>, T>(attrs, -std::numeric_limits<T>::infinity(), k).Run(k.threads);
    }
  });
  return absl::OkStatus();
}

absl::Status DeterminantKernel(const KernelContext& k) {
  const int64_t n = k.input(0).shape.back();
  VMEXE_ASSIGN_OR_RETURN(double* matrices, k.Scratch<double>(n * n, k.threads));
  const double cycles = 10 + std::pow(static_cast<double>(n), 3) / 3;
  ParallelFor(k.threads, k.output().count(), cycles, [&](int64_t item, int64_t end, int worker) {
    double* matrix = matrices + worker * n * n;
    VisitReal(k.input(0).dtype, [&]<typename T>(T) {
      for (; item < end; ++item) {
        std::copy_n(k.input(0).as<T>() + item * n * n, n * n, matrix);
        k.output().as<T>()[item] = static_cast<T>(Vectorized<Determinant>(matrix, n));
      }
    });
  });
  return absl::OkStatus();
}

absl::Status RandomKernel(const RandomAttrs& attrs, const KernelContext& k) {
  const Draw draw = k.workspace.NextDraw(attrs.seeded ? std::optional(attrs.seed) : std::nullopt);
  const uint64_t key = RandomBits(RandomBits(draw.seed, 0), draw.number);
  const int64_t count = k.output().count();
  float* out = k.output().floats();
  ParallelFor(k.threads, DivideRoundingUp(count, 2), attrs.normal ? 50 : 6,
              [&](int64_t pair, int64_t end, int /*worker*/) {
                for (; pair < end; ++pair) {
                  const uint64_t bits = RandomBits(key, pair);
                  float first = static_cast<float>(bits >> 40) * 0x1p-24f;
                  float second = static_cast<float>(bits & 0xFFFFFF) * 0x1p-24f;
                  if (attrs.normal) {  // The Box-Muller transform.
                    const float radius = std::sqrt(-2 * std::log(1 - first));
                    const float angle = 2 * std::numbers::pi_v<float> * second;
                    first = radius * std::cos(angle);
                    second = radius * std::sin(angle);
                  }
                  out[2 * pair] = first;
                  if (2 * pair + 1 < count) out[2 * pair + 1] = second;
                }
              });
  return absl::OkStatus();
}

}  // namespace vmexe
