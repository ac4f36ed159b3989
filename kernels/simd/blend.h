// Weighted sums of pixels.
#ifndef VMEXE_KERNELS_SIMD_BLEND_H_
#define VMEXE_KERNELS_SIMD_BLEND_H_

#include <cstdint>

namespace vmexe {

// Each row of `out` has its own taps, and is their sum of weights[tap] * (row indices[tap] of
// `in`).
void BlendRows(const float* in, int64_t length, const int64_t* indices, const float* weights,
               int64_t taps, int64_t rows, float* out);

struct WeightedPixels {
  const int64_t* positions;
  const float* weights;
  int64_t count;
};

// out = the weighted sum of the pixels where some rows and columns of an image cross.
void BlendGrid(const float* image, int64_t width, int64_t channels, WeightedPixels rows,
               WeightedPixels columns, float* out);

// Points in an image, each with the 1 or 4 pixels that it is made from.
struct CornerList {
  static constexpr int64_t kMaxPoints = 128;

  int64_t points;
  int count;
  const float* zeros;             // A pixel of them.
  int32_t pixels[4][kMaxPoints];  // Below 0 for `zeros`.
  float weights[4][kMaxPoints];
};
void BlendCorners(const CornerList& corners, const float* image, int64_t channels, float* out);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_BLEND_H_
