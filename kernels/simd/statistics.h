// Reductions of floats, and the row operations built on them.
#ifndef VMEXE_KERNELS_SIMD_STATISTICS_H_
#define VMEXE_KERNELS_SIMD_STATISTICS_H_

#include <cstdint>

#include "shape_funcs/arithmetic.h"

namespace vmexe {

// In both, kMean gives the sum.
float ReduceRow(Reduction kind, const float* row, int64_t length);
void ReduceColumns(Reduction kind, const float* in, int64_t rows, int64_t row_stride,
                   int64_t columns, float* out);

// In all of these, `out` may be `in`.
void SoftmaxRow(const float* in, int64_t length, bool log, float* out);
void SoftmaxColumns(const float* in, int64_t rows, int64_t row_stride, int64_t columns, bool log,
                    float* out);
void NormalizeRow(const float* in, int64_t length, float epsilon, bool center, float* out);

// The softmax of row * scale + mask, in place. Without a mask, `shift` is added.
void ScaledSoftmaxRow(float scale, const float* mask, float shift, int64_t length, float* row);

// A vector times the transpose of a matrix whose rows are `stride` apart, and times the matrix.
void DotProducts(const float* vector, const float* matrix, int64_t stride, int64_t rows,
                 int64_t columns, float* out);
void WeightedSum(const float* vector, const float* matrix, int64_t stride, int64_t rows,
                 int64_t columns, float* out);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_STATISTICS_H_
