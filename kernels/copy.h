// Copying elements of any type. Only their size matters.
#ifndef VMEXE_KERNELS_COPY_H_
#define VMEXE_KERNELS_COPY_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/types/span.h"
#include "base/shape.h"

namespace vmexe {

// Calls visit(copy), where copy(from, to) is the quickest way to copy so many bytes.
template <typename Visitor>
auto WithCopier(int64_t bytes, const Visitor& visit) {
  using From = const std::byte*;
  using To = std::byte*;
  if (bytes == 4) return visit([](From from, To to) { std::memcpy(to, from, 4); });
  if (bytes == 1) return visit([](From from, To to) { *to = *from; });
  if (bytes == 2) return visit([](From from, To to) { std::memcpy(to, from, 2); });
  // Two moves, which may overlap.
  const auto ends = [bytes]<size_t kEnd>() {
    return [last = bytes - kEnd](From from, To to) {
      std::memcpy(to, from, kEnd);
      std::memcpy(to + last, from + last, kEnd);
    };
  };
  if (bytes == 8) return visit([](From from, To to) { std::memcpy(to, from, 8); });
  if (bytes > 8 && bytes <= 16) return visit(ends.template operator()<8>());
  if (bytes > 16 && bytes <= 32) return visit(ends.template operator()<16>());
  return visit([bytes](From from, To to) { std::memcpy(to, from, bytes); });
}

inline void CopyUnlessInPlace(const std::byte* from, int64_t bytes, std::byte* to) {
  if (from != to) std::memcpy(to, from, bytes);
}

// For a row that is about to be read in no order, which the hardware cannot foresee.
inline void PrefetchForLookups(const std::byte* row, int64_t bytes, int64_t lookups) {
  if (bytes < 1024 || bytes > std::min<int64_t>(lookups * 64, 64 << 10)) return;
  for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(row + i);
}

// Each row of the copy is made of blocks from one row of the source. Strides count bytes.
struct BlockCopy {
  static constexpr int64_t kFirst = 0;

  const std::byte* from;
  int64_t from_stride;
  std::byte* to;
  int64_t to_stride;
  int64_t rows;
  int64_t block_bytes;
  // Where each block starts, in steps of `unit` bytes.
  absl::Span<const int64_t> sources = {&kFirst, 1};
  int64_t unit = 0;
};
void CopyBlocks(const BlockCopy& copy);

void Fill(const std::byte* element, int element_size, int64_t count, std::byte* to);

// Rows longer than this are copied one by one, each by all threads.
inline constexpr int64_t kLongRowBytes = 1 << 20;
void CopyLongRow(const std::byte* from, int64_t bytes, std::byte* to, int threads);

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
  void CopyTransposing(const std::byte* from, int element_size, int dense_axis, std::byte* to,
                       int threads) const;

  int rank_ = 0;
  int64_t sizes_[kMaxAxes];
  int64_t strides_[kMaxAxes];
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_COPY_H_
