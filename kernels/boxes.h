// The kernels of box filtering and non-maximum suppression.
#ifndef VMEXE_KERNELS_BOXES_H_
#define VMEXE_KERNELS_BOXES_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/boxes.h"

namespace vmexe {

absl::Status NmsKernel(const NmsAttrs& attrs, const KernelContext& k);
absl::Status ValidRowsKernel(const BoxColumns& attrs, const KernelContext& k);
absl::Status SuppressRowsKernel(const SuppressRowsAttrs& attrs, const KernelContext& k);
absl::Status PickRowsKernel(const PickRowsAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_BOXES_H_
