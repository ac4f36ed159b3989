// The kernels of reduce, softmax and normalize.
#ifndef VMEXE_KERNELS_REDUCTION_H_
#define VMEXE_KERNELS_REDUCTION_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/arithmetic.h"

namespace vmexe {

absl::Status ReduceKernel(const ReduceAttrs& attrs, const KernelContext& k);
absl::Status SoftmaxKernel(const SoftmaxAttrs& attrs, const KernelContext& k);
absl::Status NormalizeKernel(const NormalizeAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_REDUCTION_H_
