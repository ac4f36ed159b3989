// PaddleDetection's operators.

#include <limits>

#include "compiler/frontends/detection.h"
#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What is found in one image.
struct Found {
  Found Picked(Term places) const {
    return {classes.Gather(0, places), scores.Gather(0, places), boxes.Gather(0, places)};
  }

  Term classes;
  Term scores;
  Term boxes;  // Their numbers.
};

Term Limit(const NodeContext& n, const char* name) {
  return n.List({n.Integer(name) < 0 ? INT64_MAX : n.Integer(name)});
}

// From boxes [batch, n, 4] and scores [batch, classes, n] to rows of (class, score, box), their
// boxes' numbers through the batch, and how many each image has.
Values ForEachImage(const NodeContext& n,
                    Found (*find)(const NodeContext&, Term boxes, Term scores)) {
  const Term boxes = n.Input(0).WithRank(3);
  Term scores = n.Input(1).WithRank(3);
  if (const int64_t background = n.Integer("background_label", 0); background >= 0) {
    scores = scores.Size(1).Iota().Equals(background).Unsqueeze(1).Where(-kInfinity, scores);
  }
  const Values nothing = {scores.Number(0).Expand({0, 6}),
                          n.List({}).As(DType::kInt32).Reshape({0, 1})};
  return Repeat(boxes.Size(0), nothing, [&](Term image, const Values& state) {
    const Term own = boxes.Gather(0, image);
    const Found found = find(n, own, scores.Gather(0, image));
    const Term rows = found.classes.As(scores.dtype())
                          .Unsqueeze(1)
                          .Concat(1, {found.scores.Unsqueeze(1), own.Gather(0, found.boxes)});
    const Term numbers = (found.boxes + image * boxes.Size(1)).As(DType::kInt32).Unsqueeze(1);
    return Values{n.With(state[0]).Concat(0, {rows}), n.With(state[1]).Concat(0, {numbers}),
                  rows.Size(0).Reshape({}).As(DType::kInt32)};
  });
}

Found SuppressGreedily(const NodeContext& n, Term boxes, Term scores) {
  const NmsAttrs attrs = {
      n.Flag("normalized", true) ? NmsAttrs::Form::kLowAndHigh : NmsAttrs::Form::kPixels,
      n.Integer("nms_top_k"), static_cast<float>(n.Real("nms_eta", 1))};
  const Term rows = boxes.Unsqueeze(0).Invoke(
      ops::kNms,
      {scores.Unsqueeze(0), Limit(n, "keep_top_k"), scores.Number(n.Real("nms_threshold", 0.3)),
       scores.Number(n.Real("score_threshold"))},
      attrs);
  const Found all = {rows.Gather(1, 1), scores.Unsqueeze(0).Invoke(ops::kGatherNd, {rows}),
                     rows.Gather(1, 2)};
  // The best stay in their order, which is by class.
  const Term best = PlacesOfBest(all.scores, Limit(n, "keep_top_k"));
  return all.Picked(best.Gather(0, PlacesOfBest(-best, INT64_MAX)));
}

Values MulticlassNms(const NodeContext& n) {
  if (n.OptionalInput(2)) n.Refuse("boxes for each class");
  return ForEachImage(n, SuppressGreedily);
}

// Of each box with each one before it, and else 0.
Term OverlapsWithEarlier(const NodeContext& n, Term boxes) {
  const int extra = n.Flag("normalized", true) ? 0 : 1;
  Term shared = boxes.Number(1);
  Term areas = shared;
  Term counts = boxes.Size(0).Iota() < boxes.Size(0).Iota().Unsqueeze(1);
  for (int axis = 0; axis < 2; ++axis) {
    const Term low = boxes.Gather(1, axis);
    const Term high = boxes.Gather(1, axis + 2);
    areas = areas * (high < low).Where(0, high - low + extra);
    shared = shared * (Min(high, high.Unsqueeze(1)) - Max(low, low.Unsqueeze(1)) + extra);
    counts = counts & (low <= high.Unsqueeze(1)) & (high >= low.Unsqueeze(1));
  }
  const Term iou = shared / (areas + areas.Unsqueeze(1) - shared);
  return (counts & iou.Equals(iou)).Where(iou, 0);
}

// A score decays by its overlap with better boxes, less so if those are themselves overlapped.
Found DecayByMatrix(const NodeContext& n, Term boxes, Term scores) {
  const Term none = n.List({});
  const Values lists = Repeat(
      scores.Size(0), {none, none.As(scores.dtype()), none}, [&](Term label, const Values& state) {
        const Term own = scores.Gather(0, label);
        const Term candidates = (own > n.Real("score_threshold")).Invoke(ops::kNonZero).Squeeze(0);
        const Term ranked =
            candidates.Gather(0, PlacesOfBest(own.Gather(0, candidates), Limit(n, "nms_top_k")));
        const Term iou = OverlapsWithEarlier(n, boxes.Gather(0, ranked));
        const Term largest = Max(iou.Reduce(Reduction::kMax, 1).Squeeze(1), 0);
        const Term decays = n.Flag("use_gaussian")
                                ? Exp((largest * largest - iou * iou) * n.Real("gaussian_sigma", 2))
                                : (1 - iou) / (1 - largest);
        const Term is_earlier = ranked.Size(0).Iota() < ranked.Size(0).Iota().Unsqueeze(1);
        const Term decayed =
            own.Gather(0, ranked) *
            (is_earlier & (decays < 1)).Where(decays, 1).Reduce(Reduction::kMin, 1).Squeeze(1);
        const Term kept = (decayed > n.Real("post_threshold", 0)).Invoke(ops::kNonZero).Squeeze(0);
        return Values{n.With(state[0]).Concat(0, {label.Expand({kept.Size(0)})}),
                      n.With(state[1]).Concat(0, {decayed.Gather(0, kept)}),
                      n.With(state[2]).Concat(0, {ranked.Gather(0, kept)})};
      });
  const Found all = {n.With(lists[0]), n.With(lists[1]), n.With(lists[2])};
  return all.Picked(PlacesOfBest(all.scores, Limit(n, "keep_top_k")));
}

