// The kernel of the matmul operator.
#ifndef VMEXE_KERNELS_MATMUL_H_
#define VMEXE_KERNELS_MATMUL_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/arithmetic.h"

namespace vmexe {

Reuse MatMulReuse(const MatMulAttrs& attrs, const KernelContext& k);
absl::Status MatMulKernel(const MatMulAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_MATMUL_H_
