// Convolution as a matrix product whose rows are windows, read where they lie.

#ifndef VMEXE_KERNELS_DIRECT_CONVOLUTION_H_
#define VMEXE_KERNELS_DIRECT_CONVOLUTION_H_

#include "kernels/epilogue.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/window_geometry.h"

namespace vmexe {

// The operands of a float32 convolution.
struct Convolution {
  GemmTiling::Sizes AsProduct() const {
    return {1, g.num_pixels(), weights.stack.rows, weights.stack.columns, weights.stack.count};
  }
  absl::StatusOr<Multiplier> ChooseMultiplier(const KernelContext& k) const {
    if (is_depthwise) return Multiplier::Channelwise();
    return Multiplier::For(g.num_pixels(), weights.stack.rows, weights.stack.columns, k);
  }

  WindowGeometry g;
  const float* input;
  PanelStack weights;  // A matrix for each group.
  const float* bias;   // May be null.
  float* output;
  bool is_depthwise = false;  // The weights are then one row-major matrix, [taps, channels].
};

// A segment of the product is a row of the window if its taps lie side by side in
// memory, and else a single tap.
class DirectConvolution {
 public:
  DirectConvolution(const Convolution& conv, const Multiplier& multiplier);

  absl::Status Reserve(int64_t block_rows, int workers, const KernelContext& k);

  bool is_pointwise() const { return is_pointwise_; }

  // `out` and `finish` are for the block's first pixel. A pointwise block cannot wrap around the
  // ring.
  void Run(const GemmBlock& block, RowRing input, const Finish& finish, float* out) const;

 private:
  const float* const* Locate(RowRing input, const GemmBlock& block) const;
  void LocateInRow(const float* row, const PixelRun& run, int64_t part, const float** segments,
                   float*& copies) const;

  const Convolution& conv_;
  const WindowGeometry& g_;
  const Multiplier& multiplier_;
  bool is_pointwise_;
  int64_t group_channels_;
  int64_t taps_;     // In a segment.
  int64_t per_row_;  // Segments in a row of the window.
  PerWorker<const float*> pointers_;
  PerWorker<float> copies_;
  float* zeros_ = nullptr;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_DIRECT_CONVOLUTION_H_
