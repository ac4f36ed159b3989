// The kernels of the operators on 8-bit integers.
#ifndef VMEXE_KERNELS_QUANTIZED_H_
#define VMEXE_KERNELS_QUANTIZED_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/quantized.h"

namespace vmexe {

Reuse QuantizedReuse(const QuantizedAttrs& attrs, const KernelContext& k);
absl::Status QuantizedMatMulKernel(const QuantizedAttrs& attrs, const KernelContext& k);
absl::Status QuantizedConvKernel(const QuantizedAttrs& attrs, const KernelContext& k);
absl::Status QuantizedDepthwiseConvKernel(const QuantizedAttrs& attrs, const KernelContext& k);
inline Reuse OverwriteEither(const KernelContext& /*k*/) { return Reuse::Overwrite(0b11); }
absl::Status QuantizedAddKernel(const QuantizedAddAttrs& attrs, const KernelContext& k);
absl::Status DynamicQuantizeKernel(const DynamicQuantizeAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_QUANTIZED_H_
