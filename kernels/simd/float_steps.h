// Elementwise functions on float32.
#ifndef VMEXE_KERNELS_SIMD_FLOAT_STEPS_H_
#define VMEXE_KERNELS_SIMD_FLOAT_STEPS_H_

#include "kernels/step.h"
#include "shape_funcs/chain.h"

namespace vmexe {

// Null for the functions that have only a scalar step.
StepFn FloatStep(Fn fn);

// Between float16 and float32. Null for other steps, and on CPUs with no instruction for it.
StepFn Float16Step(const Chain::Step& step, DType dtype);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_FLOAT_STEPS_H_
