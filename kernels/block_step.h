// What a conv_block computes in one go: a stage, or a depthwise one with the pointwise one after
// it.
#ifndef VMEXE_KERNELS_BLOCK_STEP_H_
#define VMEXE_KERNELS_BLOCK_STEP_H_

#include <optional>

#include "kernels/direct_convolution.h"
#include "kernels/simd/window_rows.h"

namespace vmexe {

class BlockStep {
 public:
  // Begins with stage `first` of the block, which reads an image of these sizes.
  absl::Status Prepare(const ConvBlockAttrs& attrs, int first, const Shape& image,
                       const KernelContext& k);
  // For the last step, whose `out` must then lie in the block's output.
  void set_epilogue(const Epilogue* epilogue) { epilogue_ = epilogue; }

  int num_stages() const { return trailing_ ? 2 : 1; }
  const WindowGeometry& geometry() const { return g_; }  // Of its first stage.
  int64_t output_channels() const {
    return trailing_ ? trailing_->stack.columns : g_.output_channels;
  }
  bool multiplies() const { return conv_ || trailing_; }
  double cycles_per_pixel() const { return cycles_per_pixel_; }

  // Computes the pixels [first, end). `out` is the first of them.
  void Run(RowRing input, int64_t first, int64_t end, float* out, int worker) const;
  // Computes all pixels, on all threads.
  void RunAll(RowRing input, float* out, int threads) const;

 private:
  using Kind = ConvBlockAttrs::Stage::Kind;

  absl::Status PrepareTrailing(const ConvBlockAttrs& attrs, int stage, const KernelContext& k);
  Finish FinishAt(int64_t pixel) const;
  void RunRest(int64_t first, int64_t end) const;
  void Interleave(const float* planes, int64_t first, int64_t end, float* out) const;
  void Convolve(RowRing input, int64_t first, int64_t end, float* out, int worker) const;
  void ConvolveDepthwise(RowRing input, int64_t first, int64_t end, float* out, int worker) const;

  void ConvolveRowPair(const Depthwise& depthwise, int64_t first, float* out, int worker) const;
  void ConvolvePixels(const Depthwise& depthwise, int64_t first, int64_t end, float* out,
                      int worker) const;
  // The trailing convolution, if any, and the rest of the epilogue.
  void FinishPixels(const float* block, int64_t first, int64_t pixels, float* out,
                    int worker) const;

  Kind kind_;
  WindowGeometry g_;
  const float* weights_;
  const float* bias_;
  Activation activation_;
  double cycles_per_pixel_;
  const Epilogue* epilogue_ = nullptr;

  Multiplier multiplier_;  // For the convolution, or for the trailing one.
  std::optional<Convolution> conv_;
  std::optional<DirectConvolution> direct_;

  std::optional<PanelStack> trailing_;
  const float* trailing_bias_;
  Activation depthwise_activation_;
  int64_t block_pixels_;  // Of the depthwise result, which stay in L1.
  PerWorker<float> blocks_;
};

// With fewer pixels at a time, a product would wait for its weights.
inline constexpr int64_t kMinBlockPixels = 96;

}  // namespace vmexe

#endif  // VMEXE_KERNELS_BLOCK_STEP_H_
