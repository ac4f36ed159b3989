// A sort that a run can be stopped in.
#ifndef VMEXE_KERNELS_SORTING_H_
#define VMEXE_KERNELS_SORTING_H_

#include <algorithm>
#include <cstdint>
#include <random>

#include "kernels/watch.h"

namespace vmexe {

// Partitions distinct elements until pieces of at most `longest` are left for sort_piece(first,
// last). False if it was stopped, which leaves them in any order.
template <typename T, typename Less, typename SortPiece>
bool SortInPieces(T* first, T* last, int64_t longest, const Less& less,
                  const SortPiece& sort_piece) {
  constexpr double kCyclesPerComparison = 10;
  Lookout lookout;
  std::minstd_rand random(last - first);
  while (last - first > longest) {
    std::uniform_int_distribution<int64_t> place(0, last - first - 1);
    T samples[9];
    for (T& sample : samples) sample = first[place(random)];
    std::sort(samples, samples + 9, less);
    const T pivot = samples[4];
    T* middle = first;
    for (T* next = first; next < last; ++next) {
      if (lookout.MustStopAfter(kCyclesPerComparison)) return false;
      std::iter_swap(middle, next);
      middle += less(*middle, pivot);
    }
    if (!SortInPieces(first, middle, longest, less, sort_piece)) return false;
    first = middle;
  }
  sort_piece(first, last);
  return !lookout.MustStopAfter(static_cast<double>(last - first) * 20 * kCyclesPerComparison);
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SORTING_H_
