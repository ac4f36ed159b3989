// Copies in which each axis has a table of where its positions come from. Pad,
// gather and nearest-neighbour resize are all of this kind.
#ifndef VMEXE_KERNELS_REMAP_H_
#define VMEXE_KERNELS_REMAP_H_

#include <cstddef>
#include <cstdint>

#include "kernels/kernel_context.h"

namespace vmexe {

class Remap {
 public:
  static constexpr int64_t kFill = -1;  // In a table: take the fill value.

  // Axes are added outermost first.
  void AddUnchangedAxis(int64_t size);
  // `sources` has `size` entries, and is overwritten.
  void AddAxis(int64_t input_size, int64_t size, int64_t* sources);

  // Fills the kernel's first output, which is not empty, from its first input.
  absl::Status Run(const KernelContext& k, const std::byte* fill = nullptr);

 private:
  struct Axis {
    int64_t Source(int64_t position) const {
      return sources != nullptr ? sources[position] : position;
    }

    int64_t input_size;
    int64_t size;
    int64_t* sources;
  };

  int rank_ = 0;
  Axis axes_[kMaxRank];
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_REMAP_H_
