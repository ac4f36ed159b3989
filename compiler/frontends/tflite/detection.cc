// Non-maximum suppression, and the decoding of an SSD's boxes.

#include <cmath>

#include "compiler/frontends/tf_family/lowerings.h"
#include "compiler/frontends/tflite/lowerings.h"

namespace vmexe {
namespace tflite {
namespace {

constexpr auto kOutOfRange = RequireAttrs::Failure::kOutOfRange;

// From [1, boxes, 4 or more] offsets of (y, x, height, width) to [boxes, 4] corners.
Term DecodeBoxes(const NodeContext& n) {
  const Term offsets = n.RealInput(0).WithRank(3).Squeeze(0);
  const Term anchors = n.RealInput(2).WithRank(2);
  const auto scaled = [&](int first, const char* y, const char* x) {
    return offsets.Slice(1, first, first + 2) / n.builder().Constant(HostTensor::Of<double>(
                                                    DType::kFloat32, {2}, {n.Real(y), n.Real(x)}));
  };
  const Term centres =
      scaled(0, "y_scale", "x_scale") * anchors.Slice(1, 2) + anchors.Slice(1, 0, 2);
  const Term halves = Exp(scaled(2, "h_scale", "w_scale")) * (anchors.Slice(1, 2) * 0.5);
  return (centres - halves)
      .Concat(1, {centres + halves})
      .Require(anchors.Slice(1, 2) >= 0, "a box has flipped corners", kOutOfRange);
}

struct Detections {
  Term boxes;  // Their numbers.
  Term classes;
  Term scores;
  Term count;
};

// One suppression over each box's best score. A survivor then gives its best few classes.
Detections AcrossClasses(Suppression suppression, int64_t per_box) {
  const Term scores = suppression.scores;
  suppression.scores = scores.Reduce(Reduction::kMax, 1).Squeeze(1);
  const Term kept = suppression.Hard();
  const Term rows = scores.Gather(0, kept);
  const Term classes = PlacesOfBest(rows, per_box);
  const auto widened = [&](Term x, int filler = 0) {
    return x.Pad(1, 0, per_box - classes.Size(1), filler).Flat();
  };
  return {widened(kept.Unsqueeze(1).Expand({classes.Sizes()}), -1), widened(classes),
          widened(rows.Invoke(ops::kGatherElements, {classes}, {1})), kept.Size(0)};
}

Detections ClassByClass(const Suppression& s, int64_t per_class) {
  const Term scores = s.scores.Transpose({1, 0}).Unsqueeze(0);
  const Term rows = s.boxes.Unsqueeze(0).Invoke(
      ops::kNms, {scores, Min(s.limit, per_class), s.iou_threshold, s.score_threshold});
  const Term best = rows.Gather(0, PlacesOfBest(scores.Invoke(ops::kGatherNd, {rows}), s.limit));
  return {best.Gather(1, 2), best.Gather(1, 1), scores.Invoke(ops::kGatherNd, {best}),
          best.Size(0)};
}

}  // namespace

Values NonMaxSuppression(NodeContext& n) {
  Suppression suppression = tf_family::ReadSuppression(n);
  // An overlap equal to the threshold suppresses too. With a threshold of 0, every one is.
  const Term threshold = suppression.iou_threshold;
  suppression.iou_threshold = Max(threshold.BitCast(DType::kInt32) - 1, 0).BitCast(DType::kFloat32);
  suppression.limit = (threshold > 0).Where(suppression.limit, Min(suppression.limit, 1));
  const auto padded = [&](Term list) { return PadRowsTo(list, n.Input(2)); };
  const auto count = [](Term indices) { return indices.Size(0).Reshape({}).As(DType::kInt32); };
  if (!n.OptionalInput(5)) {
    const Term indices = suppression.Hard();
    return {padded(indices.As(DType::kInt32)), count(indices)};
  }
  const Suppression::Picks picks = suppression.Soft(n.Input(5));
  return {padded(picks.indices.As(DType::kInt32)), padded(picks.scores), count(picks.indices)};
}

Values DetectionPostProcess(NodeContext& n) {
  const int64_t limit = n.Integer("max_detections");
  const int64_t classes = n.Integer("num_classes");
  const int64_t per_box = n.Integer("max_classes_per_detection");
  const int64_t per_class = n.Integer("detections_per_class", 100);
  const bool is_regular = n.Flag("use_regular_nms");
  const double iou = n.Real("nms_iou_threshold");
  if (!(iou > 0 && iou <= 1) ||
      std::min({limit + 1 - is_regular, classes, per_box, is_regular ? per_class : 1}) < 1 ||
      std::max({limit, classes, per_box}) > INT32_MAX) {
    n.builder().Fail(OutOfRange("a limit or the IoU threshold is outside its range"));
    return {};
  }
  Term scores = n.RealInput(1).WithRank(3).Squeeze(0);
  const Term background = scores.Size(1) - classes;
  scores = scores.Slice(1, background)
               .Require((background >= 0) & (background <= 1),
                        "the scores do not fit the number of classes");
  // A score equal to the threshold counts too.
  const float threshold =
      std::nextafter(static_cast<float>(n.Real("nms_score_threshold")), -INFINITY);
  const Suppression suppression = {DecodeBoxes(n), scores, n.List({limit}), scores.Number(iou),
                                   scores.Number(threshold)};
  const Detections found =
      is_regular ? ClassByClass(suppression, per_class) : AcrossClasses(suppression, per_box);
  const auto padded = [&](Term list) {
    return PadRowsTo(list, n.List({limit * per_box})).Unsqueeze(0);
  };
  // The number -1 finds the box of zeros at the end.
  return {padded(suppression.boxes.Pad(0, 0, 1).Gather(0, found.boxes)),
          padded(found.classes.As(DType::kFloat32)), padded(found.scores),
          found.count.As(DType::kFloat32)};
}

}  // namespace tflite
}  // namespace vmexe
