#include "kernels/word_product.h"

#include "kernels/channel_parameters.h"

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
      image_(g_ ? &*g_ : nullptr, weights_.stack, sizes_.groups, k) {}

GemmTiling::Sizes WordProduct::Measure() const {
  const MatrixStack& stack = weights_.stack;
  GemmTiling::Sizes sizes = batch_ ? batch_->sizes()
                                   : GemmTiling::Sizes{1, g_->num_pixels(), stack.word_rows(),
                                                       stack.columns, stack.count};
  if (g_) sizes.fresh_words = stack.words_per_run() * std::min(g_->x.stride, g_->x.kernel);
  if (IsByte(k_.output().dtype)) sizes.eagerness = EagernessOfBytes();
  return sizes;
}

absl::Status WordProduct::Prepare(float padding) {
  VMEXE_ASSIGN_OR_RETURN(weights_, PanelsOf(k_.input(1), weights_.stack, k_));
  return image_.Prepare(tiling_, padding);
}

void WordProduct::Run(absl::FunctionRef<void(WordBlock&)> multiply,
                      const Epilogue& epilogue) const {
  constexpr int64_t kMaxCachedWords = 32 * 1024;
  const auto run_block = [&](const GemmBlock& block) {
    WordBlock part;
    part.input_row = batch_ ? batch_->InputRow(block.matrix, block.first_row) : block.first_row;
    part.column = block.first_column;
    part.worker = block.worker;
    image_.Locate(part.input_row, block.rows, block.worker, part.product);
    part.product.columns = block.end_column - block.first_column;
    part.product.streams = sizes_.depth * sizes_.columns > kMaxCachedWords;
    for (int64_t group = 0; group < sizes_.groups; ++group) {
      if (group > 0) image_.NextGroup(block.rows, block.worker);
      part.matrix = batch_ ? batch_->WeightsOf(block.matrix) : group;
      part.channel = group * sizes_.columns + part.column;
      part.offset =
          (block.matrix * sizes_.rows + block.first_row) * output_channels() + part.channel;
      part.product.b = {weights_[part.matrix].data + part.column * sizes_.depth, sizes_.depth};
      multiply(part);
    }
  };
  tiling_.Run(run_block, &epilogue);
}

}  // namespace vmexe
