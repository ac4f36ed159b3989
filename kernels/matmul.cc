#include "kernels/matmul.h"

#include <algorithm>

#include "kernels/bfloat16.h"
#include "kernels/gemm.h"
#include "kernels/matrix_batch.h"
#include "kernels/packing.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace {

template <typename T>
void MultiplyPlainly(const MatrixBatch& batch, const KernelContext& k) {
  const MatrixStack& stack = batch.weights();
  const TensorView* bias = k.optional_input(kBiasOperand);
  const int64_t rows = batch.sizes().rows;
  const int64_t matrix_size = stack.rows * stack.columns;
  ParallelFor(k.threads, batch.sizes().matrices * rows, static_cast<double>(matrix_size),
              [&](int64_t row, int64_t end, int /*worker*/) {
                for (; row < end; ++row) {
                  T* out = k.output().as<T>() + row * stack.columns;
                  for (int64_t i = 0; i < stack.columns; ++i)
                    out[i] = bias != nullptr ? bias->as<T>()[i] : 0;
                  AddRowProduct(
                      k.input(0).as<T>() + batch.InputRow(row / rows, row % rows) * stack.rows,
                      k.input(1).as<T>() + batch.WeightsOf(row / rows) * matrix_size, stack.rows,
                      stack.columns, out);
                }
              });
}

}  // namespace

Reuse MatMulReuse(const EpilogueAttrs& attrs, const KernelContext& k) {
  return Epilogue::Reusing(attrs.epilogue, k, kOperandsWithBias);
}

absl::Status MatMulKernel(const EpilogueAttrs& attrs, const KernelContext& k) {
  if (k.input(1).dtype == DType::kBfloat16) return Bfloat16MatMul(attrs, k);
  const MatrixBatch batch(k);
  if (k.output().dtype != DType::kFloat32) {
    if (k.input(1).layout != Layout::kRowMajor)
      return InvalidFile("these weights cannot be packed");
    VisitDType(k.output().dtype, [&]<typename T>(T) { MultiplyPlainly<T>(batch, k); });
    return absl::OkStatus();
  }
  const GemmTiling::Sizes& sizes = batch.sizes();
  VMEXE_ASSIGN_OR_RETURN(const PanelStack panels, PanelsOf(k.input(1), batch.weights(), k));
  VMEXE_ASSIGN_OR_RETURN(const Multiplier multiplier,
                         Multiplier::For(sizes.rows, sizes.depth, sizes.columns, k));
  const Epilogue epilogue(attrs.epilogue, k, kOperandsWithBias);
  const auto multiply = [&](const GemmBlock& block) {
    const int64_t offset = batch.OutputRow(block.matrix, block.first_row) * sizes.columns;
    multiplier(
        WithRows(k.input(0).floats() + batch.InputRow(block.matrix, block.first_row) * sizes.depth,
                 sizes.depth,
                 {.rows = block.rows,
                  .b = panels[batch.WeightsOf(block.matrix)],
                  .first_column = block.first_column,
                  .end_column = block.end_column,
                  .bias = k.optional_floats(kBiasOperand),
                  .out = k.output().floats() + offset,
                  .out_stride = sizes.columns,
                  .finish = epilogue.At(offset)}),
        block.worker);
  };
  GemmTiling(sizes, multiplier, k.threads).Run(multiply, &epilogue);
  return absl::OkStatus();
}

}  // namespace vmexe
