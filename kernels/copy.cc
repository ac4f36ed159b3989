#include "kernels/copy.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "base/dtype.h"
#include "base/tensor.h"
#include "kernels/parallel.h"
#include "kernels/simd/transpose.h"
#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

// Axes whose sizes multiply to no more than this are walked by a table.
constexpr int64_t kMaxTable = 32;

// Of the pieces of a transposed matrix.
constexpr int64_t kPieceBytes = 64 << 10;
constexpr int64_t kUsualWidth = 64;

template <typename T>
void FillWith(T element, int64_t count, std::byte* to) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * sizeof(T), &element, sizeof(T));
}

// With few blocks to a row, the loop over rows is the inner one, within a band that stays in L1.
template <typename Copier>
void CopyColumnByColumn(const BlockCopy c, const Copier copy) {
  const int64_t band = c.sources.size() == 1 ? c.rows : 64;
  for (int64_t first = 0; first < c.rows; first += band) {
    for (int64_t i = 0; i < std::ssize(c.sources); ++i) {
      const std::byte* from = c.from + first * c.from_stride + c.sources[i] * c.unit;
      std::byte* to = c.to + first * c.to_stride + i * c.block_bytes;
#pragma GCC unroll 4
      for (int64_t row = 0, rows = std::min(band, c.rows - first); row < rows; ++row)
        copy(from + row * c.from_stride, to + row * c.to_stride);
    }
  }
}

template <typename Copier>
void CopyRowByRow(const BlockCopy c, const Copier copy) {
  for (int64_t row = 0; row < c.rows; ++row) {
    const std::byte* from = c.from + row * c.from_stride;
    std::byte* to = c.to + row * c.to_stride;
    if (row + 1 < c.rows)
      PrefetchForLookups(from + c.from_stride, c.from_stride, std::ssize(c.sources));
#pragma GCC unroll 4
    for (const int64_t source : c.sources) {
      copy(from + source * c.unit, to);
      to += c.block_bytes;
    }
  }
}

}  // namespace

void CopyBlocks(const BlockCopy& c) {
  WithCopier(c.block_bytes, [&](const auto copy) {
    c.sources.size() <= 8 ? CopyColumnByColumn(c, copy) : CopyRowByRow(c, copy);
  });
}

void Fill(const std::byte* element, int element_size, int64_t count, std::byte* to) {
  VisitBits(element_size, [&]<typename T>(T bits) {
    std::memcpy(&bits, element, sizeof(T));
    Vectorized<FillWith<T>>(bits, count, to);
  });
}

void CopyLongRow(const std::byte* from, int64_t bytes, std::byte* to, int threads) {
  ParallelFor(bytes > kLongRowBytes ? threads : 1, bytes, CyclesToMove(4),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                std::memcpy(to + begin, from + begin, end - begin);
              });
}

void StridedView::Copy(const std::byte* from, int element_size, std::byte* to, int threads) const {
  if (contiguous())
    return CopyLongRow(from, (rank_ == 0 ? 1 : sizes_[0]) * element_size, to, threads);
  const int last = rank_ - 1;
  const int dense_axis = static_cast<int>(std::find(strides_, strides_ + rank_, 1) - strides_);
  if (dense_axis < last && strides_[last] > 1 && sizes_[dense_axis] * sizes_[last] > kMaxTable) {
    CopyTransposing(from, element_size, dense_axis, to, threads);
  } else {
    CopyRows(from, element_size, to, threads);
  }
}

