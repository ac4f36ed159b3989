// Rearranging and blending rows of 4-byte elements.
#ifndef VMEXE_KERNELS_SIMD_SHUFFLE_H_
#define VMEXE_KERNELS_SIMD_SHUFFLE_H_

#include <cstdint>

namespace vmexe {

// out[column][row] = in[row][column]. Only bits are moved.
void TransposeMatrix(const float* in, int64_t in_stride, int64_t rows, int64_t columns, float* out,
                     int64_t out_stride);

// out = the sum over taps of weights[tap] * (row indices[tap] of `in`).
void BlendRows(const float* in, int64_t length, const int64_t* indices, const float* weights,
               int taps, float* out);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_SHUFFLE_H_
