// The kernel of the attention operator.

#ifndef VMEXE_KERNELS_ATTENTION_H_
#define VMEXE_KERNELS_ATTENTION_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/attention.h"

namespace vmexe {

absl::Status AttentionKernel(const AttentionAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_ATTENTION_H_
