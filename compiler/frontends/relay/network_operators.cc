// Relay's nn and vision operators.

#include <algorithm>
#include <string>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/relay/operator_call.h"

namespace vmexe {
namespace relay {
namespace {

using ir::Builder;
using enum OperatorEntry::Trait;

constexpr int64_t kAny = Port::kDynamic;
constexpr const char* kChannelsLast = "NHWC";

// Both layouts name the axes by letter, such as "NCHW".
Value* Relayout(OperatorCall& c, Value* x, const std::string& from, const std::string& to) {
  if (!std::is_permutation(from.begin(), from.end(), to.begin(), to.end())) {
    c.builder().Fail(Unsupported("cannot convert the layout \"", from, "\" to \"", to,
                                 "\"; only orders of four letters are supported"));
  }
  Integers permutation;
  for (char letter : to) permutation.push_back(static_cast<int64_t>(from.find(letter)));
  return Transpose(c.builder(), x, permutation);
}

// The first operand as a channels-last image, and the way back for a result.
struct Image {
  Image(OperatorCall& call, const char* layout_attribute)
      : c(call), layout(c.Text(layout_attribute, "NCHW")) {
    c.Require(c.rank() == 4, "its input must have rank 4");
    pixels = Relayout(c, c.operand(0), layout, kChannelsLast);
  }
  Values Restored(Value* result) const {
    return {Relayout(c, result, kChannelsLast, c.Text("out_layout", layout))};
  }

