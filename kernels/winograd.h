// Convolution with fewer multiplications, for strides of 1.

#ifndef VMEXE_KERNELS_WINOGRAD_H_
#define VMEXE_KERNELS_WINOGRAD_H_

#include <optional>

#include "kernels/direct_convolution.h"
#include "kernels/simd/winograd.h"

namespace vmexe {

// The form that should be fastest, if any beats the direct one. Only the shape decides.
std::optional<WinogradForm> ChooseWinograd(const Convolution& conv);

absl::Status RunWinograd(WinogradForm form, const Convolution& conv, const Epilogue& epilogue,
                         const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WINOGRAD_H_
