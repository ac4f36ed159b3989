// The inner loops of the quantized operators, other than their matrix products.
#ifndef VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_
#define VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/finish.h"
#include "kernels/simd/scaling.h"

namespace vmexe {

// Sums of some output channels.
struct SumBlock {
  int32_t* sums;
  int64_t stride;
  int64_t rows;
  int64_t columns;
};

// `out` and `finish` are for the block's first element.
void ScaleSums(const SumBlock& block, const Scaling& scaling, int64_t first_channel,
               const Finish& finish, std::byte* out);

// sums[i][j] -= of_rows[i] * of_columns[j]
void SubtractOuterProduct(const SumBlock& block, const int32_t* of_rows, const int32_t* of_columns);

// The bytes are int8 if `is_signed`.
void AddBytes(const QuantizedAddAttrs& attrs, bool is_signed, const uint8_t* a, const uint8_t* b,
              int64_t count, uint8_t* out);

// A depthwise convolution over a run of pixels, after up to four rows of the window have been
// interleaved into each plane of words. All arrays have a vector to spare at the end.
struct DepthwiseWords {
  const int32_t* input;  // The first tap of the first pixel.
  int64_t planes;
  int64_t plane_step;
  int64_t taps;  // In a plane.
  int64_t tap_step;
  int64_t pixel_step;
  const int32_t* weights;             // [planes, taps, channels]
  const int32_t* weight_zero_points;  // In all four bytes. May be null.
  const int32_t* bias;
};
void SumDepthwise(const DepthwiseWords& words, const SumBlock& block);

// The real pixels under a window. The steps count bytes.
inline constexpr int64_t kMinPooledBytes = 16;
struct BytePatch {
  const uint8_t* first;
  int64_t rows;
  int64_t row_step;
  int64_t columns;
  int64_t column_step;
  int64_t channels;  // At least kMinPooledBytes.
};
void MaxOfBytes(const BytePatch& patch, bool is_signed, uint8_t* out);

struct Extremes {
  float low = 0;
  float high = 0;
};
// Of the numbers and 0. NaN is passed over.
Extremes ExtremesOf(const float* x, int64_t count);
void QuantizeRow(const float* x, int64_t count, float scale, int32_t zero_point, uint8_t* out);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_
