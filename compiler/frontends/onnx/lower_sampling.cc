// Resizing, sampling at given points, and pooling regions.

#include <vector>

#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/windows.h"

namespace vmexe {
namespace onnx {
namespace {

// Integers are interpolated as floats, and rounded.
Term ResizeAnyType(Term x, const Values& operands, const ResizeAttrs& attrs) {
  const DType dtype = x.dtype();
  if (IsFloat(dtype) || (IsInteger(dtype) && attrs.interpolation == Interpolation::kNearest))
    return x.Invoke(ops::kResize, operands, attrs);
  return x.As(SizeOf(dtype) <= 2 ? DType::kFloat32 : DType::kFloat64)
      .Invoke(ops::kResize, operands, attrs)
      .Apply(Fn::kRound)
      .As(dtype);
}

// Upsample, and Resize at opset 10.
Values Upsample(NodeContext& n) {
  const std::vector<float> listed = n.opset() < 9 ? n.Reals("scales") : std::vector<float>();
  Value* scales = listed.empty() ? n.Input(1)
                                 : n.builder().Constant(HostTensor::Of<float>(
                                       DType::kFloat32, {std::ssize(listed)}, listed));
  return {ResizeAnyType(n.Input(0), {scales},
                        {n.Choice<Interpolation>("mode", {"nearest", "linear"}),
                         Coordinates::kAsymmetric, NearestRounding::kCeilIfShrinking})};
}

Values Resize(NodeContext& n) {
  if (n.opset() < 11) return Upsample(n);
  const ResizeAttrs attrs = {
      n.Choice<Interpolation>("mode", {"nearest", "linear", "cubic"}),
      n.Choice<Coordinates>(
          "coordinate_transformation_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      n.Choice<NearestRounding>("nearest_mode",
                                {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      n.Real("cubic_coeff_a", -0.75f),
      n.Integers("axes"),
      n.Flag("antialias"),
      n.Flag("exclude_outside"),
      n.Choice<AspectRatio>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}),
      n.Real("extrapolation_value", 0)};
  Values operands = {n.OptionalInput(2), n.OptionalInput(3)};
  if (attrs.coordinates == Coordinates::kRegion) operands.push_back(n.Input(1).As(DType::kFloat32));
  return {ResizeAnyType(n.Input(0), operands, attrs)};
}

Values GridSample(NodeContext& n) {
  const int spatial =
      n.opset() < 20 ? 2 : std::max(n.RankOf(n.Input(n.Input(0)->type.shape ? 0 : 1)) - 2, 1);
  constexpr Interpolation kModes[] = {Interpolation::kLinear, Interpolation::kNearest,
                                      Interpolation::kCubic};
  const SampleAttrs attrs = {
      kModes[n.Choice("mode", {"linear", "nearest", "cubic", "bilinear", "nearest", "bicubic"}) %
             3],
      n.Choice<Outside>("padding_mode", {"zeros", "border", "reflection"}),
      n.Flag("align_corners")};
  const Term x = IsFloat(n.Input(0).dtype()) ? n.Input(0) : n.Input(0).As(DType::kFloat64);
  return {SampleGrid(x, n.Input(1), spatial, attrs).As(n.Input(0).dtype())};
}

Values AffineGrid(NodeContext& n) {
  const Term theta = n.Input(0).WithRank(3);
  const bool aligned = n.Flag("align_corners");
  const Term grid = theta.Number(1).Expand({n.Input(1).Slice(0, 2), 1});
  const int spatial = n.RankOf(grid) - 1;
  Values coordinates;
  for (int axis = spatial - 1; axis >= 0; --axis) {
    const Term size = grid.Size(axis).As(theta.dtype());
    const Term twice = grid.Size(axis).Iota().As(theta.dtype()) * 2;
    const Term shares = aligned ? twice / Max(size - 1, 1) : (twice + 1) / size;
    coordinates.push_back(grid * (shares - 1).Along(grid, axis));
  }
  coordinates.push_back(grid);
  const Term points =
      n.With(n.builder().Invoke(ops::kConcat, coordinates, {-1})).Reshape({-1, spatial + 1});
  return {points.MatMul(theta.Transpose({0, 2, 1}))
              .Reshape({theta.Size(0), grid.Sizes(0, -1), spatial})};
}

Values PoolRegions(Term x, Term boxes, Term images, const RoiPoolAttrs& attrs) {
  return {ChannelsFirst(ChannelsLast(x, 2).Invoke(ops::kRoiPool, {boxes, images}, attrs), 2)};
}

Values RoiAlign(NodeContext& n) {
  const bool half_pixel = n.opset() >= 16 && n.Choice("coordinate_transformation_mode",
                                                      {"half_pixel", "output_half_pixel"}) == 0;
  return PoolRegions(n.Input(0), n.Input(1), n.Input(2),
                     {n.Choice<RoiPooling>("mode", {"avg", "max"}), n.Integer("output_height", 1),
                      n.Integer("output_width", 1), n.Real("spatial_scale", 1),
                      std::max<int64_t>(n.Integer("sampling_ratio", 0), 0), half_pixel});
}

Values MaxRoiPool(NodeContext& n) {
  std::vector<int64_t> bins = n.Integers("pooled_shape");
  if (bins.size() != 2) n.builder().Fail(InvalidFile("'pooled_shape' needs 2 entries"));
  bins.resize(2);
  const Term regions = n.Input(1).WithRank(2);
  return PoolRegions(n.Input(0), regions.Slice(1, 1), regions.Gather(1, 0).As(DType::kInt64),
                     {RoiPooling::kMaxOfPixels, bins[0], bins[1], n.Real("spatial_scale", 1)});
}

constexpr OperatorEntry kOperators[] = {
    {"AffineGrid", AffineGrid},
    {"GridSample", GridSample, Halves::kWidened, "More than 4 spatial axes"},
    {"MaxRoiPool", MaxRoiPool},
    {"Resize", Resize},
    {"RoiAlign", RoiAlign},
    {"Upsample", Upsample},
};

}  // namespace

OperatorEntries SamplingOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
