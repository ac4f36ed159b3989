// quantized_matmul and quantized_conv. With z and v for the zero points,
//
//     sum (x - z)(w - v) = sum x w - v sum x - z sum (w - v)
//
// where the last sum comes with the packed weights, and the second from a column of ones.

#include <algorithm>
#include <bit>

#include "kernels/channel_parameters.h"
#include "kernels/quantized.h"
#include "kernels/word_product.h"

namespace vmexe {
namespace {

// The sums of so many rows and columns wait in L1 to be scaled.
constexpr int64_t kMaxRows = 96;
constexpr int64_t kStripColumns = 64;

class QuantizedProduct {
 public:
  QuantizedProduct(const Window* window, const QuantizedAttrs& attrs,
                   const ChannelParameters& parameters, const KernelContext& k)
      : k_(k),
        parameters_(parameters),
        words_(window, kMaxRows, k),
        epilogue_(attrs.epilogue, k, QuantizedAttrs::kNumOperands) {}

  absl::Status Run() {
    VMEXE_RETURN_IF_ERROR(words_.Prepare(std::bit_cast<float>(parameters_.PaddingWord())));
    VMEXE_RETURN_IF_ERROR(PrepareColumnTerms());
    if (parameters_.weight_zero_points != nullptr) VMEXE_RETURN_IF_ERROR(PrepareOnes());
    const GemmTiling& tiling = words_.tiling();
    VMEXE_ASSIGN_OR_RETURN(
        sums_, k_.ScratchPerWorker<int32_t>(tiling.block_rows() * (kStripColumns + kPanelWidth),
                                            tiling.workers()));
    words_.Run([&](WordBlock& block) { Multiply(block); }, epilogue_);
    return absl::OkStatus();
  }

 private:
  const MatrixStack& stack() const { return words_.weights().stack; }

  // With one zero point, its whole term joins the bias. Otherwise sum (w - v) is kept.
  absl::Status PrepareColumnTerms() {
    const int64_t columns = stack().columns;
    VMEXE_ASSIGN_OR_RETURN(column_terms_,
                           k_.Scratch<uint32_t>(stack().count * columns + kPanelWidth));
    const uint32_t factor = parameters_.per_row ? 1 : kByteOffset - parameters_.ZeroPoint();
    const uint32_t keeps_bias = parameters_.per_row ? 0 : -1;
    const auto depth = static_cast<uint32_t>(stack().rows);
    for (int64_t matrix = 0; matrix < stack().count; ++matrix) {
      const int64_t channel = parameters_.channels == columns ? 0 : matrix * columns;
      const int32_t* sums = words_.weights().ColumnSums(matrix);
      const uint32_t* bias = parameters_.bias + channel;
      uint32_t* terms = column_terms_ + matrix * columns;
      for (int64_t i = 0; i < columns; ++i) terms[i] = (bias[i] & keeps_bias) + factor * sums[i];
      if (parameters_.weight_zero_points == nullptr) continue;
      const uint32_t* centres = parameters_.weight_zero_points + channel;
      for (int64_t i = 0; i < columns; ++i) terms[i] -= factor * depth * centres[i];
    }
    std::fill_n(column_terms_ + stack().count * columns, kPanelWidth, 0);
    return absl::OkStatus();
  }

  absl::Status PrepareOnes() {
    VMEXE_ASSIGN_OR_RETURN(ones_, k_.Scratch<uint32_t>(stack().word_rows(), kPanelWidth));
    for (int64_t row = 0; row < stack().word_rows();) {
      for (int64_t left = stack().run; left > 0; left -= 4, ++row) {
        std::fill_n(ones_ + row * kPanelWidth, kPanelWidth,
                    0x01010101u >> 8 * std::max<int64_t>(4 - left, 0));
      }
    }
    return absl::OkStatus();
  }

  void SumRows(BlockProduct product, int32_t* row_sums) const {
    product.b.data = reinterpret_cast<const float*>(ones_);
    product.first_column = 0;
    product.end_column = product.out_stride = kPanelWidth;
    product.out = reinterpret_cast<float*>(row_sums);
    MultiplyBytes(product);
  }

  void Multiply(const WordBlock& block) const {
    const BlockProduct& whole = block.product;
    int32_t* sums = sums_[block.worker];
    int32_t* row_sums = sums + whole.rows * kStripColumns;
    if (ones_ != nullptr) SumRows(whole, row_sums);
    int32_t zero_points[kMaxRows];
    for (int64_t row = 0; parameters_.per_row && row < whole.rows; ++row) {
      zero_points[row] =
          static_cast<int32_t>(parameters_.ZeroPoint(block.input_row + row)) - kByteOffset;
    }
    BlockProduct strip = whole;
    strip.first_column = 0;
    strip.out = reinterpret_cast<float*>(sums);
    for (int64_t column = whole.first_column; column < whole.end_column; column += kStripColumns) {
      const int64_t channel = block.first_channel + column;
      const int64_t columns = std::min(kStripColumns, whole.end_column - column);
      const uint32_t* terms = column_terms_ + block.matrix * stack().columns + column;
      strip.b.data = whole.b.data + column * whole.b.depth;
      strip.end_column = strip.out_stride = RoundUp(columns, kPanelWidth);
      strip.other_columns = stack().columns - columns;
      strip.bias =
          reinterpret_cast<const float*>(parameters_.per_row ? parameters_.bias + channel : terms);
      MultiplyBytes(strip);

      const SumBlock summed = {sums, strip.out_stride, whole.rows, columns};
      if (parameters_.per_row) SubtractOuterProduct(summed, zero_points, 1, Signed(terms));
      if (ones_ != nullptr)
        SubtractOuterProduct(summed, row_sums, kPanelWidth,
                             Signed(parameters_.weight_zero_points + channel));
      const int64_t offset = block.offset + column;
      ScaleSums(summed, parameters_.scaling, channel, epilogue_.At(offset),
                k_.output().data + offset * k_.output().element_size(), parameters_.channels);
    }
  }

  const KernelContext& k_;
  const ChannelParameters& parameters_;
  WordProduct words_;
  Epilogue epilogue_;
  uint32_t* column_terms_ = nullptr;  // For each matrix of the weights.
  uint32_t* ones_ = nullptr;          // A panel, if the weights have zero points.
  PerWorker<int32_t> sums_;
};

absl::Status Run(const Window* window, const QuantizedAttrs& attrs, const KernelContext& k) {
  VMEXE_ASSIGN_OR_RETURN(const ChannelParameters parameters, ChannelParameters::Of(attrs, k));
  return QuantizedProduct(window, attrs, parameters, k).Run();
}

}  // namespace

Reuse QuantizedReuse(const QuantizedAttrs& attrs, const KernelContext& k) {
  return Epilogue::Reusing(attrs.epilogue, k, QuantizedAttrs::kNumOperands);
}

absl::Status QuantizedMatMulKernel(const QuantizedAttrs& attrs, const KernelContext& k) {
  return Run(nullptr, attrs, k);
}

absl::Status QuantizedConvKernel(const QuantizedAttrs& attrs, const KernelContext& k) {
  return Run(&attrs.window, attrs, k);
}

}  // namespace vmexe
