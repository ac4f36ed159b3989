// The kernels of range, resize, sample and roi_pool.
#ifndef VMEXE_KERNELS_SAMPLING_H_
#define VMEXE_KERNELS_SAMPLING_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/sampling.h"

namespace vmexe {

absl::Status RangeKernel(const KernelContext& k);
absl::Status ResizeKernel(const ResizeAttrs& attrs, const KernelContext& k);
absl::Status SampleKernel(const SampleAttrs& attrs, const KernelContext& k);
absl::Status RoiPoolKernel(const RoiPoolAttrs& attrs, const KernelContext& k);
absl::Status CropAndResizeKernel(const CropAndResizeAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SAMPLING_H_
