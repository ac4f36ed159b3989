// The kernels of the convolution operators.
#ifndef VMEXE_KERNELS_CONVOLUTION_H_
#define VMEXE_KERNELS_CONVOLUTION_H_

#include "kernels/direct_convolution.h"
#include "kernels/kernel_context.h"
#include "shape_funcs/window.h"

namespace vmexe {

Reuse ConvReuse(const ConvAttrs& attrs, const KernelContext& k);
absl::Status ConvKernel(const ConvAttrs& attrs, const KernelContext& k);
absl::Status DepthwiseConvKernel(const ConvAttrs& attrs, const KernelContext& k);
absl::Status ConvTransposeKernel(const ConvTransposeAttrs& attrs, const KernelContext& k);

Reuse ConvBlockReuse(const ConvBlockAttrs& attrs, const KernelContext& k);
absl::Status ConvBlockKernel(const ConvBlockAttrs& attrs, const KernelContext& k);

absl::StatusOr<Convolution> ConvolutionOf(const ConvAttrs& attrs, const KernelContext& k);

// What the kernels of conv and conv_transpose fall back on, unless HasTunedKernel.
bool HasTunedKernel(const KernelContext& k);
absl::Status PlainConvolution(const ConvAttrs& attrs, bool transposed, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_CONVOLUTION_H_
