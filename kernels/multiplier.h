// Chooses how the blocks of one matrix product are multiplied.

#ifndef VMEXE_KERNELS_MULTIPLIER_H_
#define VMEXE_KERNELS_MULTIPLIER_H_

#include "kernels/kernel_context.h"
#include "kernels/simd/paired_product.h"
#include "kernels/simd/window_rows.h"

namespace vmexe {

// A row of a product, in cycles on a core with two 512-bit multiply-add units.
constexpr double CyclesPerRow(int64_t depth, int64_t columns) {
  return (static_cast<double>(depth) + 8) * static_cast<double>(RoundUp(columns, kPanelWidth)) / 32;
}

class Multiplier {
 public:
  Multiplier() = default;  // One that multiplies plainly.

  // The sizes are those of the whole product, so that the choice, and with it the result,
  // does not depend on how it is cut.
  static absl::StatusOr<Multiplier> For(int64_t rows, int64_t depth, int64_t columns,
                                        const KernelContext& k);

  static Multiplier Channelwise() {
    Multiplier multiplier;
    multiplier.unpaired_ = MultiplyChannelwise;
    return multiplier;
  }

  bool pairs() const { return scratch_.first != nullptr; }

  // If it pairs, a block has at most kMaxPairedRows rows.
  void operator()(const BlockProduct& product, int worker) const {
    pairs() ? MultiplyPaired(product, scratch_[worker]) : unpaired_(product);
  }

 private:
  PerWorker<float> scratch_;
  void (*unpaired_)(const BlockProduct&) = Multiply;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_MULTIPLIER_H_
