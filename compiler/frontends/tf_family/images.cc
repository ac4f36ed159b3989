// Operators on channels-last images, other than convolution and pooling.

#include <algorithm>
#include <limits>

#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tf_family {
namespace {

Term Image(const Operation& n) {
  n.Choice("data_format", {"NHWC"});
  return n.Input(0).WithRank(4);
}

Values DepthToSpace(const Operation& n) {
  const Term x = Image(n);
  const int64_t block = n.Integer("block_size");
  return {x.Reshape({x.Sizes(0, 3), block, x.Size(3) / block})
              .Transpose({0, 1, 3, 2, 4})
              .Reshape({x.Size(0), x.Sizes(1, 3) * block, x.Size(3) / block / block})};
}

Values SpaceToDepth(const Operation& n) {
  const Term x = Image(n);
  const int64_t block = n.Integer("block_size");
  return {x.Reshape({x.Size(0), x.Size(1) / block, block, x.Size(2) / block, x.Size(3) * block})
              .Transpose({0, 1, 3, 2, 4})
              .Reshape({x.Size(0), x.Sizes(1, 3) / block, x.Size(3) * block * block})};
}

Values ResizeBilinear(const Operation& n) {
  const Coordinates coordinates = n.Flag("half_pixel_centers") ? Coordinates::kHalfPixel
                                  : n.Flag("align_corners")    ? Coordinates::kAlignCorners
                                                               : Coordinates::kAsymmetric;
  return {Image(n)
              .As(DType::kFloat32)
              .Invoke(ops::kResize, {nullptr, n.Input(1)},
                      {.interpolation = Interpolation::kLinear,
                       .coordinates = coordinates,
                       .axes = {1, 2}})};
}

Values ResizeNearestNeighbor(const Operation& n) {
  Term x = Image(n);
  const bool aligns = n.Flag("align_corners");
  for (int axis : {2, 1}) {
    const Term size = n.Input(1).Gather(0, axis - 1);
    const Term from = x.Size(axis).As(DType::kFloat32);
    const Term to = size.As(DType::kFloat32);
    const Term step = aligns ? (to > 1).Where((from - 1) / (to - 1), from / to) : from / to;
    x = NearestAlong(x, axis, size, step, n.Flag("half_pixel_centers") ? 0.5f : 0,
                     aligns ? Fn::kRoundAway : Fn::kFloor);
  }
  return {x};
}

Values Lrn(const Operation& n) {
  const Term x = Image(n);
  const int64_t radius = std::clamp<int64_t>(n.Integer("depth_radius", 5), -1, INT32_MAX);
  const Term sums =
      (x * x)
          .Around(3)
          .Invoke(ops::kPool, {}, {Pooling::kSum, {2 * radius + 1}, {.pads = {radius, radius}}})
          .Reshape({x.Sizes()});
  return {x / Pow(sums * n.Real("alpha", 1) + n.Real("bias", 1), n.Real("beta", 0.5))};
}

constexpr Lowering kLowerings[] = {
    {"DepthToSpace", DepthToSpace},     {"LRN", Lrn},
    {"ResizeBilinear", ResizeBilinear}, {"ResizeNearestNeighbor", ResizeNearestNeighbor},
    {"SpaceToDepth", SpaceToDepth},
};

}  // namespace

Term ConvolveBackward(Term x, Term weights, Term sizes, const Window& window, int spatial) {
  ir::Builder& b = x.builder();
  weights = SwapLastAxes(weights, spatial + 2).Unsqueeze(0);
  const Term wanted = sizes.As(DType::kInt64).Slice(0, 1, 1 + spatial);
  const auto each = [&](const std::vector<int64_t>& list) {
    return x.With(List(b, list.empty() ? std::vector<int64_t>{1} : list));
  };
  const Term span = (weights.Sizes(1, 1 + spatial) - 1) * each(window.dilations) + 1;
  const Term covered = window.padding == Padding::kExplicit ? wanted - span : wanted - 1;
  x = x.WithRank(spatial + 2);
  x = x.Require((FloorDivide(covered, each(window.strides)) + 1).Equals(x.Sizes(1, 1 + spatial)),
                "the result's sizes do not fit the input");
  ConvTransposeAttrs attrs;
  attrs.window = {window.strides, window.dilations};
  if (const std::optional<Dims>& known = wanted->type.elements; known && AllKnown(*known)) {
    attrs.window.padding = Padding::kSameUpper;
    for (Dim size : *known) attrs.output_sizes.push_back(size.value());
    return x.Invoke(ops::kConvTranspose, {weights}, attrs);
  }
  const Term full = x.Invoke(ops::kConvTranspose, {weights}, attrs);
  const Term excess = full.Sizes(1, 1 + spatial) - wanted;
  const Term head = Max(excess, 0) / 2;
  return full.Pad(List(b, Axes({}, 1, spatial)), -head, head - excess);
}

Suppression ReadSuppression(const Operation& n) {
  constexpr auto kOutOfRange = RequireAttrs::Failure::kOutOfRange;
  const Term limit = n.Input(2);
  const Term iou = n.Input(3);
  const Term boxes =
      n.Input(0)
          .Require(limit >= 0, "the limit is negative", kOutOfRange)
          .Require((iou >= 0) & (iou <= 1), "the IoU threshold is outside [0, 1]", kOutOfRange);
  return {boxes, n.Input(1), limit, iou,
          n.OptionalInput(4) ? n.Input(4) : iou.Number(std::numeric_limits<float>::lowest())};
}

Lowerings ImageLowerings() { return kLowerings; }

}  // namespace tf_family
}  // namespace vmexe
