#include "kernels/packing.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "kernels/parallel.h"
#include "kernels/simd/transpose.h"
#include "kernels/simd/vectorized.h"
#include "kernels/simd/words.h"

namespace vmexe {
namespace {

// One row of words of a panel.
struct PanelRow {
  int64_t plain;  // Its first element in the row-major tensor.
  int64_t word;
  int rows;
  int64_t width;
};

// For the panels [begin, end), which are counted through all the matrices.
template <typename Visitor>
void ForEachPanelRow(const MatrixStack& stack, int64_t begin, int64_t end, const Visitor& visit) {
  const int64_t per_matrix = DivideRoundingUp(stack.columns, kPanelWidth);
  for (int64_t panel = begin; panel < end; ++panel) {
    const int64_t matrix = panel / per_matrix;
    const int64_t column = panel % per_matrix * kPanelWidth;
    const int64_t width = std::min(kPanelWidth, stack.columns - column);
    int64_t word = matrix * stack.packed_matrix_size() + column * stack.word_rows();
    for (int64_t first = 0; first < stack.rows; first += stack.run) {
      for (int64_t row = 0; row < stack.run; row += stack.per_word, word += kPanelWidth) {
        visit(PanelRow{(matrix * stack.rows + first + row) * stack.columns + column, word,
                       static_cast<int>(std::min<int64_t>(stack.per_word, stack.run - row)),
                       width});
      }
    }
  }
}

int64_t NumPanels(const MatrixStack& stack) {
  return stack.count * DivideRoundingUp(stack.columns, kPanelWidth);
}

// Calls visit(byte of the row-major tensor, byte of the packed one) for each element.
template <typename Visitor>
void ForEachElement(const MatrixStack& stack, const PanelRow& at, const Visitor& visit) {
  const int size = 4 / stack.per_word;
  for (int row = 0; row < at.rows; ++row) {
    for (int64_t i = 0; i < at.width; ++i)
      visit((at.plain + row * stack.columns + i) * size, (at.word + i) * 4 + row * size);
  }
}

void PackRow(const std::byte* from, const MatrixStack& stack, const PanelRow& at, float* to) {
  constexpr int64_t kRowBytes = kPanelWidth * sizeof(float);
  std::memset(to + at.word, 0, kRowBytes);
  if (stack.per_word == 2) {
    ForEachElement(stack, at, [&](int64_t plain, int64_t packed) {
      std::memcpy(reinterpret_cast<std::byte*>(to) + packed, from + plain, 2);
    });
  } else {
    const uint8_t* rows[4];
    for (int row = 0; row < at.rows; ++row)
      rows[row] = reinterpret_cast<const uint8_t*>(from) + at.plain + row * stack.columns;
    InterleaveBytes({rows, at.rows, at.width}, reinterpret_cast<int32_t*>(to + at.word));
  }
}

void SumColumns(const int8_t* from, const MatrixStack& stack, float* to) {
  for (int64_t matrix = 0; matrix < stack.count; ++matrix) {
    auto* sums = reinterpret_cast<uint32_t*>(to + (matrix + 1) * stack.packed_matrix_size() -
                                             stack.padded_columns());
    std::fill_n(sums, stack.padded_columns(), 0);
    for (int64_t row = 0; row < stack.rows; ++row, from += stack.columns) {
      std::transform(from, from + stack.columns, sums, sums, std::plus<uint32_t>());
    }
  }
}

// A few rows at a time, as streams that the hardware can follow.
void PackRows(FloatMatrix m, float* panels) {
  constexpr int64_t kBand = 16;
  for (int64_t band = 0; band < m.rows; band += kBand) {
    for (int64_t column = 0; column < m.columns; column += kPanelWidth) {
      for (int64_t row = band; row < std::min(band + kBand, m.rows); ++row) {
        const float* from = m.data + row * m.row_stride + column;
        float* to = panels + column * m.rows + row * kPanelWidth;
        if (column + kPanelWidth <= m.columns) {
          std::memcpy(to, from, kPanelWidth * sizeof(float));
        } else {
          std::memcpy(to, from, (m.columns - column) * sizeof(float));
        }
      }
    }
  }
}

void PackFloatPanels(const float* from, const MatrixStack& stack, bool transposed, int64_t panel,
                     int64_t end, float* to) {
  const int64_t per_matrix = DivideRoundingUp(stack.columns, kPanelWidth);
  for (; panel < end; panel = RoundUp(panel + 1, per_matrix)) {
    const int64_t matrix = panel / per_matrix;
    const int64_t column = panel % per_matrix * kPanelWidth;
    const int64_t column_stride = transposed ? stack.rows : 1;
    PackFloats({from + matrix * stack.rows * stack.columns + column * column_stride,
                transposed ? 1 : stack.columns, column_stride, stack.rows,
                std::min(stack.columns - column, (end - panel) * kPanelWidth)},
               to + panel * kPanelWidth * stack.rows);
  }
}

void Pack(const TensorView& from, const MatrixStack& stack, bool transposed, float* to,
          int threads) {
  ParallelFor(threads, NumPanels(stack),
              CyclesToMove(stack.rows * kPanelWidth * from.element_size()),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                if (stack.per_word == 1)
                  return PackFloatPanels(from.floats(), stack, transposed, begin, end, to);
                ForEachPanelRow(stack, begin, end,
                                [&](const PanelRow& at) { PackRow(from.data, stack, at, to); });
              });
  if (from.dtype == DType::kInt8) SumColumns(from.as<int8_t>(), stack, to);
}

}  // namespace

