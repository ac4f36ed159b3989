#include "kernels/matmul.h"

#include <algorithm>

#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace {

int BatchRank(const TensorView& operand) { return std::max(operand.rank() - 2, 0); }

// The matrix of `operand` that matrix `index` of the broadcast batch reads.
int64_t SourceMatrix(const TensorView& operand, const Shape& out, int batch_rank, int64_t index) {
  int64_t source = 0;
  int64_t stride = 1;
  for (int own = BatchRank(operand) - 1, axis = batch_rank - 1; own >= 0 && index > 0;
       --own, --axis) {
    if (operand.shape[own] != 1) source += index % out[axis] * stride;
    stride *= operand.shape[own];
    index /= out[axis];
  }
  return source;
}

template <typename T>
void MultiplyPlainly(const MatrixStack& stack, int batch_rank, const KernelContext& k) {
  const TensorView& a = k.input(0);
  const TensorView& b = k.input(1);
  const TensorView* bias = k.optional_input(kBiasOperand);
  const Shape& shape = k.output().shape;
  const int64_t rows = a.rank() > 1 ? a.shape[a.rank() - 2] : 1;
  const int64_t matrix_size = stack.rows * stack.columns;
  ParallelFor(
      k.threads, shape.Count(0, batch_rank) * rows, static_cast<double>(matrix_size),
      [&](int64_t row, int64_t end, int /*worker*/) {
        for (; row < end; ++row) {
          T* out = k.output().as<T>() + row * stack.columns;
          for (int64_t i = 0; i < stack.columns; ++i)
            out[i] = bias != nullptr ? bias->as<T>()[i] : 0;
          const int64_t a_row = SourceMatrix(a, shape, batch_rank, row / rows) * rows + row % rows;
          AddRowProduct(a.as<T>() + a_row * stack.rows,
                        b.as<T>() + SourceMatrix(b, shape, batch_rank, row / rows) * matrix_size,
                        stack.rows, stack.columns, out);
        }
      });
}

}  // namespace

Reuse MatMulReuse(const EpilogueAttrs& attrs, const KernelContext& k) {
  return Epilogue::Reusing(attrs.epilogue, k, kOperandsWithBias);
}

absl::Status MatMulKernel(const EpilogueAttrs& attrs, const KernelContext& k) {
  const TensorView& a = k.input(0);
  const TensorView& b = k.input(1);
  const TensorView& out = k.output();
  const int batch_rank = std::max(BatchRank(a), BatchRank(b));
  const MatrixStack stack(b.shape.Count(0, BatchRank(b)), a.shape.back(),
                          b.rank() > 1 ? b.shape.back() : 1);
  if (out.dtype != DType::kFloat32) {
    VisitDType(out.dtype, [&]<typename T>(T) { MultiplyPlainly<T>(stack, batch_rank, k); });
    return absl::OkStatus();
  }
  VMEXE_ASSIGN_OR_RETURN(const PanelStack panels, PanelsOf(b, stack, k));

  GemmTiling::Sizes sizes = {.matrices = out.shape.Count(0, batch_rank),
                             .rows = a.rank() > 1 ? a.shape[a.rank() - 2] : 1,
                             .depth = stack.rows,
                             .columns = stack.columns};
  if (stack.count == 1) {  // All of A meets the same weights, so it is one tall matrix.
    sizes.rows *= sizes.matrices;
    sizes.matrices = 1;
  }

  VMEXE_ASSIGN_OR_RETURN(const Multiplier multiplier,
                         Multiplier::For(sizes.rows, sizes.depth, sizes.columns, k));
  const Epilogue epilogue(attrs.epilogue, k, kOperandsWithBias);
  const auto multiply = [&](const GemmBlock& block) {
    const int64_t a_row =
        SourceMatrix(a, out.shape, batch_rank, block.matrix) * sizes.rows + block.first_row;
    const int64_t offset = (block.matrix * sizes.rows + block.first_row) * sizes.columns;
    multiplier(WithRows(a.floats() + a_row * sizes.depth, sizes.depth,
                        {.rows = block.rows,
                         .b = panels[SourceMatrix(b, out.shape, batch_rank, block.matrix)],
                         .first_column = block.first_column,
                         .end_column = block.end_column,
                         .bias = k.optional_floats(kBiasOperand),
                         .out = out.floats() + offset,
                         .out_stride = sizes.columns,
                         .finish = epilogue.At(offset)}),
               block.worker);
  };
  GemmTiling(sizes, multiplier, k.threads).Run(multiply, &epilogue);
  return absl::OkStatus();
}

}  // namespace vmexe
