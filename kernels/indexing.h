// The kernels of the gathers and scatters.

#ifndef VMEXE_KERNELS_INDEXING_H_
#define VMEXE_KERNELS_INDEXING_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/indexing.h"

namespace vmexe {

Reuse GatherReuse(const AxisAttrs& attrs, const KernelContext& k);
absl::Status GatherKernel(const AxisAttrs& attrs, const KernelContext& k);
absl::Status GatherElementsKernel(const AxisAttrs& attrs, const KernelContext& k);
absl::Status GatherNdKernel(const GatherNdAttrs& attrs, const KernelContext& k);
absl::Status ScatterNdKernel(const ScatterAttrs& attrs, const KernelContext& k);
absl::Status ScatterElementsKernel(const ScatterElementsAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_INDEXING_H_
