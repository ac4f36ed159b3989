// The kernel of the elementwise operator.
#ifndef VMEXE_KERNELS_ELEMENTWISE_H_
#define VMEXE_KERNELS_ELEMENTWISE_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/arithmetic.h"

namespace vmexe {

Reuse ElementwiseReuse(const KernelContext& k);
absl::Status ElementwiseKernel(const ElementwiseAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_ELEMENTWISE_H_
