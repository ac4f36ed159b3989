// Weighted sums of neighbouring pixels, which resize and the samplers share.

#ifndef VMEXE_KERNELS_INTERPOLATION_H_
#define VMEXE_KERNELS_INTERPOLATION_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/simd/blend.h"
#include "shape_funcs/sampling.h"

namespace vmexe {

// How far the weights of a linear or cubic interpolation reach.
inline int ReachOf(Interpolation interpolation) {
  return interpolation == Interpolation::kCubic ? 2 : 1;
}

// `a` is the coefficient of Keys' cubic convolution.
inline double WeightAt(Interpolation interpolation, double offset, double a) {
  const double distance = std::abs(offset);
  if (distance >= ReachOf(interpolation)) return 0;
  if (interpolation == Interpolation::kLinear) return 1 - distance;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

// BlendRows, for doubles.
inline void BlendRows(const double* in, int64_t length, const int64_t* indices,
                      const double* weights, int64_t taps, int64_t rows, double* out) {
  std::fill_n(out, rows * length, 0);
  for (int64_t tap = 0; tap < rows * taps; ++tap) {
    for (int64_t i = 0; i < length; ++i)
      out[tap / taps * length + i] += weights[tap] * in[indices[tap] * length + i];
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_INTERPOLATION_H_
