// Depthwise convolution, over one run of output pixels.
#ifndef VMEXE_KERNELS_SIMD_WINDOW_ROWS_H_
#define VMEXE_KERNELS_SIMD_WINDOW_ROWS_H_

#include <cstdint>

#include "kernels/finish.h"
#include "kernels/simd/microkernel.h"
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

// `out` is the run's first pixel. Unless `second_row` is 0, the pixels below the run
// are computed too, and lie so much further on.
void DepthwiseRun(const Depthwise& depthwise, const PixelRun& run, const Finish& finish, float* out,
                  int64_t second_row = 0);

// For any other depthwise window: each segment is a pixel, and each of its channels goes to that
// column alone. B has a weight for each element of a row of A.
void MultiplyChannelwise(const BlockProduct& product);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_WINDOW_ROWS_H_
