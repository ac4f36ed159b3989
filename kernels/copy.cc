#include "kernels/copy.h"

#include <algorithm>

#include "kernels/parallel.h"
#include "kernels/simd/shuffle.h"

namespace vmexe {
namespace {

template <int kSize>
void CopyStrided(const std::byte* from, int64_t stride, int64_t count, std::byte* to) {
  if (stride == 0) {
    std::byte element[kSize];
    std::memcpy(element, from, kSize);
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * kSize, element, kSize);
  } else {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * kSize, from + i * stride * kSize, kSize);
    }
  }
}

}  // namespace

void CopyElements(const std::byte* from, int64_t stride, int64_t count, int element_size,
                  std::byte* to) {
  if (stride == 1) return CopyBytes(from, count * element_size, to);
  switch (element_size) {
    case 1: return CopyStrided<1>(from, stride, count, to);
    case 2: return CopyStrided<2>(from, stride, count, to);
    case 4: return CopyStrided<4>(from, stride, count, to);
    default: return CopyStrided<8>(from, stride, count, to);
  }
}

void CopyLongRow(const std::byte* from, int64_t stride, int64_t count, int element_size,
                 std::byte* to, int threads) {
  ParallelFor(threads, count, CyclesToMove(4 * int64_t{element_size}),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                CopyElements(from + begin * stride * element_size, stride, end - begin,
                             element_size, to + begin * element_size);
              });
}

void StridedView::Copy(const std::byte* from, int element_size, std::byte* to, int threads) const {
  if (rank_ == 0) return CopyBytes(from, element_size, to);
  const int dense_axis = static_cast<int>(std::find(strides_, strides_ + rank_, 1) - strides_);
  if (element_size == sizeof(float) && dense_axis < rank_ - 1 && strides_[rank_ - 1] > 1) {
    CopyTransposing(reinterpret_cast<const float*>(from), dense_axis, reinterpret_cast<float*>(to),
                    threads);
  } else {
    CopyRows(from, element_size, to, threads);
  }
}

void StridedView::CopyRows(const std::byte* from, int element_size, std::byte* to,
                           int threads) const {
  const int last = rank_ - 1;
  const int64_t row_bytes = sizes_[last] * element_size;
  int64_t rows = 1;
  for (int axis = 0; axis < last; ++axis) rows *= sizes_[axis];
  const bool is_long = row_bytes > kLongRowBytes;
  ParallelFor(
      is_long ? 1 : threads, rows, 8 + CyclesToMove(row_bytes),
      [&](int64_t row, int64_t end, int /*worker*/) {
        int64_t position[kMaxAxes];
        int64_t offset = 0;
        int64_t rest = row;
        for (int axis = last - 1; axis >= 0; --axis) {
          position[axis] = rest == 0 ? 0 : rest % sizes_[axis];
          if (rest != 0) rest /= sizes_[axis];
          offset += position[axis] * strides_[axis];
        }
        for (; row < end; ++row) {
          const std::byte* source = from + offset * element_size;
          std::byte* target = to + row * row_bytes;
          is_long ? CopyLongRow(source, strides_[last], sizes_[last], element_size, target, threads)
                  : CopyElements(source, strides_[last], sizes_[last], element_size, target);
          for (int axis = last - 1; axis >= 0; --axis) {
            offset += strides_[axis];
            if (++position[axis] < sizes_[axis]) break;
            offset -= sizes_[axis] * strides_[axis];
            position[axis] = 0;
          }
        }
      });
}

// The source is dense along one axis and the copy along the last. Those two form
// matrices to transpose, which are cut along the first of them.
void StridedView::CopyTransposing(const float* from, int dense_axis, float* to, int threads) const {
  constexpr int64_t kBand = 256;
  const int last = rank_ - 1;
  int64_t out_strides[kMaxAxes];
  int64_t count = 1;
  for (int axis = last; axis >= 0; --axis) {
    out_strides[axis] = count;
    count *= sizes_[axis];
  }
  const int64_t length = sizes_[dense_axis];
  const int64_t bands = DivideRoundingUp(length, kBand);
  const double cycles = 0.4 * static_cast<double>(std::min(length, kBand) * sizes_[last]);
  ParallelFor(threads, count / (length * sizes_[last]) * bands, cycles,
              [&](int64_t begin, int64_t end, int /*worker*/) {
                for (int64_t item = begin; item < end; ++item) {
                  const int64_t first = item % bands * kBand;
                  int64_t in = first;
                  int64_t out = first * out_strides[dense_axis];
                  int64_t rest = item / bands;
                  for (int axis = last - 1; rest > 0; --axis) {
                    if (axis == dense_axis) continue;
                    in += rest % sizes_[axis] * strides_[axis];
                    out += rest % sizes_[axis] * out_strides[axis];
                    rest /= sizes_[axis];
                  }
                  TransposeMatrix(from + in, strides_[last], sizes_[last],
                                  std::min(kBand, length - first), to + out,
                                  out_strides[dense_axis]);
                }
              });
}

}  // namespace vmexe
