// Convolution, pooling, normalization and recurrent layers. ONNX puts channels
// first, so windows get a transpose on each side, for PropagateLayouts to cancel.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/node_context.h"

namespace vmexe {
namespace onnx {
namespace {

Value* ToChannelsLast(ir::Builder& b, Value* x, int spatial) {
  return Transpose(b, x, Axes({0}, 2, spatial, {1}));
}
Value* ToChannelsFirst(ir::Builder& b, Value* x, int spatial) {
  return Transpose(b, x, Axes({0, spatial + 1}, 1, spatial));
}

Window ReadWindow(NodeContext& n) {
  Window window = {n.Integers("strides"), n.Integers("dilations"), n.Integers("pads")};
  constexpr Padding kPaddings[] = {Padding::kExplicit, Padding::kExplicit, Padding::kSameUpper,
                                   Padding::kSameLower};
  const int automatic = n.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  window.padding = kPaddings[automatic];
  if (automatic != 0) window.pads.clear();
  return Tidied(window);
}

int SpatialRankOfConv(NodeContext& n) {
  const int declared = static_cast<int>(n.Integers("kernel_shape").size());
  for (const Value* operand : {n.Input(1), n.Input(0)}) {
    if (operand->type.shape) return std::max(operand->type.rank() - 2, 1);
  }
  if (declared == 0) n.Refuse("a convolution of unknown rank");
  return declared;
}

Values Conv(NodeContext& n) {
  ir::Builder& b = n.builder();
  const int spatial = SpatialRankOfConv(n);
  Value* weights = ConvWeights(b, n.Input(1), n.Integer("group", 1), spatial);
  ConvAttrs attrs;
  attrs.window = ReadWindow(n);
  return {ToChannelsFirst(
      b,
      b.Invoke(ops::kConv, {ToChannelsLast(b, n.Input(0), spatial), weights, n.OptionalInput(2)},
               attrs),
      spatial)};
}

Values ConvTranspose(NodeContext& n) {
  ir::Builder& b = n.builder();
  const int spatial = SpatialRankOfConv(n);
  Value* weights = ConvTransposeWeights(b, n.Input(1), n.Integer("group", 1), spatial);
  ConvTransposeAttrs attrs;
  attrs.window = ReadWindow(n);
  attrs.output_padding = n.Integers("output_padding");
  attrs.output_sizes = n.Integers("output_shape");
  // Some exporters list the batch and the channels too.
  if (std::ssize(attrs.output_sizes) == spatial + 2) {
    attrs.output_sizes.erase(attrs.output_sizes.begin(), attrs.output_sizes.begin() + 2);
  }
  return {ToChannelsFirst(
      b,
      b.Invoke(ops::kConvTranspose,
               {ToChannelsLast(b, n.Input(0), spatial), weights, n.OptionalInput(2)}, attrs),
      spatial)};
}

Values Pool(NodeContext& n, Pooling kind) {
  ir::Builder& b = n.builder();
  const PoolAttrs attrs = {
      kind, n.Integers("kernel_shape"), ReadWindow(n),
      n.Flag("ceil_mode") ? WindowRounding::kCeilInside : WindowRounding::kFloor};
  const int spatial = static_cast<int>(attrs.kernel.size());
  return {ToChannelsFirst(b, b.Invoke(ops::kPool, {ToChannelsLast(b, n.Input(0), spatial)}, attrs),
                          spatial)};
}

Values MaxPool(NodeContext& n) {
  n.Ignore("storage_order");  // It concerns the second output only.
  return Pool(n, Pooling::kMax);
}

Values AveragePool(NodeContext& n) {
  return Pool(n, n.Flag("count_include_pad") ? Pooling::kAverageWithPadding : Pooling::kAverage);
}

Value* AxesFrom(ir::Builder& b, Value* x, int64_t first) {
  return b.Invoke(ops::kRange, {List(b, {first}), RankOf(b, x), List(b, {1})});
}

template <Reduction kKind>
Values GlobalPool(NodeContext& n) {
  return {n.builder().Invoke(ops::kReduce, {n.Input(0), AxesFrom(n.builder(), n.Input(0), 2)},
                             {.kind = kKind, .keep_dims = true})};
}

// From [channels] to [channels, 1...], which broadcasts along axis 1 of `x`.
Value* AlongChannels(ir::Builder& b, Value* vector, Value* x) {
  Value* ones = b.Invoke(ops::kExpand, {List(b, {1}), ShapeOf(b, AxesFrom(b, x, 2))});
  return Reshape(b, Cast(b, vector, x->type.dtype), JoinLists(b, {List(b, {-1}), ones}));
}

Value* ScaleChannels(ir::Builder& b, Value* x, Value* scale, Value* shift) {
  return Apply(b, Fn::kMultiplyAdd, {x, AlongChannels(b, scale, x), AlongChannels(b, shift, x)});
}

Values BatchNormalization(NodeContext& n) {
  ir::Builder& b = n.builder();
  n.Ignore("momentum");  // It concerns training only.
  n.RequireDefault("training_mode", 0);
  n.RequireDefault("spatial", 1);
  const auto parameter = [&](int index) { return Cast(b, n.Input(index), n.Input(0)->type.dtype); };
  const auto [scale, shift] =
      BatchNorm{parameter(1), parameter(2), parameter(3), parameter(4), n.Real("epsilon", 1e-5f)}
          .AsAffine(b);
  return {ScaleChannels(b, n.Input(0), scale, shift)};
}

NormalizeAttrs ReadNormalization(NodeContext& n, int64_t axis, bool center) {
  return {{}, axis, n.Real("epsilon", 1e-5f), center};
}

Values InstanceNormalization(NodeContext& n) {
  Value* normalized =
      n.builder().Invoke(ops::kNormalize, {n.Input(0)}, ReadNormalization(n, 2, true));
  return {ScaleChannels(n.builder(), normalized, n.Input(1), n.Input(2))};
}

template <bool kCenter>
Values LayerNormalization(NodeContext& n) {
  ir::Builder& b = n.builder();
  n.RequireDefault("stash_type", 1);
  Value* x = n.Input(0);
  const NormalizeAttrs attrs = ReadNormalization(n, n.Integer("axis", -1), kCenter);
  Value* normalized = b.Invoke(ops::kNormalize, {x}, attrs);
  Value* y = n.OptionalInput(2) == nullptr
                 ? Apply(b, Fn::kMultiply, {normalized, n.Input(1)})
                 : Apply(b, Fn::kMultiplyAdd, {normalized, n.Input(1), n.Input(2)});
  if (n.num_outputs() == 1) return {y};

  Value* axes = SubList(b, AxesFrom(b, x, 0), attrs.axis);
  const auto average = [&](Value* value) {
    return b.Invoke(ops::kReduce, {value, axes}, {.kind = Reduction::kMean, .keep_dims = true});
  };
  Value* mean = average(x);
  Value* deviation = Apply(b, Fn::kSubtract, {x, mean});
  Value* variance =
      Apply(b, Fn::kAdd,
            {average(Apply(b, Fn::kMultiply, {deviation, deviation})), n.Number(attrs.epsilon)});
  return {y, mean, Apply(b, Fn::kReciprocal, {Apply(b, Fn::kSqrt, {variance})})};
}

template <bool kLog>
Values Softmax(NodeContext& n) {
  ir::Builder& b = n.builder();
  Value* x = n.Input(0);
  const int64_t axis = n.Integer("axis", n.opset() < 13 ? 1 : -1);
  const bool is_last = axis == -1 || (x->type.shape && axis == x->type.rank() - 1);
  if (n.opset() >= 13 || is_last) return {b.Invoke(ops::kSoftmax, {x}, {axis, kLog})};
  // Earlier opsets normalize over all the axes from `axis` on.
  return {Reshape(b, b.Invoke(ops::kSoftmax, {FlattenAt(b, x, axis)}, {-1, kLog}), ShapeOf(b, x))};
}

Values Dropout(NodeContext& n) {
  n.Ignore("ratio");  // These, and input 1, concern training only.
  n.Ignore("seed");
  const Value* training = n.OptionalInput(2);
  if (training != nullptr && !(training->type.elements && Same(*training->type.elements, {0}))) {
    n.Refuse("training mode");
  }
  return {n.Input(0)};
}

template <typename Attrs>
Values Recurrent(NodeContext& n, const TypedOperator<Attrs>& op, Attrs attrs,
                 const std::vector<const char*>& usual_activations) {
  ir::Builder& b = n.builder();
  attrs.direction = n.Choice<Direction>("direction", {"forward", "reverse", "bidirectional"});
  n.Ignore("hidden_size");  // The weights say the same.
  if (const Attribute* activations = n.Take("activations", Attribute::TEXTS)) {
    for (int i = 0; i < activations->texts_size(); ++i) {
      if (!absl::EqualsIgnoreCase(activations->texts(i),
                                  usual_activations[i % usual_activations.size()])) {
        n.Refuse(absl::StrCat("the activation '", activations->texts(i), "'"));
      }
    }
  }
  const bool batch_first = n.Flag("layout");
  const auto swapped = [&](Value* x) {
    return batch_first && x != nullptr ? Transpose(b, x, {1, 0, 2}) : x;
  };
  Values operands = {swapped(n.Input(0)), Transpose(b, n.Input(1), {0, 2, 1}),
                     Transpose(b, n.Input(2), {0, 2, 1}), n.OptionalInput(3), n.OptionalInput(4)};
  for (int state = 1; state < op.num_results(); ++state) {
    operands.push_back(swapped(n.OptionalInput(4 + state)));
  }
  Values results = b.InvokeAll(op, operands, attrs, op.num_results());
  if (batch_first) results[0] = Transpose(b, results[0], {2, 0, 1, 3});
  std::transform(results.begin() + 1, results.end(), results.begin() + 1, swapped);
  return results;
}

Values Lstm(NodeContext& n) {
  n.RequireDefault("input_forget", 0);
  return Recurrent(n, ops::kLstm, {}, {"Sigmoid", "Tanh", "Tanh"});
}

Values Gru(NodeContext& n) {
  return Recurrent(n, ops::kGru, {{}, n.Flag("linear_before_reset")}, {"Sigmoid", "Tanh"});
}

constexpr OperatorEntry kOperators[] = {
    {"AveragePool", AveragePool},
    {"BatchNormalization", BatchNormalization},
    {"Conv", Conv},
    {"ConvTranspose", ConvTranspose},
    {"Dropout", Dropout},
    {"GRU", Gru},
    {"GlobalAveragePool", GlobalPool<Reduction::kMean>},
    {"GlobalMaxPool", GlobalPool<Reduction::kMax>},
    {"InstanceNormalization", InstanceNormalization},
    {"LSTM", Lstm},
    {"LayerNormalization", LayerNormalization<true>},
    {"LogSoftmax", Softmax<true>},
    {"MaxPool", MaxPool},
    {"RMSNormalization", LayerNormalization<false>},
    {"Softmax", Softmax<false>},
};

}  // namespace

absl::Span<const OperatorEntry> LayerOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
