#include "kernels/suppression.h"

#include <algorithm>
#include <cmath>

#include "kernels/ranking.h"
#include "kernels/watch.h"

namespace vmexe {
namespace {

using Form = NmsAttrs::Form;

Box BoxAt(const SuppressionProblem& problem, int64_t index) {
  const float* c = problem.coordinates + index * problem.stride;
  const bool is_centered = problem.form == Form::kCentered;
  const bool orders = problem.form < Form::kLowAndHigh;
  Box box;
  for (int axis = 0; axis < 2; ++axis) {
    const float a = is_centered ? c[axis] - c[axis + 2] / 2 : c[axis];
    const float b = is_centered ? c[axis] + c[axis + 2] / 2 : c[axis + 2];
    box.low[axis] = orders ? std::min(a, b) : a;
    box.high[axis] = orders ? std::max(a, b) : b;
  }
  const float extents[] = {box.high[0] - box.low[0], box.high[1] - box.low[1]};
  const float extra = problem.form == Form::kPixels;
  box.area = std::min(extents[0], extents[1]) < 0 ? 0 : (extents[0] + extra) * (extents[1] + extra);
  box.group = problem.classes != nullptr && !problem.across_classes
                  ? problem.classes[index * problem.stride]
                  : 0;
  return box;
}

// For the forms that take their corners as given.
bool TouchesAny(const Box& box, const BoxList& list, int64_t count, float extra, float threshold) {
  for (int64_t i = 0; i < count; ++i) {
    const BoxBlock& block = list.begin()[i / BoxBlock::kSize];
    const int64_t place = i % BoxBlock::kSize;
    float shared = 1;
    bool is_apart = false;
    for (int axis = 0; axis < 2; ++axis) {
      is_apart |=
          block.low[axis][place] > box.high[axis] || block.high[axis][place] < box.low[axis];
      shared *= std::min(box.high[axis], block.high[axis][place]) -
                std::max(box.low[axis], block.low[axis][place]) + extra;
    }
    if (!((is_apart ? 0 : shared / (box.area + block.area[place] - shared)) <= threshold))
      return true;
  }
  return false;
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
  float threshold = problem.suppresses_at_threshold ? std::nextafter(problem.iou_threshold, 0.0f)
                                                    : problem.iou_threshold;
  Ranking ranking(problem.scores, problem.count, problem.score_threshold,
                  std::min(problem.max_accepted, problem.count) * 3 / 2, indices_ + worker * count_,
                  keys_ + worker * count_);
  BoxList suppressing(boxes_ + worker * blocks_);
  int64_t written = 0;
  int64_t accepted = 0;
  int32_t place = 0;
  Lookout lookout;
  const auto finished = [&] {
    return accepted == problem.max_accepted || place == problem.max_candidates;
  };
  while (!ranking.done() && !finished()) {
    const absl::Span<const int32_t> band = ranking.NextBand();
    for (size_t i = 0; i < band.size() && !finished(); ++i, ++place) {
      if (lookout.MustStopAfter(static_cast<double>(accepted))) return 0;
      const int32_t index = band[i];
      if (!problem.passes_non_positive || problem.scores[index] > 0) {
        const Box box = BoxAt(problem, index);
        if (problem.form < Form::kLowAndHigh
                ? OverlapsAny(box, suppressing, threshold)
                : TouchesAny(box, suppressing, accepted, problem.form == Form::kPixels, threshold))
          continue;
        if (problem.decay < 1 && threshold > 0.5f) threshold *= problem.decay;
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
