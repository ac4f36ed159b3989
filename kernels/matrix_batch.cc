#include "kernels/matrix_batch.h"

#include <algorithm>
#include <utility>

namespace vmexe {
namespace {

int BatchRank(const TensorView& operand) { return std::max(operand.rank() - 2, 0); }

MatrixStack StackOf(const TensorView& a, const TensorView& b, bool transposes_b) {
  // Wider types are never packed.
  return {b.shape.Count(0, BatchRank(b)), a.shape.back(),
          b.rank() > 1 ? b.shape[b.rank() - 1 - transposes_b] : 1,
          CanBePacked(b.dtype) ? b.dtype : DType::kFloat32};
}

}  // namespace

MatrixBatch::MatrixBatch(const KernelContext& k, bool transposes_b)
    : k_(k),
      batch_rank_(std::max(BatchRank(k.input(0)), BatchRank(k.input(1)))),
      weights_(StackOf(k.input(0), k.input(1), transposes_b)) {
  const TensorView& a = k.input(0);
  sizes_ = {.matrices = k.output().shape.Count(0, batch_rank_),
            .rows = a.rank() > 1 ? a.shape[a.rank() - 2] : 1,
            .depth = weights_.word_rows(),
            .columns = weights_.columns};
  if (weights_.count == 1) sizes_.rows *= std::exchange(sizes_.matrices, 1);
}

int64_t MatrixBatch::SourceMatrix(const TensorView& operand, int64_t index) const {
  const Shape& out = k_.output().shape;
  int64_t source = 0;
  int64_t stride = 1;
  for (int own = BatchRank(operand) - 1, axis = batch_rank_ - 1; own >= 0 && index > 0;
       --own, --axis) {
    if (operand.shape[own] != 1) source += index % out[axis] * stride;
    stride *= operand.shape[own];
    index /= out[axis];
  }
  return source;
}

}  // namespace vmexe
