// Vectorized steps on int32 and 8-bit integers, and between them and float32.
#ifndef VMEXE_KERNELS_SIMD_INTEGER_STEPS_H_
#define VMEXE_KERNELS_SIMD_INTEGER_STEPS_H_

#include "kernels/step.h"
#include "shape_funcs/chain.h"

namespace vmexe {

// Null if there is none. The functions of quantization always have one.
StepFn IntegerStep(const Chain::Step& step, DType dtype);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_INTEGER_STEPS_H_
