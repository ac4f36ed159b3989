// Weights to and from Layout::kPanels16.
#ifndef VMEXE_KERNELS_PACKING_H_
#define VMEXE_KERNELS_PACKING_H_

#include <cstdint>

#include "base/tensor.h"
#include "kernels/kernel_context.h"
#include "kernels/simd/microkernel.h"

namespace vmexe {

// Both take a type that CanBePacked, and a rank of 2 or more.
HostTensor PackPanels(const TensorView& row_major);
HostTensor UnpackPanels(const TensorView& packed);

// One of the strides is 1.
struct FloatMatrix {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;
  int64_t rows;
  int64_t columns;
};
void PackFloats(const FloatMatrix& matrix, float* panels);

struct PanelStack {
  Panels operator[](int64_t matrix) const {
    return {data + matrix * stack.packed_matrix_size(), stack.word_rows()};
  }
  // Of int8 weights.
  const int32_t* ColumnSums(int64_t matrix) const {
    return reinterpret_cast<const int32_t*>((*this)[matrix].data +
                                            stack.word_rows() * stack.padded_columns());
  }

  const float* data;
  MatrixStack stack;
};

// The matrices of an operand. If the compiler has not packed them, they are
// packed into scratch memory. Only float32 can be `transposed`.
absl::StatusOr<PanelStack> PanelsOf(const TensorView& weights, const MatrixStack& stack,
                                    const KernelContext& k, bool transposed = false);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_PACKING_H_
