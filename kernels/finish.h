// What a SIMD routine does to its sums while they are in registers.

#ifndef VMEXE_KERNELS_FINISH_H_
#define VMEXE_KERNELS_FINISH_H_

#include <cstdint>

#include "shape_funcs/activation.h"

namespace vmexe {

struct Finish {
  // For an output that starts so many elements further on.
  Finish From(int64_t offset) const {
    return {activation, residual != nullptr ? residual + offset : nullptr};
  }

  Activation activation;
  // Added first. It is laid out as the output is, and may be the output.
  const float* residual = nullptr;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_FINISH_H_
