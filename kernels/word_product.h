// A matmul or a convolution whose weights are bytes or bfloat16s, cut into products of words.
#ifndef VMEXE_KERNELS_WORD_PRODUCT_H_
#define VMEXE_KERNELS_WORD_PRODUCT_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "kernels/epilogue.h"
#include "kernels/matrix_batch.h"
#include "kernels/packing.h"
#include "kernels/word_image.h"

namespace vmexe {

struct WordBlock {
  DotProduct product;  // With A and B.
  // Where its first column lies in the weights, and in the output.
  int64_t matrix;
  int64_t column;
  int64_t channel;
  int64_t offset;     // Of its first element in the output.
  int64_t input_row;  // Its first, in a matmul.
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

  const KernelContext& k_;
  std::optional<MatrixBatch> batch_;
  std::optional<WindowGeometry> g_;
  PanelStack weights_;
  GemmTiling::Sizes sizes_;
  GemmTiling tiling_;
  WordImage image_;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WORD_PRODUCT_H_
