// Convolutions, pools, norms and products.

#include "compiler/frontends/einsum.h"
#include "compiler/frontends/tensorflow/node_context.h"
#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tensorflow {
namespace {

// How a node lays out its image, and where its windows lie.
class Layout {
 public:
  Layout(const NodeContext& n, int spatial)
      : n_(n),
        spatial_(spatial),
        channels_first_(n.Choice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}) % 2 == 1) {}

  Term In(Term x) const {
    return channels_first_ ? ChannelsLast(x, spatial_) : x.WithRank(spatial_ + 2);
  }
  Term Out(Term y) const { return channels_first_ ? ChannelsFirst(y, spatial_) : y; }

  // The entries of a list that are for the spatial axes. The others must be `usual`.
  std::vector<int64_t> Spatial(std::vector<int64_t> list, int64_t usual = 1) const {
    if (list.empty() ||
        !n_.Expect(std::ssize(list) == spatial_ + 2, "a list does not have an entry for each axis"))
      return {};
    if (list[0] != usual || (channels_first_ ? list[1] : list.back()) != usual)
      n_.Refuse("a window over the batch or the channels");
    return {list.begin() + 1 + channels_first_, list.end() - 1 + channels_first_};
  }

  Window ReadWindow() const {
    Window window = {Spatial(n_.Integers("strides")), Spatial(n_.Integers("dilations"))};
    const int padding = n_.Choice("padding", {"VALID", "SAME", "EXPLICIT"});
    if (padding == 1) window.padding = Padding::kSameUpper;
    const std::vector<int64_t> pairs = n_.Integers("explicit_paddings");
    for (size_t end = 0; padding == 2 && end < 2; ++end) {
      std::vector<int64_t> side;
      for (size_t i = end; i < pairs.size(); i += 2) side.push_back(pairs[i]);
      for (int64_t pad : Spatial(side, 0)) window.pads.push_back(pad);
    }
    return Tidied(window);
  }

  Term SizesInOrder(Term sizes) const {
    return channels_first_ ? sizes.Gather(0, n_.List(Axes({0}, 2, spatial_, {1}))) : sizes;
  }

 private:
  const NodeContext& n_;
  int spatial_;
  bool channels_first_;
};

template <int kSpatial>
Values Convolve(const NodeContext& n) {
  const Layout layout(n, kSpatial);
  const Term x = layout.In(n.Input(0));
  const Term weights = n.Input(1).WithRank(kSpatial + 2);
  // Only the input's channels tell the number of groups.
  const int64_t groups = SingleInteger(x.Size(-1) / weights.Size(kSpatial)).value_or(1);
  return {layout.Out(x.Invoke(ops::kConv,
                              {GroupWeights(weights, std::max<int64_t>(groups, 1), kSpatial)},
                              {{}, layout.ReadWindow()}))};
}

Values Depthwise(const NodeContext& n) {
  const Layout layout(n, 2);
  return {layout.Out(layout.In(n.Input(0))
                         .Invoke(ops::kConv, {n.Input(1).Transpose({2, 0, 1, 3}).Unsqueeze(3)},
                                 {{}, layout.ReadWindow()}))};
}

template <int kSpatial>
Values ConvolveBackward(const NodeContext& n) {
  const Layout layout(n, kSpatial);
  const Window window = layout.ReadWindow();
  if (!window.pads.empty()) n.Refuse("explicit padding");
  return {layout.Out(tf_family::ConvolveBackward(
      layout.In(n.Input(2)), n.Input(1), layout.SizesInOrder(n.Input(0)), window, kSpatial))};
}

template <Pooling kKind, int kSpatial>
Values PoolOperator(const NodeContext& n) {
  const Layout layout(n, kSpatial);
  PoolAttrs attrs = {kKind,
                     layout.Spatial(n.OptionalInput(1) ? n.Known(n.Input(1)) : n.Integers("ksize")),
                     layout.ReadWindow()};
  if (n.OptionalInput(2)) attrs.window.strides = layout.Spatial(n.Known(n.Input(2)));
  if (!n.builder().status().ok()) return {};
  return {layout.Out(PoolImage(layout.In(n.Input(0)), attrs))};
}

Term AlongChannels(const NodeContext& n, Term list) {
  return n.Text("data_format").starts_with("NC") ? list.Along(n.Input(0), 1) : list;
}

Values BiasAdd(const NodeContext& n) { return {n.Input(0) + AlongChannels(n, n.Input(1))}; }

Values FusedBatchNorm(const NodeContext& n) {
  if (n.Flag("is_training", true)) n.Refuse("is_training");
  const ScaleAndShift affine = BatchNorm{n.Input(1), n.Input(2), n.Input(3), n.Input(4),
                                         static_cast<float>(n.Real("epsilon", 1e-4))}
                                   .AsAffine(n.builder());
  return {n.Input(0).Apply(Fn::kMultiplyAdd, {AlongChannels(n, n.With(affine.scale)),
                                              AlongChannels(n, n.With(affine.shift))})};
}

Values MatMul(const NodeContext& n) {
  const auto matrix = [&](int index, const char* flag) {
    return n.Flag(flag) ? n.Input(index).Transpose({1, 0}) : n.Input(index).WithRank(2);
  };
  return {matrix(0, "transpose_a").MatMul(matrix(1, "transpose_b"))};
}

Values EinsumOperator(const NodeContext& n) {
  return {Einsum(n.builder(), n.Text("equation"), n.Inputs())};
}

constexpr OperatorEntry kOperators[] = {
    {"AvgPool3D", PoolOperator<Pooling::kAverage, 3>},
    {"AvgPool", PoolOperator<Pooling::kAverage, 2>},
    {"BiasAdd", BiasAdd},
    {"Conv2D", Convolve<2>},
    {"Conv2DBackpropInput", ConvolveBackward<2>},
    {"Conv3D", Convolve<3>},
    {"Conv3DBackpropInputV2", ConvolveBackward<3>},
    {"DepthwiseConv2dNative", Depthwise},
    {"Einsum", EinsumOperator},
    {"FusedBatchNorm", FusedBatchNorm},
    {"FusedBatchNormV2", FusedBatchNorm},
    {"FusedBatchNormV3", FusedBatchNorm},
    {"MatMul", MatMul},
    {"MaxPool3D", PoolOperator<Pooling::kMax, 3>},
    {"MaxPool", PoolOperator<Pooling::kMax, 2>},
    {"MaxPoolV2", PoolOperator<Pooling::kMax, 2>},
};

}  // namespace

OperatorEntries LayerOperators() { return kOperators; }

}  // namespace tensorflow
}  // namespace vmexe
