// Greedy non-maximum suppression, for every framework's variant of it.
#ifndef VMEXE_KERNELS_SUPPRESSION_H_
#define VMEXE_KERNELS_SUPPRESSION_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "kernels/kernel_context.h"
#include "kernels/simd/overlap.h"
#include "shape_funcs/boxes.h"

namespace vmexe {

// One list of boxes, and the rules that frameworks differ in.
struct SuppressionProblem {
  int64_t count = 0;
  const float* scores = nullptr;
  const float* coordinates = nullptr;  // Four for each box.
  int64_t stride = 4;                  // Between boxes, and between their classes.
  // If given, a box of a negative class suppresses nothing, and unless
  // `across_classes` a box suppresses only its own class.
  const float* classes = nullptr;

  NmsAttrs::Form form = NmsAttrs::Form::kCorners;
  bool across_classes = false;
  float iou_threshold = 0;
  float decay = 1;
  bool suppresses_at_threshold = false;  // Needs a positive threshold.
  // Candidates score above it. Without one, NaN scores come last.
  std::optional<float> score_threshold;
  // Boxes without a positive score survive, but take no part.
  bool passes_non_positive = false;
  int64_t max_candidates = INT64_MAX;
  int64_t max_accepted = 0;
};

struct Survivor {
  int32_t box;
  int32_t place;  // Among the candidates, by falling score and then by index.
};

// Scratch memory for problems of up to `count` boxes and `max_accepted`.
class Suppressor {
 public:
  static absl::StatusOr<Suppressor> Create(int64_t count, int64_t max_accepted, int workers,
                                           const KernelContext& k);

  // Returns how many survivors it has written, best first.
  int64_t Run(const SuppressionProblem& problem, int worker, Survivor* survivors) const;

 private:
  Suppressor() = default;

  int64_t count_ = 0;
  int64_t blocks_ = 0;
  int32_t* indices_ = nullptr;
  uint64_t* keys_ = nullptr;
  BoxBlock* boxes_ = nullptr;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SUPPRESSION_H_
