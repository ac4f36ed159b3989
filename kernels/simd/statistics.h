// Reductions of floats, and the row operations built on them.
#ifndef VMEXE_KERNELS_SIMD_STATISTICS_H_
#define VMEXE_KERNELS_SIMD_STATISTICS_H_

#include <cstdint>

#include "shape_funcs/arithmetic.h"

namespace vmexe {

// In both, kMean gives the sum.
void ReduceRows(Reduction kind, const float* in, int64_t rows, int64_t length, float* out);
void ReduceColumns(Reduction kind, const float* in, int64_t rows, int64_t row_stride,
                   int64_t columns, float* out);

// In all of these, `out` may be `in`.
void SoftmaxRow(const float* in, int64_t length, bool log, float* out);
void SoftmaxColumns(const float* in, int64_t rows, int64_t row_stride, int64_t columns, bool log,
                    float* out);
void NormalizeRow(const float* in, int64_t length, float epsilon, bool center, float* out);

// Rows of attention scores, each with room for a multiple of kPanelWidth.
struct Scores {
  static constexpr int64_t kMaxRows = 24;

  float* data;
  int64_t rows;
  int64_t length;
  int64_t stride;
};

// The softmax of each row * scale + mask, in place, but for a factor that is left in `factors`. The
// mask may be null, and a stride of 0 broadcasts it.
void ScaledSoftmax(const Scores& scores, float scale, const float* mask, int64_t mask_row_stride,
                   int64_t mask_column_stride, float* factors);

// Multiplies each row by its factor.
void ScaleRows(const Scores& rows, const float* factors);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_STATISTICS_H_
