#ifndef VMEXE_KERNELS_SIMD_LIMIT_H_
#define VMEXE_KERNELS_SIMD_LIMIT_H_

#include "base/status.h"

namespace vmexe {

// Keeps to the instruction set that the variable VMEXE_SIMD names, or older ones. Only the
// first call reads it.
absl::Status ApplySimdLimit();

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_LIMIT_H_
