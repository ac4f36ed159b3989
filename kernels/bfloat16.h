// matmul and conv with weights of bfloat16.
#ifndef VMEXE_KERNELS_BFLOAT16_H_
#define VMEXE_KERNELS_BFLOAT16_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/window.h"

namespace vmexe {

absl::Status Bfloat16MatMul(const EpilogueAttrs& attrs, const KernelContext& k);
absl::Status Bfloat16Conv(const ConvAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_BFLOAT16_H_
