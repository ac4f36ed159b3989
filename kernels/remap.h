// Copies in which each axis says where its positions come from. Pad, gather and
// nearest-neighbour resize are all of this kind.
#ifndef VMEXE_KERNELS_REMAP_H_
#define VMEXE_KERNELS_REMAP_H_

#include <cstddef>
#include <cstdint>

#include "kernels/kernel_context.h"

namespace vmexe {

class Remap {
 public:
  // After `head` positions come `straight` ones that copy those from `first` on.
  struct Axis {
    bool IsStraight(int64_t position) const {
      return position >= head && position < head + straight;
    }
    int64_t Source(int64_t position) const;  // Below 0 for the fill value.

    int64_t input_size;
    int64_t size;
    int64_t head;
    int64_t straight = 0;
    int64_t first = 0;
    const int64_t* sources = nullptr;  // Of all the others. Without it, they are filled.
  };

  // Axes are added outermost first.
  void Add(const Axis& axis);
  void AddUnchangedAxis(int64_t size) { Add({size, size, 0, size}); }
  void AddAxis(int64_t input_size, int64_t size, const int64_t* sources) {
    Add({input_size, size, size, 0, 0, sources});
  }

  // Fills the kernel's first output, which is not empty, from its first input.
  void Run(const KernelContext& k, const std::byte* fill = nullptr);

 private:
  void CopyRows(const std::byte* from, int64_t rows, std::byte* to) const;
  void FillRows(std::byte* to, int64_t rows, int64_t blocks) const;
  void CopyRange(const std::byte* from, int64_t row, int64_t end, std::byte* to) const;

  int rank_ = 0;
  Axis axes_[kMaxRank];
  // The rest is set by Run, which takes these two from the axes.
  Axis inner_;
  int64_t block_bytes_;
  int element_size_;
  const std::byte* fill_;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_REMAP_H_
