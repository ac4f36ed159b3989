// The kernels of cumulate, determinant, fourier and random.

#ifndef VMEXE_KERNELS_NUMERICS_H_
#define VMEXE_KERNELS_NUMERICS_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/numerics.h"

namespace vmexe {

absl::Status CumulateKernel(const CumulateAttrs& attrs, const KernelContext& k);
absl::Status DeterminantKernel(const KernelContext& k);
absl::Status FourierKernel(const FourierAttrs& attrs, const KernelContext& k);
absl::Status RandomKernel(const RandomAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_NUMERICS_H_
