#include "kernels/word_product.h"

#include "kernels/parallel.h"
#include "kernels/simd/words.h"

namespace vmexe {

WordProduct::WordProduct(const Window* window, int64_t max_block_rows, const KernelContext& k)
    : k_(k),
      batch_(window == nullptr ? std::optional<MatrixBatch>(k) : std::nullopt),
      g_(window != nullptr ? std::optional(WindowGeometry(*window, k.input(1).shape.begin() + 1, k))
                           : std::nullopt),
      weights_{nullptr,
               batch_ ? batch_->weights() : MatrixStack(k.input(1).shape, k.input(1).dtype)},
      sizes_(Measure()),
      tiling_(sizes_, Multiplier(), k.threads, max_block_rows),
      row_words_(sizes_.groups * weights_.stack.words_per_run()) {
  if (!g_ || g_->IsPointwise()) return;
  g_->input_channels = row_words_;
  windows_.emplace(*g_, sizes_.groups);
}

GemmTiling::Sizes WordProduct::Measure() const {
  const MatrixStack& stack = weights_.stack;
  return batch_ ? batch_->sizes()
                : GemmTiling::Sizes{1, g_->num_pixels(), stack.word_rows(), stack.columns,
                                    stack.count};
}

absl::Status WordProduct::Prepare(float padding) {
  VMEXE_ASSIGN_OR_RETURN(weights_, PanelsOf(k_.input(1), weights_.stack, k_));
  const TensorView& x = k_.input(0);
  if (x.dtype == DType::kUint8 && weights_.stack.run % 4 == 0 &&
      reinterpret_cast<uintptr_t>(x.data) % 4 == 0) {
    words_ = x.floats();
  } else if (!windows_) {
    VMEXE_ASSIGN_OR_RETURN(block_words_, k_.ScratchPerWorker<float>(
                                             tiling_.block_rows() * row_words_, tiling_.workers()));
  } else {
    const int64_t pixels = x.shape.Count(0, x.rank() - 1);
    VMEXE_ASSIGN_OR_RETURN(float* words, k_.Scratch<float>(pixels, row_words_));
    ParallelFor(k_.threads, pixels, 1 + CyclesToMove(x.shape.back() * x.element_size()),
                [&](int64_t begin, int64_t end, int /*worker*/) {
                  Convert(begin, end - begin, words + begin * row_words_);
                });
    words_ = words;
  }
  return windows_ ? windows_->Reserve(tiling_.block_rows(), tiling_.workers(), k_, padding)
                  : absl::OkStatus();
}

void WordProduct::Convert(int64_t first_row, int64_t rows, float* to) const {
  const TensorView& x = k_.input(0);
  const int64_t first = first_row * x.shape.back();
  if (x.dtype == DType::kFloat32) {
    RoundToWords(x.floats() + first, rows * sizes_.groups, weights_.stack.run, to);
  } else {
    CopyToWords(x.as<uint8_t>() + first, rows * sizes_.groups, weights_.stack.run,
                x.dtype == DType::kInt8 ? 0x80 : 0, to);
  }
}

void WordProduct::Run(absl::FunctionRef<void(WordBlock&)> multiply,
                      const Epilogue& epilogue) const {
  const auto run_block = [&](const GemmBlock& block) {
    const int64_t row = batch_ ? batch_->InputRow(block.matrix, block.first_row) : block.first_row;
    if (words_ == nullptr) Convert(row, block.rows, block_words_[block.worker]);
    for (int64_t group = 0; group < sizes_.groups; ++group) {
      const int64_t matrix = batch_ ? batch_->WeightsOf(block.matrix) : group;
      const int64_t channel = group * sizes_.columns;
      WordBlock part = {
          {.rows = block.rows,
           .b = weights_[matrix],
           .first_column = block.first_column,
           .end_column = block.end_column},
          matrix,
          channel,
          row,
          (block.matrix * sizes_.rows + block.first_row) * output_channels() + channel,
          block.worker};
      if (windows_) {
        windows_->Locate(block, {words_, g_->input_rows()}, group, part.product);
      } else {
        const float* rows =
            words_ != nullptr ? words_ + row * row_words_ : block_words_[block.worker];
        part.product = WithRows(rows + group * sizes_.depth, row_words_, part.product);
      }
      multiply(part);
    }
  };
  tiling_.Run(run_block, &epilogue);
}

}  // namespace vmexe