// From the inside out, the axes make a block, a table of blocks that is a row, a line of rows, and
// the rest.
void StridedView::CopyRows(const std::byte* from, int element_size, std::byte* to,
                           int threads) const {
  int line = rank_ - 1;
  const int64_t block_bytes = (strides_[line] == 1 ? sizes_[line--] : 1) * element_size;
  int64_t table[kMaxTable];
  table[0] = 0;
  int64_t blocks = 1;
  for (; line > 0 && blocks * sizes_[line] <= kMaxTable && block_bytes <= kAlignment; --line) {
    for (int64_t i = blocks; i < blocks * sizes_[line]; ++i)
      table[i] = table[i - blocks] + strides_[line];
    blocks *= sizes_[line];
  }
  const int64_t row_bytes = blocks * block_bytes;
  const auto copy_line = [&](const std::byte* source, int64_t rows, std::byte* target) {
    if (strides_[line] == 0 && row_bytes == element_size)
      return Fill(source, element_size, rows, target);
    const int64_t stride = strides_[line] * element_size;
    if (row_bytes <= kLongRowBytes) {
      return CopyBlocks({source, stride, target, row_bytes, rows, block_bytes,
                         absl::MakeConstSpan(table, blocks), element_size});
    }
    for (int64_t row = 0; row < rows; ++row)
      CopyLongRow(source + row * stride, row_bytes, target + row * row_bytes, threads);
  };
  const int64_t all_rows =
      std::accumulate(sizes_, sizes_ + line + 1, int64_t{1}, std::multiplies());
  const double cycles =
      (strides_[line] == 0 ? 0 : static_cast<double>(blocks)) + CyclesToMove(row_bytes);
  ParallelFor(row_bytes > kLongRowBytes ? 1 : threads, all_rows, cycles,
              [&](int64_t row, int64_t end, int /*worker*/) {
                int64_t position[kMaxAxes];
                int64_t offset = 0;
                for (int64_t axis = line, rest = row; axis >= 0; --axis) {
                  position[axis] = rest == 0 ? 0 : rest % sizes_[axis];
                  if (rest != 0) rest /= sizes_[axis];
                  offset += position[axis] * strides_[axis];
                }
                while (row < end) {
                  const int64_t rows = std::min(end - row, sizes_[line] - position[line]);
                  copy_line(from + offset * element_size, rows, to + row * row_bytes);
                  row += rows;
                  offset -= std::exchange(position[line], 0) * strides_[line];
                  for (int axis = line - 1; axis >= 0; --axis) {
                    offset += strides_[axis];
                    if (++position[axis] < sizes_[axis]) break;
                    offset -= std::exchange(position[axis], 0) * strides_[axis];
                  }
                }
              });
}

// The source is dense along one axis and the copy along the last. Those two form matrices to
// transpose, which are cut into pieces whose rows, read and written, stay in cache.
void StridedView::CopyTransposing(const std::byte* from, int element_size, int dense_axis,
                                  std::byte* to, int threads) const {
  const int last = rank_ - 1;
  int64_t out_strides[kMaxAxes];
  int64_t count = 1;
  for (int axis = last; axis >= 0; --axis) {
    out_strides[axis] = count;
    count *= sizes_[axis];
  }
  const int64_t rows = sizes_[last];
  const int64_t columns = sizes_[dense_axis];
  const int64_t piece = kPieceBytes / element_size;
  const int64_t width = std::min(columns, std::max(kUsualWidth, RoundUp(piece / rows, kAlignment)));
  const int64_t height = std::min(rows, RoundUp(piece / width, kAlignment));
  const int64_t across = DivideRoundingUp(columns, width);
  const int64_t down = DivideRoundingUp(rows, height);
  const auto transpose = [&](int64_t item, int64_t end, int /*worker*/) {
    for (; item < end; ++item) {
      const int64_t row = down == 1 ? 0 : item % down * height;
      const int64_t column = across == 1 ? 0 : item / down % across * width;
      int64_t in = row * strides_[last] + column;
      int64_t out = column * out_strides[dense_axis] + row;
      for (int64_t axis = last - 1, rest = item / (across * down); rest > 0; --axis) {
        if (axis == dense_axis) continue;
        in += rest % sizes_[axis] * strides_[axis];
        out += rest % sizes_[axis] * out_strides[axis];
        rest /= sizes_[axis];
      }
      TransposeElements(
          {from + in * element_size, strides_[last], std::min(height, rows - row),
           std::min(width, columns - column), to + out * element_size, out_strides[dense_axis]},
          element_size);
    }
  };
  ParallelFor(threads, count / (rows * columns) * across * down,
              30 + 2 * CyclesToMove(width * height * element_size), transpose);
}

}  // namespace vmexe
