// Pooling floats, over one run of output pixels.
#ifndef VMEXE_KERNELS_SIMD_POOL_ROWS_H_
#define VMEXE_KERNELS_SIMD_POOL_ROWS_H_

#include <algorithm>
#include <cstdint>

#include "kernels/window_geometry.h"

namespace vmexe {

// `out` is the run's first pixel.
void PoolRun(const WindowGeometry& g, const PixelRun& run, Pooling kind, RowRing input, float* out);

// Such windows go along the rows of an image of one channel in vectors.
constexpr bool HalvesRows(int64_t kernel, int64_t stride, int64_t dilation) {
  return kernel <= 8 && stride == 2 && dilation == 1;
}

// Rows of outputs of such an image, whose windows are not dilated and all have a real pixel.
struct PlaneRows {
  static int64_t ScratchFloats(const WindowGeometry& g) { return 3 * g.x.output + 64; }

  const float* input;
  int64_t first;  // Counted through the batch.
  int64_t end;
  float* scratch;
  float* output;
};
void PoolPlaneRows(const WindowGeometry& g, Pooling kind, const PlaneRows& rows);

inline int64_t CountedTaps(const WindowAxis& axis, Pooling kind, int64_t position) {
  if (kind == Pooling::kSum) return 1;
  return (kind == Pooling::kAverage ? axis.RealTaps(position)
                                    : axis.TapsWithin(position, axis.start, axis.limit))
      .count();
}

// What the sum of a window is divided by.
inline int64_t PoolDivisor(const WindowGeometry& g, Pooling kind, int64_t y, int64_t x) {
  return std::max<int64_t>(CountedTaps(g.y, kind, y) * CountedTaps(g.x, kind, x), 1);
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_POOL_ROWS_H_
