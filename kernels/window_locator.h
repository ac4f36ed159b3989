// The windows of a convolution as the rows of a matrix product, read where they lie.
#ifndef VMEXE_KERNELS_WINDOW_LOCATOR_H_
#define VMEXE_KERNELS_WINDOW_LOCATOR_H_

#include "kernels/gemm.h"
#include "kernels/kernel_context.h"
#include "kernels/simd/microkernel.h"
#include "kernels/window_geometry.h"

namespace vmexe {

// A segment of the product is a row of the window if its taps lie side by side in
// memory, and else a single tap.
class WindowLocator {
 public:
  WindowLocator(const WindowGeometry& g, int64_t groups);

  // `padding` is the word that lies outside the image.
  absl::Status Reserve(int64_t block_rows, int workers, const KernelContext& k, float padding = 0);

  bool is_pointwise() const { return is_pointwise_; }

  // Fills in A and the rows. A pointwise block cannot wrap around the ring.
  void Locate(const GemmBlock& block, RowRing input, int64_t group, BlockProduct& product) const;

 private:
  const float* const* Tabulate(RowRing input, const GemmBlock& block) const;
  void LocateInRow(const float* row, const PixelRun& run, int64_t part, const float** segments,
                   float*& copies) const;

  const WindowGeometry& g_;
  bool is_pointwise_;
  int64_t group_channels_;
  int64_t taps_;     // In a segment.
  int64_t per_row_;  // Segments in a row of the window.
  PerWorker<const float*> pointers_;
  PerWorker<float> copies_;
  float* padding_ = nullptr;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WINDOW_LOCATOR_H_
