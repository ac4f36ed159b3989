// The elementwise part of a recurrent step, for one row of `units` units.
// `from_input` and `from_hidden` hold each gate's two products, gate by gate.
#ifndef VMEXE_KERNELS_SIMD_GATES_H_
#define VMEXE_KERNELS_SIMD_GATES_H_

#include <cstdint>

namespace vmexe {

void LstmGates(const float* from_input, const float* from_hidden, int64_t units, float cell_limit,
               float* cell, float* hidden);

// With `reset_product`, the reset gate scales the candidate's hidden product.
// Without, that product must have been taken of GruReset's result.
void GruGates(const float* from_input, const float* from_hidden, int64_t units, bool reset_product,
              float* hidden);
void GruReset(const float* from_input, const float* from_hidden, int64_t units, const float* hidden,
              float* reset_hidden);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_GATES_H_
