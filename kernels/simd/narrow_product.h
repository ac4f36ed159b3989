// Products with so few columns that the microkernel would leave lanes idle, or wait for its loads.
#ifndef VMEXE_KERNELS_SIMD_NARROW_PRODUCT_H_
#define VMEXE_KERNELS_SIMD_NARROW_PRODUCT_H_

#include "kernels/simd/microkernel.h"

namespace vmexe {

inline constexpr int64_t kMaxNarrowColumns = 24;
static_assert(kMaxNarrowColumns < kColumnGrain);

// As Multiply. Does nothing and returns false unless the product is narrow for this instruction
// set.
bool MultiplyNarrow(const BlockProduct& product);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_NARROW_PRODUCT_H_
