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

// So many sums wait in L1 to be scaled, in strips of whole multiples of the columns.
constexpr int64_t kMaxSums = 4608;
constexpr int64_t kStripColumns = 64;
constexpr int64_t kMaxRows = kMaxSums / kPanelWidth;

int64_t MaxBlockRows(int64_t columns) {
  return kMaxSums / std::min(RoundUp(columns, kPanelWidth), kStripColumns - kPanelWidth);
}

class QuantizedProduct {
 public:
  QuantizedProduct(const Window* window, const QuantizedAttrs& attrs,
                   const ChannelParameters& parameters, const KernelContext& k)
      : k_(k),
        parameters_(parameters),
        words_(window, MaxBlockRows(k.input(1).shape.back()), k),
        epilogue_(attrs.epilogue, k, QuantizedAttrs::kNumOperands) {}

  absl::Status Run() {
    VMEXE_RETURN_IF_ERROR(words_.Prepare(std::bit_cast<float>(parameters_.PaddingWord())));
    VMEXE_RETURN_IF_ERROR(PrepareColumnTerms());
    if (parameters_.weight_zero_points != nullptr) VMEXE_RETURN_IF_ERROR(PrepareOnes());
    const GemmTiling& tiling = words_.tiling();
    strip_columns_ = std::min(
        RoundUp(stack().columns, kPanelWidth),
        std::max<int64_t>(kMaxSums / kStripColumns / tiling.block_rows(), 1) * kStripColumns);
    const int64_t per_row = strip_columns_ + (ones_ != nullptr);
    VMEXE_ASSIGN_OR_RETURN(
        sums_,
        k_.ScratchPerWorker<int32_t>(tiling.block_rows() * per_row + kSpareSums, tiling.workers()));
    VMEXE_ASSIGN_OR_RETURN(steps_,
                           k_.ScratchPerWorker<DotStep>(stack().word_rows(), tiling.workers()));
    words_.Run([&](WordBlock& block) { Multiply(block); }, epilogue_);
    return absl::OkStatus();
  }

 private:
  const MatrixStack& stack() const { return words_.weights().stack; }

  // With one zero point, its whole term joins the bias. Otherwise sum (w - v) is kept.
  absl::Status PrepareColumnTerms() {
    const int64_t columns = stack().columns;
    VMEXE_ASSIGN_OR_RETURN(column_terms_, k_.Scratch<uint32_t>(stack().count, columns));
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

    return absl::OkStatus();
  }

  absl::Status PrepareOnes() {
    VMEXE_ASSIGN_OR_RETURN(ones_, k_.Scratch<float>(stack().word_rows()));
    for (int64_t row = 0; row < stack().word_rows();) {
      for (int64_t left = stack().run; left > 0; left -= 4)
        ones_[row++] = std::bit_cast<float>(0x01010101u >> 8 * std::max<int64_t>(4 - left, 0));
    }
    return absl::OkStatus();
  }

  void Multiply(const WordBlock& block) const {
    DotProduct strip = block.product;
    strip.steps = steps_[block.worker];
    strip.byte_bound = ByteBound(strip);
    int32_t* row_sums = sums_[block.worker];
    int32_t* sums = row_sums;
    if (ones_ != nullptr) {
      row_sums += strip.rows * strip_columns_;
      SumBytes(strip, ones_, row_sums);
    }
    int32_t zero_points[kMaxRows];
    for (int64_t row = 0; parameters_.per_row && row < strip.rows; ++row) {
      zero_points[row] =
          static_cast<int32_t>(parameters_.ZeroPoint(block.input_row + row)) - kByteOffset;
    }
    strip.out = reinterpret_cast<float*>(sums);
    for (int64_t done = 0; done < block.product.columns; done += strip_columns_) {
      const int64_t channel = block.channel + done;
      const uint32_t* terms = column_terms_ + block.matrix * stack().columns + block.column + done;
      strip.b.data = block.product.b.data + done * strip.b.depth;
      strip.columns = std::min(strip_columns_, block.product.columns - done);
      strip.out_stride = parameters_.scaling.SumStride(strip.columns);
      strip.bias =
          reinterpret_cast<const float*>(parameters_.per_row ? parameters_.bias + channel : terms);
      MultiplyBytes(strip);

      const SumBlock summed = {sums, strip.out_stride, strip.rows, strip.columns};
      if (parameters_.per_row) SubtractOuterProduct(summed, zero_points, Signed(terms));
      if (ones_ != nullptr)
        SubtractOuterProduct(summed, row_sums, Signed(parameters_.weight_zero_points + channel));
      const int64_t offset = block.offset + done;
      ScaleSums(summed, parameters_.scaling, channel, epilogue_.At(offset),
                k_.output().data + offset * k_.output().element_size());
    }
  }

  const KernelContext& k_;
  const ChannelParameters& parameters_;
  WordProduct words_;
  Epilogue epilogue_;
  uint32_t* column_terms_ = nullptr;  // For each matrix of the weights.
  float* ones_ = nullptr;             // If the weights have zero points.
  int64_t strip_columns_ = 0;
  PerWorker<int32_t> sums_;
  PerWorker<DotStep> steps_;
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
