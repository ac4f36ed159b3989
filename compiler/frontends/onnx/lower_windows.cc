// Convolution and pooling.

#include <algorithm>
#include <limits>
#include <vector>

#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/quantized.h"
#include "compiler/frontends/onnx/windows.h"

namespace vmexe {
namespace onnx {
namespace {

Window ReadWindow(NodeContext& n, int spatial) {
  const auto list = [&](const char* name, int length) {
    std::vector<int64_t> entries = n.Integers(name);
    if (entries.empty() || std::ssize(entries) == length) return entries;
    n.builder().Fail(ShapeMismatch("'", name, "' needs ", length, " entries"));
    return std::vector<int64_t>();
  };
  Window window = {list("strides", spatial), list("dilations", spatial), list("pads", 2 * spatial)};
  constexpr Padding kPaddings[] = {Padding::kExplicit, Padding::kExplicit, Padding::kSameUpper,
                                   Padding::kSameLower};
  const int automatic = n.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  window.padding = kPaddings[automatic];
  if (automatic != 0) window.pads.clear();
  return Tidied(window);
}

int SpatialRankOfConv(NodeContext& n, Term x, Term weights) {
  const int declared = static_cast<int>(n.Integers("kernel_shape").size());
  if (declared > 0 && !weights->type.shape) return declared;
  return std::max(n.RankOf(weights->type.shape ? weights : x) - 2, 1);
}

Values Conv(NodeContext& n) {
  const Term bias = n.OptionalInput(2);
  const std::optional<Term> y = ConvolveDequantized(n, n.Input(0), n.Input(1));
  if (!y) return {Convolve(n, n.Input(0), n.Input(1), bias)};
  return {bias ? *y + bias.Along(*y, 1) : *y};
}

Values ConvTranspose(NodeContext& n) {
  const int spatial = SpatialRankOfConv(n, n.Input(0), n.Input(1));
  Value* weights = ConvTransposeWeights(n.builder(), n.Input(1), n.Integer("group", 1), spatial);
  ConvTransposeAttrs attrs;
  attrs.window = ReadWindow(n, spatial);
  attrs.output_padding = n.Integers("output_padding");
  attrs.output_sizes = n.Integers("output_shape");
  // Some exporters list the batch and the channels too.
  if (std::ssize(attrs.output_sizes) == spatial + 2) {
    attrs.output_sizes.erase(attrs.output_sizes.begin(), attrs.output_sizes.begin() + 2);
  }
  return {ChannelsFirst(ChannelsLast(n.Input(0), spatial)
                            .Invoke(ops::kConvTranspose, {weights, n.OptionalInput(2)}, attrs),
                        spatial)};
}

// Samples each window into a line of its taps, which a plain convolution then covers.
Values DeformConv(NodeContext& n) {
  const int spatial = SpatialRankOfConv(n, n.Input(0), n.Input(1));
  const Window window = ReadWindow(n, spatial);
  const Term x = n.Input(0).WithRank(spatial + 2);
  const Term w = n.Input(1).WithRank(spatial + 2);
  const Term offsets = n.Input(2).WithRank(spatial + 2);
  const int64_t groups = n.Integer("offset_group", 1);
  const Term batch = x.Size(0);
  const Term taps = w.Sizes(2).Product();
  const Term pixels = offsets.Sizes(2).Product();

  Values coordinates;  // For each axis, [pixels, taps, 1].
  for (int axis = 0; axis < spatial; ++axis) {
    const auto positions = [&](Term tensor) {
      return tensor.Size(2 + axis).Iota().Along(tensor, 2 + axis).Expand({tensor.Sizes(2)});
    };
    const Term origins =
        positions(offsets).Reshape({pixels, 1, 1}) * window.stride(axis) - window.head(axis);
    coordinates.push_back(origins + positions(w).Reshape({taps, 1}) * window.dilation(axis));
  }
  const auto by_pixel = [&](Term tensor, int64_t entries) {
    return tensor.Reshape({batch * groups, taps, entries, pixels}).Transpose({0, 3, 1, 2});
  };
  const Term points = n.With(n.builder().Invoke(ops::kConcat, coordinates, {2})).As(x.dtype()) +
                      by_pixel(offsets, spatial);
  const Term images = x.Reshape({batch * groups, x.Size(1) / groups, x.Sizes(2)});
  Term samples = ChannelsLast(images, spatial).Invoke(ops::kSample, {points});
  if (n.OptionalInput(4)) samples = samples * by_pixel(n.Input(4), 1);

  const Term lines = samples.Reshape({batch, groups, pixels, taps, images.Size(1)})
                         .Transpose({0, 2, 3, 1, 4})
                         .Reshape({batch * pixels, taps, x.Size(1)});
  Value* weights =
      ConvWeights(n.builder(), w.Reshape({w.Sizes(0, 2), taps}), n.Integer("group", 1), 1);
  return {ChannelsFirst(lines.Invoke(ops::kConv, {weights, n.OptionalInput(3)})
                            .Reshape({batch, offsets.Sizes(2), w.Size(0)}),
                        spatial)};
}

Values CausalConvWithState(NodeContext& n) {
  const Term x = n.Input(0).WithRank(3);
  const Term w = n.Input(1).WithRank(3);
  ConvAttrs attrs;
  attrs.window.dilations = {n.Integer("dilation", 1)};
  const Term history = (w.Size(2) - 1) * attrs.window.dilation(0);
  const Term whole = n.OptionalInput(3) ? n.Input(3).Concat(2, {x}) : x.Pad(2, history, 0);
  // A convolution cannot give an empty result, so there is always one more to drop.
  const Term longer =
      ChannelsLast(whole.Pad(2, 0, 1), 1)
          .Invoke(ops::kConv, {w.Reshape({w.Size(0), w.Size(2), 1, 1}), n.OptionalInput(2)}, attrs);
  const Term y = ChannelsFirst(longer, 1).Slice(2, 0, -1);
  return {n.Choice("activation", {"none", "silu", "swish"}) == 0 ? y : y * Sigmoid(y),
          whole.Slice(2, x.Size(2))};
}

PoolAttrs ReadPool(NodeContext& n, Pooling kind) {
  const std::vector<int64_t> kernel = n.Integers("kernel_shape");
  return {kind, kernel, ReadWindow(n, static_cast<int>(kernel.size())),
          n.Flag("ceil_mode") ? WindowRounding::kCeilInside : WindowRounding::kFloor};
}

Term Pool(Term x, const PoolAttrs& attrs) {
  const int spatial = static_cast<int>(attrs.kernel.size());
  return ChannelsFirst(PoolImage(ChannelsLast(x, spatial), attrs), spatial);
}

// Where in all of `x` each maximum is first found.
Term IndicesOfMaxima(Term x, Term maxima, const PoolAttrs& attrs, bool column_major) {
  const int spatial = static_cast<int>(attrs.kernel.size());
  const Term pixels = x.Sizes(2).Product();
  const Term positions = ChannelsLast(x, spatial)
                             .Invoke(ops::kWindowPositions, {List(x.builder(), attrs.kernel)},
                                     {attrs.window, attrs.rounding});
  const Term taps = x.Reshape({x.Sizes(0, 2), pixels}).Pad(2, 0, 1).Gather(2, positions);
  const Term is_maximum = taps.Equals(maxima.Unsqueeze(-1)) | ~taps.Equals(taps);
  Term first = is_maximum.Where(positions, pixels).Reduce(Reduction::kMin, -1).Squeeze(-1);
  if (column_major)
    first = pixels.Iota().Reshape({x.Sizes(2).Reverse(0)}).Transpose({}).Flat().Gather(0, first);
  return first + x.Size(0).Iota().Along(first, 0) * x.Size(1) * pixels +
         x.Size(1).Iota().Along(first, 1) * pixels;
}

Values MaxPool(NodeContext& n) {
  const bool column_major = n.Flag("storage_order");
  const PoolAttrs attrs = ReadPool(n, Pooling::kMax);
  const Term maxima = Pool(n.Input(0), attrs);
  if (!n.Wants(1)) return {maxima};
  return {maxima, IndicesOfMaxima(n.Input(0), maxima, attrs, column_major)};
}

Values AveragePool(NodeContext& n) { return {AveragePoolOf(n, n.Input(0))}; }

Values LpPool(NodeContext& n) {
  const auto p = static_cast<double>(n.Integer("p", 2));
  return {Pow(Pool(Pow(Abs(n.Input(0)), p), ReadPool(n, Pooling::kSum)), 1 / p)};
}

template <Reduction kKind>
Values GlobalPool(NodeContext& n) {
  return {n.Input(0).Reduce(kKind, n.Input(0).Axes(2))};
}

// Scaled by the largest magnitude, so that the powers neither overflow nor vanish.
Values GlobalLpPool(NodeContext& n) {
  const auto p = static_cast<double>(n.Integer("p", 2));
  const Term x = Abs(n.Input(0));
  const Term largest = x.Reduce(Reduction::kMax, x.Axes(2));
  const Term scale =
      ((largest > 0) & (largest < std::numeric_limits<double>::infinity())).Where(largest, 1);
  return {Pow(Pow(x / scale, p).Sum(x.Axes(2)), 1 / p) * scale};
}

Values MaxUnpool(NodeContext& n) {
  const Term x = n.Input(0);
  const std::vector<int64_t> kernel = n.Integers("kernel_shape");
  const Window window = ReadWindow(n, static_cast<int>(kernel.size()));
  ir::Arguments sizes = {x.Sizes(0, 2)};
  for (int axis = 0; axis < std::ssize(kernel); ++axis) {
    sizes.emplace_back((x.Size(2 + axis) - 1) * window.stride(axis) + kernel[axis] -
                       window.head(axis) - window.tail(axis));
  }
  const Term shape = n.OptionalInput(2) ? n.Input(2) : Join(n.builder(), sizes);
  return {x.Number(0)
              .Expand({shape.Product()})
              .Invoke(ops::kScatterElements, {n.Input(1).Flat(), x.Flat()})
              .Reshape({shape})};
}

Values Col2Im(NodeContext& n) {
  const Term columns = n.Input(0).WithRank(3);
  const Term sizes = n.Input(1);
  const Term kernel = n.Input(2);
  const Term no_images = columns.Number(0).Expand({0, sizes, 0});
  const Window window = ReadWindow(n, n.RankOf(no_images) - 2);
  const Term positions =
      no_images.Invoke(ops::kWindowPositions, {kernel}, {window}).Reshape({-1, kernel.Product()});
  const Term channels = columns.Size(1) / kernel.Product();
  const Term planes = columns.Size(0) * channels;
  const Term updates = columns.Reshape({planes, positions.Sizes().Product()}).Transpose({1, 0});
  // One more pixel takes what falls on the padding.
  const Term pixels =
      columns.Number(0)
          .Expand({sizes.Product() + 1, planes})
          .Invoke(ops::kScatterNd, {positions.Transpose({1, 0}).Reshape({-1, 1}), updates},
                  {Update::kAdd});
  return {pixels.Slice(0, 0, -1).Transpose({1, 0}).Reshape({columns.Size(0), channels, sizes})};
}

constexpr OperatorEntry kOperators[] = {
    {"AveragePool", AveragePool, Halves::kWidened,
     "count_include_pad together with ceil_mode and dilations"},
    {"CausalConvWithState", CausalConvWithState},
    {"Col2Im", Col2Im},
    {"Conv", Conv},
    {"ConvTranspose", ConvTranspose},
    {"DeformConv", DeformConv},
    {"GlobalAveragePool", GlobalPool<Reduction::kMean>},
    {"GlobalLpPool", GlobalLpPool},
    {"GlobalMaxPool", GlobalPool<Reduction::kMax>},
    {"LpPool", LpPool},
    {"MaxPool", MaxPool},
    {"MaxUnpool", MaxUnpool},
};

}  // namespace

ChannelsLastConv ReadConv(NodeContext& n, Term x, Term weights) {
  const int spatial = SpatialRankOfConv(n, x, weights);
  Value* grouped = ConvWeights(n.builder(), weights, n.Integer("group", 1), spatial);
  return {spatial, ChannelsLast(x, spatial), n.With(grouped), ReadWindow(n, spatial)};
}

Term Convolve(NodeContext& n, Term x, Term weights, Value* bias) {
  const ChannelsLastConv conv = ReadConv(n, x, weights);
  return ChannelsFirst(conv.x.Invoke(ops::kConv, {conv.weights, bias}, {{}, conv.window}),
                       conv.spatial);
}

Term AveragePoolOf(NodeContext& n, Term x) {
  const PoolAttrs attrs =
      ReadPool(n, n.Flag("count_include_pad") ? Pooling::kAverageWithPadding : Pooling::kAverage);
  // ONNX's reference counts the overhang and ONNX Runtime does not. Without dilation,
  // PyTorch, where such models come from, settles it.
  if (attrs.kind == Pooling::kAverageWithPadding && attrs.rounding != WindowRounding::kFloor &&
      !attrs.window.dilations.empty()) {
    n.Refuse("count_include_pad together with ceil_mode and dilations");
  }
  return Pool(x, attrs);
}

OperatorEntries WindowOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
