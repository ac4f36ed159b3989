// Rows that would leave most of a vector empty are worked on as columns.
#ifndef VMEXE_KERNELS_SHORT_ROWS_H_
#define VMEXE_KERNELS_SHORT_ROWS_H_

#include <algorithm>
#include <cstdint>

#include "base/tensor.h"
#include "kernels/simd/transpose.h"

namespace vmexe {

inline constexpr int64_t kMaxShortRow = 16;
inline constexpr int64_t kShortRowBand = 128;

inline bool HasShortRows(const AxisSplit& split) {
  return split.inner == 1 && split.length <= kMaxShortRow && split.outer >= kMaxShortRow;
}

// Calls visit(columns, first row, rows) for bands of the rows [begin, end). `columns` is
// [length, kShortRowBand].
template <typename T, typename Visitor>
void ForShortRowsAsColumns(const T* in, int64_t length, int64_t begin, int64_t end,
                           const Visitor& visit) {
  alignas(kAlignment) T columns[kMaxShortRow * kShortRowBand];
  for (; begin < end; begin += kShortRowBand) {
    const int64_t rows = std::min(kShortRowBand, end - begin);
    TransposeMatrix(in + begin * length, length, rows, length, columns, kShortRowBand);
    visit(columns, begin, rows);
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SHORT_ROWS_H_
