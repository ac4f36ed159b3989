// The kernels of lstm and gru.
#ifndef VMEXE_KERNELS_RECURRENT_H_
#define VMEXE_KERNELS_RECURRENT_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/recurrent.h"

namespace vmexe {

absl::Status LstmKernel(const LstmAttrs& attrs, const KernelContext& k);
absl::Status GruKernel(const GruAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_RECURRENT_H_
