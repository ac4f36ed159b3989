#include "compiler/frontends/detection.h"

#include <limits>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/sequence.h"

namespace vmexe {

using ir::Term;
using ir::Values;

Term Suppression::Hard() const {
  return boxes.WithRank(2)
      .Unsqueeze(0)
      .Invoke(ops::kNms, {scores.WithRank(1).Reshape({1, 1, scores.Size(0)}), limit, iou_threshold,
                          score_threshold})
      .Gather(1, 2);
}

Suppression::Picks Suppression::Soft(Term sigma) const {
  ir::Builder& b = boxes.builder();
  sigma = sigma.Require(sigma >= 0, "sigma is negative", RequireAttrs::Failure::kOutOfRange);
  const auto hard = [&] {
    const Term indices = Hard();
    return Values{indices, scores.Gather(0, indices)};
  };
  const Values picks = b.If(ToInteger(b, sigma > 0), [&] { return Decay(sigma); }, hard);
  if (!b.status().ok()) return {scores, scores};
  return {boxes.With(picks[0]), boxes.With(picks[1])};
}

Values Suppression::Decay(Term sigma) const {
  constexpr double kGone = -std::numeric_limits<double>::infinity();
  const Term low = Min(boxes.WithRank(2).Slice(1, 0, 2), boxes.Slice(1, 2));
  const Term high = Max(boxes.WithRank(2).Slice(1, 0, 2), boxes.Slice(1, 2));
  const auto area = [](Term extents) { return extents.Gather(1, 0) * extents.Gather(1, 1); };
  const Term areas = area(high - low);
  const auto remaining = [&](Term candidates) {
    return (candidates > score_threshold).Where(candidates, kGone);
  };
  const Term none = Join(boxes.builder(), {});
  const Values finals = While(
      boxes.builder(), {remaining(scores.WithRank(1)), none, none.As(DType::kFloat32)},
      {false, false, false},
      [&](const Values& state) {
        return (boxes.With(state[1]).Size(0) < limit.As(DType::kInt64)) &
               (boxes.With(state[0]).Reduce(Reduction::kMax, 0) > kGone);
      },
      [&](const Values& state) {
        const Term current = boxes.With(state[0]);
        const Term best = ArgExtreme(current, 0, /*largest=*/true);
        const Term shared =
            area(Max(Min(high, high.Gather(0, best)) - Max(low, low.Gather(0, best)), 0));
        const Term iou = (shared > 0).Where(shared / (areas + areas.Gather(0, best) - shared), 0);
        const Term is_gone = current.Size(0).Iota().Equals(best) | (iou > iou_threshold);
        return Values{is_gone.Where(kGone, remaining(current * Exp(-0.5 / sigma * iou * iou))),
                      boxes.With(state[1]).Concat(0, {best}),
                      boxes.With(state[2]).Concat(0, {current.Gather(0, best)})};
      });
  return {finals[1], finals[2]};
}

Term PlacesOfBest(Term scores, const ir::Argument& limit) {
  ir::Builder& b = scores.builder();
  return scores.With(
      b.InvokeAll(ops::kTopK, {scores, Min(scores.Size(-1), limit.AsList(b))}, {}, 2)[1]);
}

}  // namespace vmexe
