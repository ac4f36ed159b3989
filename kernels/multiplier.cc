#include "kernels/multiplier.h"

#include <algorithm>

namespace vmexe {
namespace {

// For a row of the product, with its share of scaling the rows and the columns.
double PairedCyclesPerRow(int64_t rows, int64_t depth, int64_t columns) {
  const auto parts = static_cast<double>(DivideRoundingUp(depth, kMaxPairedDepth));
  const int64_t vectors = columns / kPanelWidth;
  const double per_vector =
      0.37 * static_cast<double>(depth) + 6 * parts +
      3 * static_cast<double>(depth) / static_cast<double>(std::min(rows, kMaxPairedRows));
  return per_vector * static_cast<double>(vectors) + 0.25 * static_cast<double>(depth) + 30 * parts;
}

}  // namespace

absl::StatusOr<Multiplier> Multiplier::For(int64_t rows, int64_t depth, int64_t columns,
                                           const KernelContext& k) {
  const int64_t paired = columns - columns % kPairedColumns;
  Multiplier multiplier;
  if (rows < 16 || paired == 0 ||
      PairedCyclesPerRow(rows, depth, paired) > 0.92 * CyclesPerRow(depth, paired) || !CanPair())
    return multiplier;
  VMEXE_ASSIGN_OR_RETURN(
      multiplier.scratch_,
      k.ScratchPerWorker<float>(PairingFloats(std::min(rows, kMaxPairedRows)), k.threads));
  return multiplier;
}

}  // namespace vmexe
