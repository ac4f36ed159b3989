#include "compiler/passes/transposed_convolutions.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/ir/emit.h"
#include "compiler/ir/term.h"

namespace vmexe {
namespace ir {
namespace {

using Integers = std::vector<int64_t>;

// Outputs that lie a stride apart are a plain convolution with every stride-th tap, mirrored.
struct PlainTwin {
  ConvAttrs attrs;
  Integers axes;  // The spatial ones, of the image and of the weights.
  Integers strides;
  Integers taps;
  Integers crops;  // As negative pads, since it computes whole strides.
};

std::optional<PlainTwin> TwinOf(const Node& node) {
  const ConvTransposeAttrs* attrs = node.As(ops::kConvTranspose);
  if (attrs == nullptr || !attrs->output_sizes.empty() ||
      attrs->window.padding != Padding::kExplicit) {
    return std::nullopt;
  }
  const std::optional<Shape> weights = node.inputs[1]->type.StaticShape();
  const std::optional<Dims>& image = node.inputs[0]->type.shape;
  if (!weights || !image) return std::nullopt;
  const Window& window = attrs->window;
  const int spatial = weights->rank() - 3;
  PlainTwin twin = {.attrs = *attrs, .crops = Integers(size_t{2} * spatial)};
  twin.attrs.window = {.dilations = window.dilations, .pads = twin.crops};
  for (int axis = 0; axis < spatial; ++axis) {
    const int64_t kernel = (*weights)[axis + 1];
    const int64_t stride = window.stride(axis);
    const int64_t dilation = window.dilation(axis);
    const int64_t taps = DivideRoundingUp(kernel, stride);
    // How far the outputs reach beyond one stride for each input.
    const int64_t overhang = (kernel - 1) * dilation + 1 - stride - window.tail(axis) +
                             (attrs->output_padding.empty() ? 0 : attrs->output_padding[axis]);
    const int64_t skipped = window.head(axis) / stride;
    const int64_t head = (taps - 1) * dilation - skipped;
    if (kernel < stride || (stride > 1 && dilation > 1) || head < 0 || overhang <= -stride)
      return std::nullopt;
    const int64_t tail = DivideRoundingUp(std::max<int64_t>(overhang, 0), stride);
    // Neither may refuse an image that the other takes, unless it has no pixels.
    const Dim length = (*image)[axis + 1];
    const bool is_pointwise = taps == 1 && overhang == 0 && window.head(axis) == 0;
    if (!is_pointwise && !(Less(0, length + tail - skipped).Is(1) &&
                           AtMost(window.head(axis), length * stride + overhang).Is(1))) {
      return std::nullopt;
    }
    twin.attrs.window.pads[axis] = head;
    twin.attrs.window.pads[spatial + axis] = tail;
    twin.crops[axis] = -(window.head(axis) % stride);
    twin.crops[spatial + axis] = overhang - tail * stride;
    twin.axes.push_back(axis + 1);
    twin.strides.push_back(stride);
    twin.taps.push_back(taps);
  }
  return twin;
}

bool AllAreOne(const Integers& list) { return std::ranges::count(list, 1) == std::ssize(list); }

Term Convolve(Builder& b, const PlainTwin& twin, Values operands) {
  Value* backward = List(b, Integers(twin.axes.size(), -1));
  operands[1] =
      b.Invoke(ops::kSlice, {operands[1], backward, List(b, Integers(twin.axes.size(), INT64_MIN)),
                             List(b, twin.axes), backward});
  return {b, b.Invoke(ops::kConv, operands, twin.attrs)};
}

// From [1, kernel..., inputs, outputs] to [1, taps..., inputs, phases * outputs].
Term WeightsByPhase(Term weights, const PlainTwin& twin) {
  Builder& b = weights.builder();
  const Term inputs = weights.Size(-2);
  const Term outputs = weights.Size(-1);
  Integers split;
  Integers order;
  Integers phase_axes;
  for (int64_t axis = 0; axis < std::ssize(twin.axes); ++axis) {
    const int64_t whole = twin.taps[axis] * twin.strides[axis];
    weights = weights.Pad(axis + 1, 0, whole - weights.Size(axis + 1));
    split.insert(split.end(), {twin.taps[axis], twin.strides[axis]});
    order.push_back(2 * axis);
    phase_axes.push_back(2 * axis + 1);
  }
  order.push_back(std::ssize(split));
  order.insert(order.end(), phase_axes.begin(), phase_axes.end());
  order.push_back(std::ssize(split) + 1);
  return weights.Reshape({List(b, split), inputs, outputs})
      .Transpose(order)
      .Reshape({1, List(b, twin.taps), inputs, -1});
}

// From [batch, positions..., phases * channels] to [batch, pixels..., channels].
Term ShuffleIntoPixels(Term phases, const PlainTwin& twin, int64_t channels) {
  Builder& b = phases.builder();
  const int64_t spatial = std::ssize(twin.axes);
  Integers order = {0};
  Arguments sizes = {phases.Size(0)};
  for (const int64_t axis : twin.axes) {
    order.insert(order.end(), {axis, spatial + axis});
    sizes.emplace_back(phases.Size(axis) * twin.strides[axis - 1]);
  }
  order.push_back(2 * spatial + 1);
  sizes.emplace_back(channels);
  return phases.Reshape({phases.Sizes(0, -1), List(b, twin.strides), channels})
      .Transpose(order)
      .Reshape(sizes)
      .Invoke(ops::kPad, {List(b, twin.crops), nullptr, List(b, twin.axes)});
}

}  // namespace

Value* UntransposeUnstrided(Builder& b, const Node& node) {
  const std::optional<PlainTwin> twin = TwinOf(node);
  if (!twin || !AllAreOne(twin->strides)) return nullptr;
  return Convolve(b, *twin, node.inputs);
}

Value* UntransposeStrided(Builder& b, const Node& node, const Values& operands) {
  const std::optional<PlainTwin> twin = TwinOf(node);
  if (!twin || twin->axes.size() > 3 || !node.inputs[1]->constant ||
      node.inputs[1]->type.dtype != DType::kFloat32) {
    return nullptr;
  }
  const Shape weights = *node.inputs[1]->type.StaticShape();
  const int64_t channels = weights.back();
  const bool pays =
      AllAreOne(twin->taps) ? channels % kPanelWidth != 0 : channels <= kPanelWidth / 2;
  const auto is_single = [](const Value* operand) { return SingleFloat(operand).has_value(); };
  if (!pays || weights[0] != 1 || weights.count() == 0 ||
      !std::all_of(node.inputs.begin() + std::min<size_t>(kOperandsWithBias, node.inputs.size()),
                   node.inputs.end(), is_single)) {
    return nullptr;
  }
  Values by_phase = operands;
  by_phase[1] = WeightsByPhase({b, operands[1]}, *twin);
  if (node.input(kBiasOperand) != nullptr) {
    by_phase[kBiasOperand] =
        Term(b, operands[kBiasOperand]).Expand({List(b, twin->strides), 1}).Flat();
  }
  return ShuffleIntoPixels(Convolve(b, *twin, by_phase), *twin, channels);
}

}  // namespace ir
}  // namespace vmexe
