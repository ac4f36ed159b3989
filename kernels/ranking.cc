#include "kernels/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/shape.h"
#include "hwy/contrib/sort/vqsort.h"
#include "kernels/simd/overlap.h"
#include "kernels/sort_key.h"
#include "kernels/sorting.h"

namespace vmexe {
namespace {

constexpr int64_t kFew = 6 * kRankGrain;

}  // namespace

absl::Span<const int32_t> Ranking::NextBand() {
  int64_t found = 0;
  if (bands_done_) {
    takes_rest_ = false;
    for (const bool nan : {false, true}) {
      for (int32_t i = 0; i < count_ && ranked_ + found < count_; ++i) {
        if (nan ? std::isnan(scores_[i]) : scores_[i] == -kInfinity) indices_[found++] = i;
      }
    }
  } else {
    const float low = NextCut();
    found = IndicesWithin(scores_, count_, low, ceiling_, indices_);
    found <= kFew ? SortFew(found) : SortMany(found);
    bands_done_ = !(low > floor_);
    ceiling_ = low;
    wanted_ *= 4;
    ranked_ += found;
  }
  return {indices_, static_cast<size_t>(found)};
}

// Comparing all pairs needs no branch, and beats a sort up to a few hundred.
void Ranking::SortFew(int64_t count) {
  float scores[kFew];
  int32_t unsorted[kFew];
  int32_t greater[kFew];
  int16_t ties[kFew] = {};
  std::copy_n(indices_, count, unsorted);
  for (int64_t i = 0; i < count; ++i) scores[i] = scores_[unsorted[i]];
  std::fill(scores + count, scores + RoundUp(count, kRankGrain), 0.0f);
  CountGreater(scores, count, greater);
  for (int64_t i = 0; i < count; ++i) indices_[greater[i] + ties[greater[i]]++] = unsorted[i];
}

// A key is the score above the inverted index, so that earlier boxes win ties.
void Ranking::SortMany(int64_t count) {
  // It keeps a buffer, which it would otherwise allocate for every call.
  static thread_local const hwy::Sorter sorter;
  for (int64_t i = 0; i < count; ++i) {
    keys_[i] = uint64_t{SortKey(scores_[indices_[i]])} << 32 | ~static_cast<uint32_t>(indices_[i]);
  }
  SortInPieces(keys_, keys_ + count, 1 << 20, std::greater(), [](uint64_t* first, uint64_t* last) {
    sorter(first, last - first, hwy::SortDescending());
  });
  for (int64_t i = 0; i < count; ++i) {
    indices_[i] = static_cast<int32_t>(~static_cast<uint32_t>(keys_[i]));
  }
}

// A score with about `wanted_` boxes above it, judged from a sample. A bad guess
// costs time only.
float Ranking::NextCut() const {
  constexpr int64_t kRank = 8;
  const int64_t stride = wanted_ / kRank;
  if (wanted_ * 3 > count_) return floor_;
  std::array<float, kRank + 1> best;
  best.fill(floor_);
  for (int64_t i = 0; i < count_; i += stride) {
    if (!(scores_[i] > best.back()) || scores_[i] >= ceiling_) continue;
    best.back() = scores_[i];
    for (int64_t j = kRank; j > 0 && best[j] > best[j - 1]; --j) std::swap(best[j], best[j - 1]);
  }
  return best.back();
}

}  // namespace vmexe
