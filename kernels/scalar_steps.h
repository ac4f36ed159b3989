// Elementwise steps for every type, as plain loops that the compiler vectorizes
// for the baseline instruction set.
#ifndef VMEXE_KERNELS_SCALAR_STEPS_H_
#define VMEXE_KERNELS_SCALAR_STEPS_H_

#include "base/dtype.h"
#include "kernels/step.h"
#include "shape_funcs/chain.h"

namespace vmexe {

// `dtype` is that of the step's typed argument, and must be one it accepts.
StepFn ScalarStep(const Chain::Step& step, DType dtype);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SCALAR_STEPS_H_
