// Products with so few rows that packing the right operand would take longer than using it.
#ifndef VMEXE_KERNELS_SIMD_FEW_ROWS_H_
#define VMEXE_KERNELS_SIMD_FEW_ROWS_H_

#include <cstdint>

namespace vmexe {

// out = A * B, where all three are row-major. A column of the result does not depend on the others.
struct UnpackedProduct {
  const float* a;
  int64_t a_stride;
  int64_t rows;
  int64_t depth;
  const float* b;
  int64_t b_stride;
  int64_t columns;
  float* out;
  int64_t out_stride;
};
void MultiplyUnpacked(const UnpackedProduct& product);

// The same with B stored as its transpose.
void MultiplyByTransposed(const UnpackedProduct& product);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_FEW_ROWS_H_
