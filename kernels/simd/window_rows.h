// Windows that treat each channel alone, over one run of output pixels.
#ifndef VMEXE_KERNELS_SIMD_WINDOW_ROWS_H_
#define VMEXE_KERNELS_SIMD_WINDOW_ROWS_H_

#include <cstdint>

#include "kernels/finish.h"
#include "kernels/window_geometry.h"

namespace vmexe {

// How many pixels a depthwise convolution computes at once.
inline constexpr int kDepthwisePixels = 8;

struct Depthwise {
  const WindowGeometry& g;
  RowRing input;
  const float* weights;
  const float* bias;  // May be null.
};

// Whether DepthwiseRun can compute this row of outputs together with the next.
inline bool CanPairRows(const WindowGeometry& g, int64_t y) {
  const auto slides = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return slides(g.x) && slides(g.y) && y + 1 < g.y.output && g.y.Origin(y) >= 0 &&
         g.y.Origin(y) + 4 <= g.y.input;
}

// In both, `out` is the run's first pixel. Unless `second_row` is 0, the pixels below the run
// are computed too, and lie so much further on.
void DepthwiseRun(const Depthwise& depthwise, const PixelRun& run, const Finish& finish, float* out,
                  int64_t second_row = 0);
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

#endif  // VMEXE_KERNELS_SIMD_WINDOW_ROWS_H_
