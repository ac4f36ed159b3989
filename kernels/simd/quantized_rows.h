// The inner loops of the quantized operators, other than their matrix products.
#ifndef VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_
#define VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/finish.h"

namespace vmexe {

// How int32 sums become results. Each array has an entry for every output channel, and a vector
// more. QuantizedAttrs says what they mean.
struct Scaling {
  enum class Kind : uint8_t {
    kNone,
    kToFloats,
    kToBytes,
    kRescale,
    kRescaleRectified,  // No exponent is outside [-31, -1], and `low` is not below the zero point.
  };
  Kind kind = Kind::kNone;
  const float* scales = nullptr;
  const float* shifts = nullptr;
  const int32_t* multipliers = nullptr;
  const int32_t* exponents = nullptr;
  int32_t zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;
};

// Sums of some output channels, with room for whole vectors in each row.
struct SumBlock {
  int32_t* sums;
  int64_t stride;
  int64_t rows;
  int64_t columns;
};

// `out` and `finish` are for the block's first element, and `out_stride` counts elements.
void ScaleSums(const SumBlock& block, const Scaling& scaling, int64_t first_channel,
               const Finish& finish, std::byte* out, int64_t out_stride);

// sums[i][j] -= of_rows[i * row_step] * of_columns[j]
void SubtractOuterProduct(const SumBlock& block, const int32_t* of_rows, int64_t row_step,
                          const int32_t* of_columns);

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

struct Extremes {
  float low = 0;
  float high = 0;
};
// Of the numbers and 0. NaN is passed over.
Extremes ExtremesOf(const float* x, int64_t count);
void QuantizeRow(const float* x, int64_t count, float scale, int32_t zero_point, uint8_t* out);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_
