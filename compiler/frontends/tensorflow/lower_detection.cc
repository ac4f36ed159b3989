// Non-maximum suppression and cropping.

#include "compiler/frontends/tensorflow/node_context.h"
#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tensorflow {
namespace {

Term Count(Term indices) { return indices.Size(0).Reshape({}).As(DType::kInt32); }

Term MaybePadded(const NodeContext& n, Term list) {
  return n.Flag("pad_to_max_output_size") ? PadRowsTo(list, n.Input(2)) : list;
}

Values Suppress(const NodeContext& n) {
  const Term indices = tf_family::ReadSuppression(n).Hard().As(DType::kInt32);
  return {MaybePadded(n, indices), Count(indices)};
}

Values SuppressSoftly(const NodeContext& n) {
  Suppression suppression = tf_family::ReadSuppression(n);
  suppression.iou_threshold = (n.Input(5) > 0).Where(1, suppression.iou_threshold);
  const Suppression::Picks picks = suppression.Soft(n.Input(5));
  return {MaybePadded(n, picks.indices.As(DType::kInt32)), MaybePadded(n, picks.scores),
          Count(picks.indices)};
}

// Boxes are [batch, n, 1 or classes, 4], and scores [batch, n, classes].
Values SuppressCombined(const NodeContext& n) {
  const Term scores = n.Input(1).Transpose({0, 2, 1});
  const Term classes = scores.Size(1);
  const Term per_class = n.Input(2).As(DType::kInt64).Flat();
  Term total = n.Input(3).As(DType::kInt64).Flat();
  total = total.Require((total > 0) & (per_class > 0), "a limit is not positive",
                        RequireAttrs::Failure::kOutOfRange);
  if (n.Flag("pad_per_class")) total = Min(total, per_class * classes);
  return Repeat(scores.Size(0), {}, [&](Term image, const Values& /*state*/) {
    // Each class is an entry of the batch, unless they share their boxes.
    const Term boxes = n.Input(0).WithRank(4).Gather(0, image).Transpose({1, 0, 2});
    const Term own =
        scores.Gather(0, image).Reshape({boxes.Size(0), classes / boxes.Size(0), scores.Size(2)});
    const Term rows = boxes.Invoke(ops::kNms, {own, per_class, n.Input(4), n.Input(5)});
    const Term best = rows.Gather(0, PlacesOfBest(own.Invoke(ops::kGatherNd, {rows}), total));
    const Term corners = boxes.Invoke(ops::kGatherNd, {best.Slice(1, 0, 3, 2)});
    return Values{PadRowsTo(n.Flag("clip_boxes", true) ? Clip(corners, 0, 1) : corners, total),
                  PadRowsTo(own.Invoke(ops::kGatherNd, {best}), total),
                  PadRowsTo((best.Gather(1, 0) + best.Gather(1, 1)).As(DType::kFloat32), total),
                  Count(best)};
  });
}

Values CropAndResize(const NodeContext& n) {
  return {n.Input(0)
              .As(DType::kFloat32)
              .Invoke(ops::kCropAndResize, {n.Input(1), n.Input(2), n.Input(3)},
                      {n.Choice("method", {"bilinear", "nearest"}) == 1,
                       static_cast<float>(n.Real("extrapolation_value", 0))})};
}

constexpr OperatorEntry kOperators[] = {
    {"CombinedNonMaxSuppression", SuppressCombined},
    {"CropAndResize", CropAndResize},
    {"NonMaxSuppressionV2", Suppress},
    {"NonMaxSuppressionV3", Suppress},
    {"NonMaxSuppressionV4", Suppress},
    {"NonMaxSuppressionV5", SuppressSoftly},
};

}  // namespace

OperatorEntries DetectionOperators() { return kOperators; }

}  // namespace tensorflow
}  // namespace vmexe
