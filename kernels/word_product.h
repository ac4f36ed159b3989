// A matmul or a convolution whose weights are bytes or bfloat16s, cut into block products of words.
#ifndef VMEXE_KERNELS_WORD_PRODUCT_H_
#define VMEXE_KERNELS_WORD_PRODUCT_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "kernels/epilogue.h"
#include "kernels/matrix_batch.h"
#include "kernels/packing.h"
#include "kernels/window_locator.h"

namespace vmexe {

struct WordBlock {
  BlockProduct product;   // With A, B and the columns.
  int64_t matrix;         // Of the weights.
  int64_t first_channel;  // Of the output, for column 0.
  int64_t input_row;      // In a matmul.
  int64_t offset;         // In the output, of the first row's column 0.
  int worker;
};

// Bytes of the input become unsigned, and its floats bfloat16.
class WordProduct {
 public:
  // Without a window, it is a matmul.
  WordProduct(const Window* window, int64_t max_block_rows, const KernelContext& k);
  WordProduct(const WordProduct&) = delete;

  // `padding` is the word that lies outside the image.
  absl::Status Prepare(float padding = 0);

  const PanelStack& weights() const { return weights_; }
  int64_t output_channels() const { return sizes_.groups * sizes_.columns; }
  const GemmTiling& tiling() const { return tiling_; }

  void Run(absl::FunctionRef<void(WordBlock&)> multiply, const Epilogue& epilogue) const;

 private:
  GemmTiling::Sizes Measure() const;
  // Of the rows of a matrix, or the pixels of an image.
  void Convert(int64_t first_row, int64_t rows, float* to) const;

  const KernelContext& k_;
  std::optional<MatrixBatch> batch_;
  std::optional<WindowGeometry> g_;  // Its input channels are words.
  PanelStack weights_;
  GemmTiling::Sizes sizes_;
  GemmTiling tiling_;
  int64_t row_words_;
  std::optional<WindowLocator> windows_;  // Unless the rows of A are those of the input.
  const float* words_ = nullptr;          // All of the input, or else
  PerWorker<float> block_words_;          // each block is converted just before it is multiplied.
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WORD_PRODUCT_H_
