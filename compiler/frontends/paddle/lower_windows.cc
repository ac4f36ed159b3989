// Convolution, pooling and resizing, of images with two axes.

#include <algorithm>
#include <cmath>

#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {
namespace {

bool IsChannelsFirst(const NodeContext& n) {
  return n.Choice("data_format", {"NCHW", "AnyLayout", "NHWC"}) < 2;
}
Term Image(const NodeContext& n) {
  return IsChannelsFirst(n) ? ChannelsLast(n.Input(0), 2) : n.Input(0).WithRank(4);
}
Values Give(const NodeContext& n, Term y) { return {IsChannelsFirst(n) ? ChannelsFirst(y, 2) : y}; }

std::vector<int64_t> Pair(const NodeContext& n, std::vector<int64_t> list) {
  n.Expect(list.size() <= 2, "a list has more than two entries");
  list.resize(2, list.empty() ? 1 : list[0]);
  return list;
}

// SAME padding also takes the dilation away.
Window ReadWindow(const NodeContext& n) {
  Window window = {Pair(n, n.Integers("strides")), Pair(n, n.Integers("dilations"))};
  const int algorithm = n.Choice("padding_algorithm", {"EXPLICIT", "VALID", "SAME"});
  const std::vector<int64_t> pads = n.Integers("paddings");
  if (algorithm == 2) window = {.strides = window.strides, .padding = Padding::kSameUpper};
  if (algorithm == 0 && pads.size() == 4) window.pads = {pads[0], pads[2], pads[1], pads[3]};
  if (algorithm == 0 && pads.size() != 4 && !pads.empty())
    window.pads = {Pair(n, pads)[0], pads.back(), pads[0], pads.back()};
  return Tidied(window);
}

// What SAME pads an image of these sizes by, in all.
Term SameTotals(const NodeContext& n, Term sizes, Term kernel) {
  const Term strides = n.List(Pair(n, n.Integers("strides")));
  return Max(((sizes + strides - 1) / strides - 1) * strides + kernel - sizes, 0);
}

Values Convolve(const NodeContext& n) {
  return Give(n, Image(n).Invoke(ops::kConv,
                                 {ConvWeights(n.builder(), n.Input(1), n.Integer("groups", 1), 2)},
                                 {{}, ReadWindow(n)}));
}

// SAME crops by what it would pad the input by. Sizes that are asked for change only the tail.
Values ConvolveTransposed(const NodeContext& n) {
  const Term x = Image(n);
  ConvTransposeAttrs attrs;
  attrs.window = ReadWindow(n);
  attrs.output_padding = n.Integers("output_padding");
  const Window window = attrs.window;
  const bool has_sizes = n.LengthOf(n.Sizes(2)) > 0;
  const bool is_same = window.padding != Padding::kExplicit;
  if (has_sizes || is_same) attrs.window = {window.strides, window.dilations};
  const Term y =
      x.Invoke(ops::kConvTranspose,
               {ConvTransposeWeights(n.builder(), n.Input(1), n.Integer("groups", 1), 2)}, attrs);
  if (!has_sizes && !is_same) return Give(n, y);
  const Term totals = SameTotals(n, x.Sizes(1, 3), n.Input(1).Sizes(2));
  const Term heads = is_same ? totals / 2 : n.List({window.head(0), window.head(1)});
  const Term cropped = has_sizes ? y.Sizes(1, 3) - n.Sizes(2) : totals;
  return Give(n, y.Pad(n.List({1, 2}), -heads, heads - cropped));
}

// Where padding counts, the tail is taken to be as long as the head.
Term AverageWithEvenPadding(const NodeContext& n, Term x, PoolAttrs attrs) {
  const Window& window = attrs.window;
  const bool is_same = window.padding != Padding::kExplicit;
  attrs.kind = !is_same && window.head(0) == window.tail(0) && window.head(1) == window.tail(1)
                   ? Pooling::kAverageWithPadding
                   : Pooling::kSum;
  const Term y = x.Invoke(ops::kPool, {}, attrs);
  if (attrs.kind != Pooling::kSum) return y;
  const Term heads = is_same ? SameTotals(n, x.Sizes(1, 3), n.List(attrs.kernel)) / 2
                             : n.List({window.head(0), window.head(1)});
  const auto counts = [&](int axis) {
    const Term starts = y.Size(1 + axis).Iota() * window.stride(axis) - heads.Gather(0, axis);
    return Min(x.Size(1 + axis) + heads.Gather(0, axis) - starts, attrs.kernel[axis])
        .As(x.dtype())
        .Along(y, 1 + axis);
  };
  return y / (counts(0) * counts(1));
}

Values PoolOperator(const NodeContext& n) {
  const Term x = Image(n);
  const bool takes_max = n.Choice("pooling_type", {"max", "avg"}) == 0;
  const std::vector<int64_t> kernel =
      Pair(n, n.OptionalInput(1) ? n.Known(n.Sizes(1)) : n.Integers("kernel_size"));
  if (n.Flag("global_pooling") || (n.Flag("adaptive") && kernel == std::vector<int64_t>{1, 1})) {
    return Give(n, x.Reduce(takes_max ? Reduction::kMax : Reduction::kMean, n.List({1, 2})));
  }
  if (n.Flag("adaptive")) {
    if (takes_max) n.Refuse("an adaptive maximum over several windows");
    return Give(n, x.Invoke(ops::kAdaptivePool, {n.List(kernel)}));
  }
  const PoolAttrs attrs = {takes_max ? Pooling::kMax : Pooling::kAverage, kernel, ReadWindow(n),
                           n.Flag("ceil_mode") ? WindowRounding::kCeil : WindowRounding::kFloor};
  return Give(n, takes_max || n.Flag("exclusive", true) ? x.Invoke(ops::kPool, {}, attrs)
                                                        : AverageWithEvenPadding(n, x, attrs));
}

// The result's sizes, and the scales if those decide them.
struct Target {
  Term sizes;
  Term scales;
};

Target ReadTarget(const NodeContext& n, Term x) {
  const Term none = n.With(nullptr);
  if (n.OptionalInput(2) || n.OptionalInput(1)) return {n.Sizes(n.OptionalInput(2) ? 2 : 1), none};
  const bool is_first_version = std::holds_alternative<double>(n.Numbers("scale"));
  const std::vector<double> listed =
      is_first_version ? std::vector{n.Real("scale")} : n.Reals("scale");
  if (!n.OptionalInput(3) && (listed.empty() || listed[0] <= 0))
    return {n.List({n.Integer("out_h"), n.Integer("out_w")}), none};
  const Term scales = (n.OptionalInput(3) ? n.Input(3) : n.With(ConstantOf(n.builder(), listed)))
                          .As(DType::kFloat32)
                          .Expand({2});
  return {(x.Sizes(1, 3).As(DType::kFloat32) * scales).As(DType::kInt64),
          is_first_version ? none : scales};
}

// Dividing by a power of two is exact, so the faster operator finds the same pixels.
std::optional<std::vector<double>> ExactScales(const NodeContext& n) {
  if (n.OptionalInput(1) || n.OptionalInput(2) || n.OptionalInput(3) || n.Flag("align_corners"))
    return std::nullopt;
  std::vector<double> scales = std::holds_alternative<double>(n.Numbers("scale"))
                                   ? std::vector{n.Real("scale")}
                                   : n.Reals("scale");
  if (scales.size() == 1) scales.push_back(scales[0]);
  const auto is_exact = [](double scale) {
    return scale >= 1 && std::exp2(std::round(std::log2(scale))) == scale;
  };
  return scales.size() == 2 && is_exact(scales[0]) && is_exact(scales[1]) ? std::optional(scales)
                                                                          : std::nullopt;
}

Values ResizeNearest(const NodeContext& n) {
  Term x = Image(n);
  if (const std::optional<std::vector<double>> scales = ExactScales(n)) {
    return Give(
        n, x.Invoke(ops::kResize, {n.With(ConstantOf(n.builder(), *scales)).As(DType::kFloat32)},
                    {.coordinates = Coordinates::kAsymmetric,
                     .rounding = NearestRounding::kFloor,
                     .axes = {1, 2}}));
  }
  const Target target = ReadTarget(n, x);
  const bool aligns = n.Flag("align_corners");
  const Term from = x.Sizes(1, 3).As(DType::kFloat32);
  const Term to = target.sizes.As(DType::kFloat32);
  const Term steps = aligns          ? (from - 1) / Max(to - 1, 1)
                     : target.scales ? 1 / target.scales
                                     : from / to;
  for (int axis : {1, 0})
    x = NearestAlong(x, 1 + axis, target.sizes.Gather(0, axis), steps.Gather(0, axis), 0,
                     aligns ? Fn::kRoundAway : Fn::kFloor);
  return Give(n, x);
}

template <Interpolation kInterpolation>
Values Resize(const NodeContext& n) {
  const Term x = Image(n);
  const Target target = ReadTarget(n, x);
  ResizeAttrs attrs = {.interpolation = kInterpolation,
                       .coordinates = Coordinates::kPytorchHalfPixel,
                       .axes = {1, 2}};
  if (kInterpolation == Interpolation::kLinear && n.Integer("align_mode", 1) == 1)
    attrs.coordinates = Coordinates::kAsymmetric;
  if (n.Flag("align_corners")) attrs.coordinates = Coordinates::kAlignCorners;
  const bool by_scale = target.scales && !n.Flag("align_corners");
  return Give(n, x.Invoke(ops::kResize,
                          by_scale ? Values{target.scales} : Values{nullptr, target.sizes}, attrs));
}

Values GridSampleOperator(const NodeContext& n) {
  const SampleAttrs attrs = {
      n.Choice("mode", {"bilinear", "nearest"}) == 0 ? Interpolation::kLinear
                                                     : Interpolation::kNearest,
      static_cast<Outside>(n.Choice("padding_mode", {"zeros", "border", "reflection"})),
      n.Flag("align_corners", true)};
  return {SampleGrid(n.Input(0), n.Input(1), 2, attrs)};
}

constexpr const char* kConv = "Input Filter > Output";
constexpr const char* kTransposed = "Input Filter @output_size > Output";
constexpr const char* kResize = "X OutSize SizeTensor Scale";
constexpr const char* kLayout = "data_format=data_layout";

constexpr OperatorEntry kOperators[] = {
    {"bicubic_interp", "bicubic_interp bicubic_interp_v2", Resize<Interpolation::kCubic>, kResize,
     kLayout},
    {"bilinear_interp", "bilinear_interp bilinear_interp_v2", Resize<Interpolation::kLinear>,
     kResize, kLayout},
    {"conv2d", "conv2d", Convolve, kConv},
    {"conv2d_transpose", "conv2d_transpose", ConvolveTransposed, kTransposed},
    {"depthwise_conv2d", "depthwise_conv2d", Convolve, kConv},
    {"depthwise_conv2d_transpose", "depthwise_conv2d_transpose", ConvolveTransposed, kTransposed},
    {"grid_sample", "grid_sampler", GridSampleOperator, "X Grid > Output"},
    {"max_pool2d_with_index", "max_pool2d_with_index", PoolOperator, "X @ksize"},
    {"nearest_interp", "nearest_interp nearest_interp_v2", ResizeNearest, kResize, kLayout},
    {"pool2d", "pool2d", PoolOperator, "X @ksize"},
};

}  // namespace

OperatorEntries WindowOperators() { return kOperators; }

}  // namespace paddle
}  // namespace vmexe