  OperatorCall& c;
  std::string layout;
  Value* pixels;
};

// One value stands for both axes, and two pads for both ends.
Integers Repeated(OperatorCall& c, const char* name, size_t length, const Integers& fallback) {
  Integers list = c.OptionalList(name).value_or(fallback);
  const size_t given = list.size();
  c.Require(
      given > 0 && length % given == 0,
      absl::StrCat("attribute '", name, "' has ", given, " values, where ", length, " are needed"));
  list.resize(length, 1);
  for (size_t i = given; given > 0 && i < length; ++i) list[i] = list[i - given];
  return list;
}

Window ReadWindow(OperatorCall& c) {
  return Tidied({Repeated(c, "strides", 2, {1}), Repeated(c, "dilation", 2, {1}),
                 Repeated(c, "padding", 4, {0})});
}

Value* InOutType(OperatorCall& c, Value* x) {
  return Cast(c.builder(), x, c.Type("out_dtype", x->type.dtype));
}

Value* Kernel(OperatorCall& c, const char* layout) {
  c.Require(c.rank(1) == 4, "its weights must have rank 4");
  const Integers size = Repeated(c, "kernel_size", 2, {kAny});
  return EnsureShape(
      c.builder(), Relayout(c, InOutType(c, c.operand(1)), c.Text("kernel_layout", layout), layout),
      {kAny, kAny, size[0], size[1]});
}

Value* WithChannels(OperatorCall& c, Value* result) {
  return EnsureShape(c.builder(), result, {kAny, kAny, kAny, c.Integer("channels", kAny)});
}

Values Conv2d(OperatorCall& c) {
  Builder& b = c.builder();
  const Image image(c, "data_layout");
  const int64_t groups = c.Integer("groups", 1);
  Value* weights = Kernel(c, "OIHW");
  if (!b.status().ok()) return {};
  // Relay also spells depthwise weights as [channels, multiplier, height, width].
  const Dim first = weights->type.shape->front();
  const int64_t channels = c.Integer("channels", kAny);
  const bool one_input_per_group = (*c.operand(0)->type.shape)[image.layout.find('C')].Is(groups);
  if (groups > 1 && (!first.known() || first.Is(groups)) &&
      (channels != kAny || one_input_per_group)) {
    Value* leading = channels != kAny ? List(b, {channels, -1}) : List(b, {-1, 1});
    weights = Reshape(b, weights, JoinLists(b, {leading, SubList(b, ShapeOf(b, weights), 2)}));
  }
  const ConvAttrs attrs = {{}, ReadWindow(c)};
  return image.Restored(WithChannels(
      c, b.Invoke(ops::kConv, {InOutType(c, image.pixels), ConvWeights(b, weights, groups, 2)},
                  attrs)));
}

Values Conv2dTranspose(OperatorCall& c) {
  Builder& b = c.builder();
  const Image image(c, "data_layout");
  Value* weights = ConvTransposeWeights(b, Kernel(c, "IOHW"), c.Integer("groups", 1), 2);
  const ConvTransposeAttrs attrs = {{{}, ReadWindow(c)}, Repeated(c, "output_padding", 2, {0})};
  return image.Restored(
      WithChannels(c, b.Invoke(ops::kConvTranspose, {InOutType(c, image.pixels), weights}, attrs)));
}

Values Pool(OperatorCall& c, Pooling kind) {
  const Image image(c, "layout");
  const PoolAttrs attrs = {kind, Repeated(c, "pool_size", 2, c.List("pool_size")), ReadWindow(c),
                           c.Flag("ceil_mode") ? WindowRounding::kCeil : WindowRounding::kFloor};
  return image.Restored(c.builder().Invoke(ops::kPool, {image.pixels}, attrs));
}

Values MaxPool(OperatorCall& c) { return Pool(c, Pooling::kMax); }
Values AveragePool(OperatorCall& c) {
  return Pool(c, c.Flag("count_include_pad") ? Pooling::kAverageWithPadding : Pooling::kAverage);
}

Values AverageDownTo(OperatorCall& c, const Integers& sizes) {
  Builder& b = c.builder();
  const Image image(c, "layout");
  // A reduction is faster, but would sum integers in their own type.
  if (sizes == Integers{1, 1} && IsFloat(image.pixels->type.dtype)) {
    return image.Restored(b.Invoke(ops::kReduce, {image.pixels, List(b, {1, 2})},
                                   {.kind = Reduction::kMean, .keep_dims = true}));
  }
  return image.Restored(
      sizes.empty() ? image.pixels : b.Invoke(ops::kAdaptivePool, {image.pixels, List(b, sizes)}));
}

Values GlobalAveragePool(OperatorCall& c) { return AverageDownTo(c, {1, 1}); }

Values AdaptiveAveragePool(OperatorCall& c) {
  const bool keeps_size = c.OptionalList("output_size").value_or(Integers()).empty();
  return AverageDownTo(c, keeps_size ? Integers() : Repeated(c, "output_size", 2, {}));
}

Values Dense(OperatorCall& c) {
  Builder& b = c.builder();
  Value* weights = EnsureShape(b, InOutType(c, c.operand(1)), {c.Integer("units", kAny), kAny});
  return {b.Invoke(ops::kMatMul, {InOutType(c, c.operand(0)), Transpose(b, weights, {1, 0})})};
}

Values BatchMatMul(OperatorCall& c) {
  const auto matrices = [&](int index, const char* flag) {
    return Transpose(c.builder(), InOutType(c, c.operand(index)),
                     c.Flag(flag) ? Integers{0, 2, 1} : Integers{0, 1, 2});
  };
  return {
      c.builder().Invoke(ops::kMatMul, {matrices(0, "transpose_a"), matrices(1, "transpose_b")})};
}

// A vector as long as an axis of the first operand, shaped to broadcast along it.
Value* Along(OperatorCall& c, int axis, Value* vector) {
  Builder& b = c.builder();
  Value* length = SubList(b, ShapeOf(b, c.operand(0)), axis, axis + 1);
  return Reshape(b, EnsureShape(b, vector, {kAny}),
                 JoinLists(b, {length, List(b, Integers(std::max(c.rank() - axis - 1, 0), 1))}));
}

Values BiasAdd(OperatorCall& c) {
  return {Apply(c.builder(), Fn::kAdd,
                {c.operand(0), Along(c, c.Axis("axis", 1, c.rank()), c.operand(1))})};
}

Values Softmax(OperatorCall& c) {
  return {c.builder().Invoke(ops::kSoftmax, c.operands(), {c.Integer("axis", -1)})};
}

// Gamma and beta, or the numbers that do nothing where they are turned off.
ScaleAndShift Learned(OperatorCall& c, int axis) {
  return {c.Flag("scale", true) ? Along(c, axis, c.operand(1)) : c.Number(1),
          c.Flag("center", true) ? Along(c, axis, c.operand(2)) : c.Number(0)};
}

float Epsilon(OperatorCall& c) { return static_cast<float>(c.Real("epsilon", 1e-5)); }

Values BatchNormOperator(OperatorCall& c) {
  const int axis = c.Axis("axis", 1, c.rank());
  const ScaleAndShift learned = Learned(c, axis);
  const auto [scale, shift] = BatchNorm{learned.scale, learned.shift, Along(c, axis, c.operand(3)),
                                        Along(c, axis, c.operand(4)), Epsilon(c)}
                                  .AsAffine(c.builder());
  return {Apply(c.builder(), Fn::kMultiplyAdd, {c.operand(0), scale, shift}), c.operand(3),
          c.operand(4)};
}

Values LayerNorm(OperatorCall& c) {
  Builder& b = c.builder();
  const int axis = c.Axis("axis", -1, c.rank());
  if (!b.status().ok()) return {};
  Integers swap = Axes({}, 0, c.rank());
  std::swap(swap[axis], swap.back());
  Value* normalized = Transpose(
      b, b.Invoke(ops::kNormalize, {Transpose(b, c.operand(0), swap)}, {{}, -1, Epsilon(c)}), swap);
  const auto [scale, shift] = Learned(c, axis);
  return {Apply(b, Fn::kMultiplyAdd, {normalized, scale, shift})};
}

// The widths come as (before, after) for each axis.
template <bool kDynamic>
Values Pad(OperatorCall& c) {
  Builder& b = c.builder();
  if (kDynamic) c.Find("pad_width");
  Value* widths = kDynamic ? EnsureShape(b, c.operand(1), {c.rank(), 2})
                           : Reshape(b, List(b, c.List("pad_width")), List(b, {c.rank(), 2}));
  Value* value = Cast(b, c.operands().back(), c.operand(0)->type.dtype);
  const auto mode = static_cast<PadMode>(c.Choice("pad_mode", {"constant", "reflect", "edge"}));
  return {b.Invoke(ops::kPad,
                   {c.operand(0), Reshape(b, Transpose(b, widths, {1, 0}), List(b, {-1})), value},
                   {mode})};
}

BoxColumns ReadColumns(OperatorCall& c) {
  return {c.Integer("id_index", 0), c.Integer("score_index", 1)};
}

Value* Threshold(OperatorCall& c, int index) {
  c.Require(c.rank(index) == 0, "a threshold must be a scalar");
  return Cast(c.builder(), c.operand(index), DType::kFloat32);
}

Values GetValidCounts(OperatorCall& c) {
  // TVM keeps an unset field of this name beside the operand.
  const AttributeValue* stale = c.Find("score_threshold");
  c.Require(stale == nullptr || stale->real == 0, "the threshold must be an operand");
  return c.builder().InvokeAll(ops::kValidRows, {c.operand(0), Threshold(c, 1)}, ReadColumns(c), 3);
}

Values NonMaxSuppression(OperatorCall& c) {
  Builder& b = c.builder();
  c.Require(c.rank(1) == 1 && c.rank(2) == 2 && c.rank(3) == 0,
            "the counts must have rank 1, the indices rank 2, and the limit rank 0");
  const SuppressRowsAttrs attrs = {ReadColumns(c), c.Integer("coord_start", 2),
                                   c.Integer("top_k", -1), c.Flag("force_suppress")};
  Value* places = b.Invoke(ops::kSuppressRows,
                           {c.operand(0), c.operand(1), c.operand(3), Threshold(c, 4)}, attrs);
  const bool packs = c.Flag("invalid_to_bottom");
  if (!c.Flag("return_indices", true)) {
    return {b.Invoke(ops::kPickRows, {c.operand(0), places}, {packs})};
  }
  Value* last = List(b, {-1});
  const Values picked = b.InvokeAll(
      ops::kPickRows,
      {b.Invoke(ops::kUnsqueeze, {Cast(b, c.operand(2), DType::kInt32), last}), places}, {true}, 2);
  return {b.Invoke(ops::kSqueeze, {picked[0], last}), b.Invoke(ops::kUnsqueeze, {picked[1], last})};
}

constexpr OperatorEntry kOperators[] = {
    {"dyn.nn.pad", 3, Pad<true>},
    {"nn.adaptive_avg_pool2d", 1, AdaptiveAveragePool},
    {"nn.avg_pool2d", 1, AveragePool, kKeepsErrorKinds},
    {"nn.batch_matmul", 2, BatchMatMul},
    {"nn.batch_norm", 5, BatchNormOperator},
    {"nn.bias_add", 2, BiasAdd},
    {"nn.conv2d", 2, Conv2d, kKeepsErrorKinds},
    {"nn.conv2d_transpose", 2, Conv2dTranspose, kKeepsErrorKinds},
    {"nn.dense", 2, Dense},
    {"nn.global_avg_pool2d", 1, GlobalAveragePool},
    {"nn.layer_norm", 3, LayerNorm},
    {"nn.max_pool2d", 1, MaxPool, kKeepsErrorKinds},
    {"nn.pad", 2, Pad<false>},
    {"nn.softmax", 1, Softmax},
    {"vision.get_valid_counts", 2, GetValidCounts},
    {"vision.non_max_suppression", 5, NonMaxSuppression},
};

}  // namespace

absl::Span<const OperatorEntry> NetworkOperators() { return kOperators; }

}  // namespace relay
}  // namespace vmexe
