// Pooling floats, over one run of output pixels.
#ifndef VMEXE_KERNELS_SIMD_POOL_ROWS_H_
#define VMEXE_KERNELS_SIMD_POOL_ROWS_H_

#include <algorithm>
#include <cstdint>

#include "kernels/window_geometry.h"

namespace vmexe {

// `out` is the run's first pixel.
void PoolRun(const WindowGeometry& g, const PixelRun& run, Pooling kind, RowRing input, float* out);

// What the sum of a window is divided by.
inline int64_t PoolDivisor(const WindowGeometry& g, Pooling kind, int64_t y, int64_t x) {
  if (kind == Pooling::kSum) return 1;
  const auto counted = [&](const WindowAxis& axis, int64_t position) {
    return (kind == Pooling::kAverage ? axis.RealTaps(position)
                                      : axis.TapsWithin(position, axis.start, axis.limit))
        .count();
  };
  return std::max<int64_t>(counted(g.y, y) * counted(g.x, x), 1);
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_POOL_ROWS_H_