void PackFloats(const FloatMatrix& m, float* panels) {
  if (const int64_t rest = m.columns % kPanelWidth; rest > 0)
    std::fill_n(panels + (m.columns - rest) * m.rows, m.rows * kPanelWidth, 0.0f);
  if (m.column_stride == 1) return Vectorized<PackRows>(m, panels);
  for (int64_t column = 0; column < m.columns; column += kPanelWidth) {
    TransposeMatrix(m.data + column * m.column_stride, m.column_stride,
                    std::min(kPanelWidth, m.columns - column), m.rows, panels + column * m.rows,
                    kPanelWidth);
  }
}

HostTensor PackPanels(const TensorView& row_major) {
  HostTensor packed = HostTensor::Allocate(row_major.dtype, row_major.shape, Layout::kPanels16);
  Pack(row_major, MatrixStack(row_major.shape, row_major.dtype), /*transposed=*/false,
       packed.floats(), 1);
  return packed;
}

HostTensor UnpackPanels(const TensorView& packed) {
  HostTensor row_major = HostTensor::Allocate(packed.dtype, packed.shape);
  const MatrixStack stack(packed.shape, packed.dtype);
  ForEachPanelRow(stack, 0, NumPanels(stack), [&](const PanelRow& at) {
    ForEachElement(stack, at, [&](int64_t plain, int64_t panel) {
      std::memcpy(row_major.data + plain, packed.data + panel, packed.element_size());
    });
  });
  return row_major;
}

absl::StatusOr<PanelStack> PanelsOf(const TensorView& weights, const MatrixStack& stack,
                                    const KernelContext& k, bool transposed) {
  if (weights.layout == Layout::kPanels16) {
    const MatrixStack stored(weights.shape, weights.dtype);
    if (stored.count != stack.count || stored.rows != stack.rows ||
        stored.word_rows() != stack.word_rows()) {
      return InvalidFile("the weights are packed for another operator");
    }
    return PanelStack{weights.floats(), stack};
  }
  VMEXE_ASSIGN_OR_RETURN(float* packed, k.Scratch<float>(stack.packed_matrix_size(), stack.count));
  Pack(weights, stack, transposed, packed, k.threads);
  return PanelStack{packed, stack};
}

}  // namespace vmexe
