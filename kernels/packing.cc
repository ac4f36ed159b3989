#include "kernels/packing.h"

#include <algorithm>
#include <cstring>

#include "kernels/parallel.h"

namespace vmexe {
namespace {

// Calls visit(row-major offset, packed offset, width) for each row of the
// panels [begin, end), which are counted through all the matrices.
template <typename Visitor>
void ForEachPanelRow(const MatrixStack& stack, int64_t begin, int64_t end, const Visitor& visit) {
  const int64_t per_matrix = DivideRoundingUp(stack.columns, kPanelWidth);
  for (int64_t panel = begin; panel < end; ++panel) {
    const int64_t first_row = panel / per_matrix * stack.rows;
    const int64_t column = panel % per_matrix * kPanelWidth;
    const int64_t width = std::min(kPanelWidth, stack.columns - column);
    for (int64_t row = 0; row < stack.rows; ++row) {
      visit((first_row + row) * stack.columns + column, (panel * stack.rows + row) * kPanelWidth,
            width);
    }
  }
}

int64_t NumPanels(const MatrixStack& stack) {
  return stack.count * DivideRoundingUp(stack.columns, kPanelWidth);
}

void Pack(const float* from, const MatrixStack& stack, float* to, int threads) {
  constexpr int64_t kRowBytes = kPanelWidth * sizeof(float);
  ParallelFor(threads, NumPanels(stack), CyclesToMove(stack.rows * kRowBytes),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                ForEachPanelRow(stack, begin, end,
                                [&](int64_t plain, int64_t packed, int64_t width) {
                                  if (width == kPanelWidth) {
                                    std::memcpy(to + packed, from + plain, kRowBytes);
                                  } else {
                                    std::memset(to + packed, 0, kRowBytes);
                                    std::copy_n(from + plain, width, to + packed);
                                  }
                                });
              });
}

}  // namespace

HostTensor PackPanels(const TensorView& row_major) {
  HostTensor packed = HostTensor::Allocate(DType::kFloat32, row_major.shape, Layout::kPanels16);
  Pack(row_major.floats(), MatrixStack(row_major.shape), packed.floats(), 1);
  return packed;
}

HostTensor UnpackPanels(const TensorView& packed) {
  HostTensor row_major = HostTensor::Allocate(DType::kFloat32, packed.shape);
  const MatrixStack stack(packed.shape);
  ForEachPanelRow(stack, 0, NumPanels(stack), [&](int64_t plain, int64_t panel, int64_t width) {
    std::copy_n(packed.floats() + panel, width, row_major.floats() + plain);
  });
  return row_major;
}

absl::StatusOr<PanelStack> PanelsOf(const TensorView& weights, const MatrixStack& stack,
                                    const KernelContext& k) {
  if (weights.layout == Layout::kPanels16) {
    const MatrixStack stored(weights.shape);
    if (stored.count != stack.count || stored.rows != stack.rows) {
      return InvalidFile("the weights are packed for another operator");
    }
    return PanelStack{weights.floats(), stack};
  }
  VMEXE_ASSIGN_OR_RETURN(float* packed, k.Scratch<float>(stack.packed_matrix_size(), stack.count));
  Pack(weights.floats(), stack, packed, k.threads);
  return PanelStack{packed, stack};
}

}  // namespace vmexe
