// Copying elements of any type. Only their size matters.
#ifndef VMEXE_KERNELS_COPY_H_
#define VMEXE_KERNELS_COPY_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/shape.h"

namespace vmexe {

// memcpy, without the call for a single element or a box.
inline void CopyBytes(const std::byte* from, int64_t bytes, std::byte* to) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 16) {
    std::memcpy(to, from, 16);
  } else {
    std::memcpy(to, from, bytes);
  }
}

inline void CopyUnlessInPlace(const std::byte* from, int64_t bytes, std::byte* to) {
  if (from != to) CopyBytes(from, bytes, to);
}

// Copies `count` elements that lie `stride` elements apart. A stride of 0 fills.
void CopyElements(const std::byte* from, int64_t stride, int64_t count, int element_size,
                  std::byte* to);

// Rows longer than this are copied one by one, each by all threads.
inline constexpr int64_t kLongRowBytes = 1 << 20;
void CopyLongRow(const std::byte* from, int64_t stride, int64_t count, int element_size,
                 std::byte* to, int threads);

// A walk through a tensor, in the order of the dense copy that it makes.
class StridedView {
 public:
  // Axes are added outermost first, and merged where they can be.
  void AddAxis(int64_t size, int64_t stride) {
    if (size == 1) return;
    if (rank_ > 0 && strides_[rank_ - 1] == size * stride) {
      sizes_[rank_ - 1] *= size;
    } else {
      sizes_[rank_++] = size;
    }
    strides_[rank_ - 1] = stride;
  }

  bool contiguous() const { return rank_ == 0 || (rank_ == 1 && strides_[0] == 1); }

  // No size may be 0.
  void Copy(const std::byte* from, int element_size, std::byte* to, int threads) const;

 private:
  static constexpr int kMaxAxes = 2 * kMaxRank;  // Tiling splits each axis in two.

  void CopyRows(const std::byte* from, int element_size, std::byte* to, int threads) const;
  void CopyTransposing(const float* from, int dense_axis, float* to, int threads) const;

  int rank_ = 0;
  int64_t sizes_[kMaxAxes];
  int64_t strides_[kMaxAxes];
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_COPY_H_
