// Hands out the indices of scores best first, a band of scores at a time, because the
// caller often has enough long before all of them would be sorted.
#ifndef VMEXE_KERNELS_RANKING_H_
#define VMEXE_KERNELS_RANKING_H_

#include <cstdint>
#include <limits>
#include <optional>

#include "absl/types/span.h"

namespace vmexe {

// Earlier scores win ties. NaN comes last.
class Ranking {
 public:
  // With a threshold, only the scores above it count. `expected` is a guess at how many
  // will be needed. Both arrays have room for count + kIndexSlack.
  Ranking(const float* scores, int64_t count, std::optional<float> threshold, int64_t expected,
          int32_t* indices, uint64_t* keys)
      : scores_(scores),
        count_(count),
        floor_(threshold.value_or(-kInfinity)),
        takes_rest_(!threshold),
        wanted_(expected + 16),
        indices_(indices),
        keys_(keys) {}

  bool done() const { return bands_done_ && !takes_rest_; }

  // There may be none.
  absl::Span<const int32_t> NextBand();

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  void SortFew(int64_t count);
  void SortMany(int64_t count);
  float NextCut() const;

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

}  // namespace vmexe

#endif  // VMEXE_KERNELS_RANKING_H_
