#include "kernels/suppression.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/sort_key.h"

namespace vmexe {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Hands out candidates best first, a band of scores at a time, because the limit
// is often reached long before all of them would be sorted.
class Ranking {
 public:
  Ranking(const SuppressionProblem& problem, int32_t* indices, uint64_t* keys)
      : scores_(problem.scores),
        count_(problem.count),
        floor_(problem.score_threshold.value_or(-kInfinity)),
        takes_rest_(!problem.score_threshold),
        wanted_(std::min(problem.max_accepted, count_) * 3 / 2 + 16),
        indices_(indices),
        keys_(keys) {}

  bool done() const { return bands_done_ && !takes_rest_; }

  // The indices of the next candidates. There may be none.
  absl::Span<const int32_t> NextBand() {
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

 private:
  static constexpr int64_t kFew = 6 * kRankGrain;

  // Comparing all pairs needs no branch, and beats a sort up to a few hundred.
  void SortFew(int64_t count) {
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
  void SortMany(int64_t count) {
    // It keeps a buffer, which it would otherwise allocate for every call.
    static thread_local const hwy::Sorter sorter;
    for (int64_t i = 0; i < count; ++i) {
      keys_[i] = SortKey(scores_[indices_[i]]) << 32 | ~static_cast<uint32_t>(indices_[i]);
    }
    sorter(keys_, count, hwy::SortDescending());
    for (int64_t i = 0; i < count; ++i) {
      indices_[i] = static_cast<int32_t>(~static_cast<uint32_t>(keys_[i]));
    }
  }

  // A score with about `wanted_` boxes above it, judged from a sample. A bad guess
  // costs time only.
  float NextCut() const {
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

  const float* scores_;
  int64_t count_;
  float floor_;
  float ceiling_ = kInfinity;
  bool bands_done_ = false;
  bool takes_rest_;  // Scores of -inf and NaN, which no band holds.
  int64_t wanted_;
  int64_t ranked_ = 0;
  int32_t* indices_;
  uint64_t* keys_;
};

Box BoxAt(const SuppressionProblem& problem, int64_t index) {
  const float* c = problem.coordinates + index * problem.stride;
  Box box;
  for (int axis = 0; axis < 2; ++axis) {
    const float a = problem.centered ? c[axis] - c[axis + 2] / 2 : c[axis];
    const float b = problem.centered ? c[axis] + c[axis + 2] / 2 : c[axis + 2];
    box.low[axis] = std::min(a, b);
    box.high[axis] = std::max(a, b);
  }
  box.area = (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
  box.group = problem.classes != nullptr && !problem.across_classes
                  ? problem.classes[index * problem.stride]
                  : 0;
  return box;
}

}  // namespace

absl::StatusOr<Suppressor> Suppressor::Create(int64_t count, int64_t max_accepted, int workers,
                                              const KernelContext& k) {
  Suppressor suppressor;
  suppressor.count_ = RoundUp(count + kIndexSlack, kAlignment);
  suppressor.blocks_ = DivideRoundingUp(std::min(max_accepted, count), BoxBlock::kSize);
  VMEXE_ASSIGN_OR_RETURN(suppressor.indices_, k.Scratch<int32_t>(suppressor.count_, workers));
  VMEXE_ASSIGN_OR_RETURN(suppressor.keys_, k.Scratch<uint64_t>(suppressor.count_, workers));
  VMEXE_ASSIGN_OR_RETURN(suppressor.boxes_, k.Scratch<BoxBlock>(suppressor.blocks_, workers));
  return suppressor;
}

int64_t Suppressor::Run(const SuppressionProblem& problem, int worker, Survivor* survivors) const {
  const float threshold = problem.suppresses_at_threshold
                              ? std::nextafter(problem.iou_threshold, 0.0f)
                              : problem.iou_threshold;
  Ranking ranking(problem, indices_ + worker * count_, keys_ + worker * count_);
  BoxList suppressing(boxes_ + worker * blocks_);
  int64_t written = 0;
  int64_t accepted = 0;
  int32_t place = 0;
  const auto finished = [&] {
    return accepted == problem.max_accepted || place == problem.max_candidates;
  };
  while (!ranking.done() && !finished()) {
    const absl::Span<const int32_t> band = ranking.NextBand();
    for (size_t i = 0; i < band.size() && !finished(); ++i, ++place) {
      const int32_t index = band[i];
      if (!problem.passes_non_positive || problem.scores[index] > 0) {
        const Box box = BoxAt(problem, index);
        if (OverlapsAny(box, suppressing, threshold)) continue;
        if (problem.classes == nullptr || problem.classes[index * problem.stride] >= 0) {
          suppressing.push_back(box);
        }
        ++accepted;
      }
      survivors[written++] = {index, place};
    }
  }
  return written;
}

}  // namespace vmexe
