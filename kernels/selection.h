// The kernels of operators that pick elements by their values.
#ifndef VMEXE_KERNELS_SELECTION_H_
#define VMEXE_KERNELS_SELECTION_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/selection.h"

namespace vmexe {

absl::Status TopKKernel(const TopKAttrs& attrs, const KernelContext& k);
absl::Status NonZeroKernel(const KernelContext& k);
absl::Status UniqueKernel(const UniqueAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SELECTION_H_
