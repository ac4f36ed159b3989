// Convolution as a matrix product whose rows are windows.

#ifndef VMEXE_KERNELS_DIRECT_CONVOLUTION_H_
#define VMEXE_KERNELS_DIRECT_CONVOLUTION_H_

#include "kernels/epilogue.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/window_geometry.h"
#include "kernels/window_locator.h"

namespace vmexe {

// The operands of a float32 convolution.
struct Convolution {
  GemmTiling::Sizes AsProduct() const {
    return {1, g.num_pixels(), weights.stack.rows, weights.stack.columns, weights.stack.count};
  }
  absl::StatusOr<Multiplier> ChooseMultiplier(const KernelContext& k) const {
    return Multiplier::For(g.num_pixels(), weights.stack.rows, weights.stack.columns, k);
  }

  WindowGeometry g;
  const float* input;
  PanelStack weights;  // A matrix for each group.
  const float* bias;   // May be null.
  float* output;
};

class DirectConvolution {
 public:
  DirectConvolution(const Convolution& conv, const Multiplier& multiplier)
      : conv_(conv), multiplier_(multiplier), windows_(conv.g, conv.weights.stack.count) {}

  absl::Status Reserve(int64_t block_rows, int workers, const KernelContext& k) {
    return windows_.Reserve(block_rows, workers, k);
  }

  bool is_pointwise() const { return windows_.is_pointwise(); }

  // `out` and `finish` are for the block's first pixel.
  void Run(const GemmBlock& block, RowRing input, const Finish& finish, float* out) const;

 private:
  const Convolution& conv_;
  const Multiplier& multiplier_;
  WindowLocator windows_;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_DIRECT_CONVOLUTION_H_
