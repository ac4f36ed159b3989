// The kernels of the pooling operators.
#ifndef VMEXE_KERNELS_POOLING_H_
#define VMEXE_KERNELS_POOLING_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/window.h"

namespace vmexe {

absl::Status PoolKernel(const PoolAttrs& attrs, const KernelContext& k);
absl::Status WindowPositionsKernel(const WindowPositionsAttrs& attrs, const KernelContext& k);
absl::Status AdaptivePoolKernel(const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_POOLING_H_
