// The inner loops of the quantized operators, other than their matrix products.
#ifndef VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_
#define VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_

#include <cstddef>
#include <cstdint>

#include "base/shape.h"
#include "kernels/finish.h"
#include "shape_funcs/quantized.h"

namespace vmexe {

// Sums are scaled in chunks, which may read so far past the last sum or parameter.
inline constexpr int64_t kSpareSums = 64;

// How int32 sums become results. QuantizedAttrs says what the parameters mean.
struct Scaling {
  enum class Kind : uint8_t {
    kNone,
    kToFloats,
    kToBytes,
    kRescale,
    kRescaleDown,       // No exponent is outside [-31, -1].
    kRescaleRectified,  // Nor is `low` below the zero point.
  };

  // How far apart rows of so many sums must be.
  int64_t SumStride(int64_t columns) const {
    return fold > 1 && columns == channels ? columns : RoundUp(columns, 16);
  }

  Kind kind = Kind::kNone;
  int64_t channels = 0;
  // So many short rows are scaled as one, and each array holds the channels as many times.
  int64_t fold = 1;
  const float* scales = nullptr;
  const float* shifts = nullptr;
  const int32_t* multipliers = nullptr;
  const int32_t* exponents = nullptr;
  ByteRange range;
};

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

struct Extremes {
  float low = 0;
  float high = 0;
};
// Of the numbers and 0. NaN is passed over.
Extremes ExtremesOf(const float* x, int64_t count);
void QuantizeRow(const float* x, int64_t count, float scale, int32_t zero_point, uint8_t* out);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_QUANTIZED_ROWS_H_
