// How the matrices of a matmul's operands pair up.
#ifndef VMEXE_KERNELS_MATRIX_BATCH_H_
#define VMEXE_KERNELS_MATRIX_BATCH_H_

#include "kernels/gemm.h"
#include "kernels/kernel_context.h"

namespace vmexe {

class MatrixBatch {
 public:
  explicit MatrixBatch(const KernelContext& k, bool transposes_b = false);

  const MatrixStack& weights() const { return weights_; }
  // If all of A meets the same weights, it is one tall matrix.
  const GemmTiling::Sizes& sizes() const { return sizes_; }

  // Rows are counted through all the matrices of A, or of the output.
  int64_t InputRow(int64_t matrix, int64_t row) const {
    return SourceMatrix(k_.input(0), matrix) * sizes_.rows + row;
  }
  int64_t OutputRow(int64_t matrix, int64_t row) const { return matrix * sizes_.rows + row; }
  int64_t WeightsOf(int64_t matrix) const { return SourceMatrix(k_.input(1), matrix); }

 private:
  int64_t SourceMatrix(const TensorView& operand, int64_t index) const;

  const KernelContext& k_;
  int batch_rank_;
  MatrixStack weights_;
  GemmTiling::Sizes sizes_;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_MATRIX_BATCH_H_
