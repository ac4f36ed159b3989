// Steps for powers, and for the circular and hyperbolic functions of floats.
#ifndef VMEXE_KERNELS_SIMD_RARE_STEPS_H_
#define VMEXE_KERNELS_SIMD_RARE_STEPS_H_

#include "kernels/step.h"
#include "shape_funcs/chain.h"

namespace vmexe {

// Null for other functions.
StepFn RareFloatStep(Fn fn);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_RARE_STEPS_H_
