#include "kernels/numerics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "kernels/parallel.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace {

template <typename T>
T LogAddExp(T a, T b) {
  const T larger = ApplyFunction<Fn::kMax>(a, b);
  return std::isfinite(larger) ? larger + std::log1p(std::exp(-std::abs(a - b))) : larger;
}

template <typename T, typename Combine>
void Cumulate(const CumulateAttrs& attrs, T identity, const Combine& combine,
              const KernelContext& k) {
  const TensorView& x = k.input(0);
  const AxisSplit split(x.shape, WrapAxis(k.input(1).IntegerAt(0), x.rank()));
  const int64_t block = split.length * split.inner;
  const int64_t step = attrs.reverse ? -split.inner : split.inner;
  ParallelFor(
      k.threads, split.outer, 2 * static_cast<double>(block),
      [&](int64_t outer, int64_t end, int /*worker*/) {
        for (; outer < end; ++outer) {
          const int64_t first = outer * block + (attrs.reverse ? block - split.inner : 0);
          const T* in = x.as<T>() + first;
          T* out = k.output().as<T>() + first;
          for (int64_t i = 0; i < split.inner; ++i) out[i] = attrs.exclusive ? identity : in[i];
          Lookout lookout;
          T total = *out;  // Of a single column, which is quicker to keep in a register.
          for (int64_t row = 1;
               row < split.length && !lookout.MustStopAfter(4 * static_cast<double>(split.inner));
               ++row, out += step) {
            const T* terms = in + (row - attrs.exclusive) * step;
            if (split.inner == 1) {
              out[step] = total = combine(total, *terms);
            } else {
              std::transform(out, out + split.inner, terms, out + step, combine);
            }
          }
        }
      });
}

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
      for (int64_t i = column + 1; i < n; ++i) row[i] -= factor * top[i];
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
      Cumulate<T>(
          attrs, 0, [](T a, T b) { return ApplyFunction<Fn::kAdd>(a, b); }, k);
    } else if (attrs.kind == Cumulation::kProduct) {
      Cumulate<T>(
          attrs, 1, [](T a, T b) { return ApplyFunction<Fn::kMultiply>(a, b); }, k);
    } else if constexpr (std::is_floating_point_v<T>) {
      Cumulate<T>(attrs, -std::numeric_limits<T>::infinity(), LogAddExp<T>, k);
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
        k.output().as<T>()[item] = static_cast<T>(Determinant(matrix, n));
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
