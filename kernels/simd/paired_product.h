// A matrix product with a third fewer multiplications, for cores whose adders are
// separate from their multipliers and would otherwise stand idle.
//
// After Winograd, a1 b1 + a2 b2 = (a1 + b2)(a2 + b1) - a1 a2 - b1 b2, where the last two
// terms are summed once for each row and each column. Two thirds of the depth are paired
// so and the rest is not, which keeps both kinds of unit busy.
//
// The rounding error is then relative to the norms of a row and a column. So both are
// scaled to about 1, and a row whose results are small beside that is computed plainly.

#ifndef VMEXE_KERNELS_SIMD_PAIRED_PRODUCT_H_
#define VMEXE_KERNELS_SIMD_PAIRED_PRODUCT_H_

#include "base/tensor.h"
#include "kernels/simd/microkernel.h"

namespace vmexe {

// The columns that are worked on together. A block must start at a multiple of it.
inline constexpr int64_t kPairedColumns = 64;
inline constexpr int64_t kMaxPairedDepth = 384;  // At a time.
inline constexpr int64_t kMaxPairedRows = 240;

// Whether this processor gains by it.
bool CanPair();

// The scratch memory for a block of so many rows.
constexpr int64_t PairingFloats(int64_t rows) {
  return rows * (kMaxPairedDepth + kPanelWidth) + (kMaxPairedDepth + 2) * kPairedColumns;
}

// As Multiply, but without `segment_depths`.
void MultiplyPaired(const BlockProduct& product, float* scratch);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_PAIRED_PRODUCT_H_