Values MatrixNms(const NodeContext& n) { return ForEachImage(n, DecayByMatrix); }

// The channels of each anchor are x, y, width, height, objectness and the classes. Any predicted
// overlaps come before all of those.
Values YoloBox(const NodeContext& n) {
  const Term x = n.Input(0).WithRank(4);
  const std::vector<int64_t> anchors = n.Integers("anchors");
  const int64_t count = std::ssize(anchors) / 2;
  const bool knows_overlap = n.Flag("iou_aware");
  const auto cells = [&](Term channels) {
    return channels.Reshape({x.Size(0), count, channels.Size(1) / count, x.Sizes(2)})
        .Transpose({0, 1, 3, 4, 2});
  };
  const Term own = cells(knows_overlap ? x.Slice(1, count) : x);
  Term confidence = Sigmoid(own.Slice(-1, 4, 5));
  if (knows_overlap) {
    const double share = n.Real("iou_aware_factor", 0.5);
    confidence = Pow(confidence, 1 - share) * Pow(Sigmoid(cells(x.Slice(1, 0, count))), share);
  }
  const Term grid = x.Sizes(2).Reverse(0).As(x.dtype());
  const Term picture = n.Input(1).As(x.dtype()).Reverse(1).Reshape({x.Size(0), 1, 1, 1, 2});
  const Term places = Stack(
      n.builder(),
      {x.Size(3).Iota().Expand({x.Sizes(2)}), x.Size(2).Iota().Unsqueeze(1).Expand({x.Sizes(2)})},
      -1);
  const double stretch = n.Real("scale_x_y", 1);
  const Term centres =
      (places.As(x.dtype()) + Sigmoid(own.Slice(-1, 0, 2)) * stretch - (stretch - 1) / 2) *
      picture / grid;
  const Term halves = Exp(own.Slice(-1, 2, 4)) *
                      n.List(anchors).As(x.dtype()).Reshape({count, 1, 1, 2}) * picture /
                      (grid * n.Integer("downsample_ratio", 32)) / 2;
  const bool clips = n.Flag("clip_bbox", true);
  const Term corners =
      (clips ? Max(centres - halves, 0) : centres - halves)
          .Concat(-1, {clips ? Min(centres + halves, picture - 1) : centres + halves});
  const auto listed = [&](Term values) {
    return (confidence < n.Real("conf_thresh", 0.01))
        .Where(0, values)
        .Reshape({x.Size(0), own.Sizes(1, 4).Product(), values.Size(-1)});
  };
  return {listed(corners), listed(Sigmoid(own.Slice(-1, 5)) * confidence)};
}

Values RoiAlign(const NodeContext& n) {
  const Term boxes = n.Input(1);
  const Term numbers = boxes.Size(0).Iota();
  // A box's image is how many of the running counts it has reached.
  const Term ends =
      n.OptionalInput(2) ? n.Sizes(2).Invoke(ops::kCumulate, {n.List({0})}) : boxes.Size(0);
  const Term images = (ends <= numbers.Unsqueeze(1)).As(DType::kInt64).Sum(1).Squeeze(1);
  const RoiPoolAttrs attrs = {RoiPooling::kAverage,
                              n.Integer("pooled_height"),
                              n.Integer("pooled_width"),
                              static_cast<float>(n.Real("spatial_scale", 1)),
                              std::max<int64_t>(n.Integer("sampling_ratio", -1), 0),
                              n.Flag("aligned")};
  return {
      ChannelsFirst(ChannelsLast(n.Input(0), 2).Invoke(ops::kRoiPool, {boxes, images}, attrs), 2)};
}

constexpr OperatorEntry kOperators[] = {
    {"matrix_nms", "matrix_nms", MatrixNms, "BBoxes Scores > Out Index RoisNum"},
    {"multiclass_nms3", "multiclass_nms2 multiclass_nms3", MulticlassNms,
     "BBoxes Scores RoisNum > Out Index NmsRoisNum"},
    {"roi_align", "roi_align", RoiAlign, "X ROIs RoisNum"},
    {"yolo_box", "yolo_box", YoloBox, "X ImgSize > Boxes Scores"},
};

}  // namespace

OperatorEntries DetectionOperators() { return kOperators; }

}  // namespace paddle
}  // namespace vmexe
