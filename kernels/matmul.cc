#include "kernels/matmul.h"

#include <algorithm>
#include <functional>
#include <type_traits>

#include "kernels/bfloat16.h"
#include "kernels/gemm.h"
#include "kernels/matrix_batch.h"
#include "kernels/packing.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/double_product.h"
#include "kernels/simd/few_rows.h"
#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

// out += a * b, with a tile of sums in registers as far as whole tiles go.
template <typename T>
void AddProduct(const T* a, const T* b, int64_t rows, int64_t depth, int64_t columns, T* out) {
  constexpr int kColumns = 64 / sizeof(T);
  const int64_t tiled = rows == kPlainTileRows ? columns - columns % kColumns : 0;
  for (int64_t column = 0; column < tiled; column += kColumns) {
    T sums[kPlainTileRows][kColumns];
    for (int i = 0; i < kPlainTileRows; ++i)
      std::copy_n(out + i * columns + column, kColumns, sums[i]);
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 6
      for (int i = 0; i < kPlainTileRows; ++i) {
#pragma GCC unroll 1  // Or it would be unrolled before it is vectorized.
        for (int j = 0; j < kColumns; ++j)
          sums[i][j] = ApplyFunction<Fn::kMultiplyAdd>(a[i * depth + k],
                                                       b[k * columns + column + j], sums[i][j]);
      }
    }
    for (int i = 0; i < kPlainTileRows; ++i)
      std::copy_n(sums[i], kColumns, out + i * columns + column);
  }
  for (int64_t i = 0; i < rows && tiled < columns; ++i)
    AddRowProduct(a + i * depth, b + tiled, depth, columns - tiled, columns,
                  out + i * columns + tiled);
}

template <typename T>
void AddPlainProduct(const T* a, const T* b, int64_t rows, int64_t depth, int64_t columns, T* out) {
  if constexpr (std::is_same_v<T, double>) {
    AddProductOfDoubles(a, b, rows, depth, columns, out);
  } else {
    VectorizedFor<T, AddProduct<T>>(a, b, rows, depth, columns, out);
  }
}

template <typename T>
void MultiplyPlainly(const MatrixBatch& batch, const KernelContext& k) {
  const MatrixStack& stack = batch.weights();
  const TensorView* bias = k.optional_input(kBiasOperand);
  const int64_t height = batch.sizes().rows;
  const int64_t matrix_size = stack.rows * stack.columns;
  const auto multiply = [&](int64_t row, int64_t end, int /*worker*/) {
    for (int64_t rows = 0; row < end; row += rows) {
      rows = std::min({kPlainTileRows, end - row, height - row % height});
      T* out = k.output().as<T>() + row * stack.columns;
      std::fill_n(out, rows * stack.columns, 0);
      for (int64_t i = 0; bias != nullptr && i < rows; ++i)
        std::copy_n(bias->as<T>(), stack.columns, out + i * stack.columns);
      AddPlainProduct(
          k.input(0).as<const T>() + batch.InputRow(row / height, row % height) * stack.rows,
          k.input(1).as<const T>() + batch.WeightsOf(row / height) * matrix_size, rows, stack.rows,
          stack.columns, out);
    }
  };
  ParallelFor(k.threads, batch.sizes().matrices * height, static_cast<double>(matrix_size) / 4,
              multiply);
}

bool GoesUnpacked(const MatMulAttrs& attrs, const MatrixBatch& batch, const KernelContext& k) {
  return k.input(1).layout == Layout::kRowMajor && k.input(1).dtype == DType::kFloat32 &&
         batch.sizes().rows <= (attrs.transposes_b ? 4 : 16);
}

void MultiplyFewRows(const MatMulAttrs& attrs, const MatrixBatch& batch, const KernelContext& k) {
  constexpr int64_t kGrain = 64;
  const GemmTiling::Sizes& sizes = batch.sizes();
  const int64_t grains = DivideRoundingUp(sizes.columns, kGrain);
  const int64_t widest = std::max<int64_t>(4096 / kGrain / sizes.rows, 1);  // The sums stay in L1.
  const float* bias = k.optional_floats(kBiasOperand);
  const ChainRunner epilogue(attrs.epilogue, k, kOperandsWithBias);
  const auto multiply = [&](int64_t item, int64_t end, int /*worker*/) {
    for (int64_t taken = 0; item < end; item += taken) {
      const int64_t matrix = item / grains;
      taken = std::min({end - item, grains - item % grains, widest});
      const int64_t column = item % grains * kGrain;
      const int64_t columns = std::min(taken * kGrain, sizes.columns - column);
      const int64_t offset = batch.OutputRow(matrix, 0) * sizes.columns + column;
      const float* b = k.input(1).floats() + batch.WeightsOf(matrix) * sizes.depth * sizes.columns;
      (attrs.transposes_b ? MultiplyByTransposed : MultiplyUnpacked)(
          {k.input(0).floats() + batch.InputRow(matrix, 0) * sizes.depth, sizes.depth, sizes.rows,
           sizes.depth, b + column * (attrs.transposes_b ? sizes.depth : 1),
           attrs.transposes_b ? sizes.depth : sizes.columns, columns, k.output().floats() + offset,
           sizes.columns});
      for (int64_t row = 0; row < sizes.rows && (bias != nullptr || !attrs.epilogue.empty());
           ++row) {
        const int64_t first = offset + row * sizes.columns;
        float* out = k.output().floats() + first;
        if (bias != nullptr) std::transform(out, out + columns, bias + column, out, std::plus());
        epilogue.Run(first, first + columns);
      }
    }
  };
  const auto passes = static_cast<double>(std::max<int64_t>(sizes.rows, 4));
  ParallelFor(k.threads, sizes.matrices * grains,
              passes * CyclesPerRow(sizes.depth, std::min(kGrain, sizes.columns)), multiply);
}

}  // namespace

Reuse MatMulReuse(const MatMulAttrs& attrs, const KernelContext& k) {
  const Reuse reuse = Epilogue::Reusing(attrs.epilogue, k, kOperandsWithBias);
  return reuse.operands != 0 && GoesUnpacked(attrs, MatrixBatch(k, attrs.transposes_b), k) ? Reuse()
                                                                                           : reuse;
}

absl::Status MatMulKernel(const MatMulAttrs& attrs, const KernelContext& k) {
  const TensorView& b = k.input(1);
  if (attrs.transposes_b && (b.dtype != DType::kFloat32 || b.layout != Layout::kRowMajor))
    return InvalidFile("only plain float32 can be transposed");
  if (b.dtype == DType::kBfloat16) return Bfloat16MatMul(attrs, k);
  const MatrixBatch batch(k, attrs.transposes_b);
  if (k.output().dtype != DType::kFloat32) {
    if (b.layout != Layout::kRowMajor) return InvalidFile("these weights cannot be packed");
    VisitDType(k.output().dtype, [&]<typename T>(T) { MultiplyPlainly<T>(batch, k); });
    return absl::OkStatus();
  }
  if (GoesUnpacked(attrs, batch, k)) {
    MultiplyFewRows(attrs, batch, k);
    return absl::OkStatus();
  }
  const GemmTiling::Sizes& sizes = batch.sizes();
  VMEXE_ASSIGN_OR_RETURN(const PanelStack panels,
                         PanelsOf(b, batch.weights(), k, attrs.transposes_b));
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
