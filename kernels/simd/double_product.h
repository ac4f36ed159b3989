// The matrix product of float64.
#ifndef VMEXE_KERNELS_SIMD_DOUBLE_PRODUCT_H_
#define VMEXE_KERNELS_SIMD_DOUBLE_PRODUCT_H_

#include <cstdint>

namespace vmexe {

inline constexpr int64_t kPlainTileRows = 6;

// out += a * b, all dense and row-major. A row's result does not depend on the other rows.
void AddProductOfDoubles(const double* a, const double* b, int64_t rows, int64_t depth,
                         int64_t columns, double* out);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_DOUBLE_PRODUCT_H_
