// Rearranging and blending rows of 4-byte elements.
#ifndef VMEXE_KERNELS_SIMD_SHUFFLE_H_
#define VMEXE_KERNELS_SIMD_SHUFFLE_H_

#include <cstdint>

namespace vmexe {

// out[column][row] = in[row][column]. Only bits are moved.
void TransposeMatrix(const float* in, int64_t in_stride, int64_t rows, int64_t columns, float* out,
                     int64_t out_stride);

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

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_SHUFFLE_H_
