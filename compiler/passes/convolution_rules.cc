#include "compiler/passes/convolution_rules.h"

#include <algorithm>
#include <vector>

#include "compiler/ir/emit.h"
#include "compiler/ir/term.h"
#include "compiler/passes/quantization_rules.h"
#include "compiler/passes/transposed_convolutions.h"

namespace vmexe {
namespace ir {
namespace {

bool IsRankedConv(const Node& node) {
  return (node.op == &ops::kConv || node.op == &ops::kQuantizedConv) && node.outputs[0]->type.shape;
}

Value* ChooseDepthwise(Builder& b, const Node& node) {
  if (!IsRankedConv(node)) return nullptr;
  const bool is_quantized = node.op == &ops::kQuantizedConv;
  const std::optional<Shape> shape = node.inputs[1]->type.StaticShape();
  if (!shape || (node.inputs[1]->type.dtype != DType::kFloat32 && !is_quantized) ||
      shape->rank() < 4 || shape->rank() > 5 || (*shape)[shape->rank() - 2] != 1 ||
      shape->back() != 1) {
    return nullptr;
  }
  // From [channels, kernel..., 1, 1] to [kernel..., channels].
  std::vector<int64_t> sizes(shape->begin() + 1, shape->end() - 2);
  sizes.push_back((*shape)[0]);
  Values operands = node.inputs;
  Value* matrix = Reshape(b, operands[1], List(b, {(*shape)[0], shape->CountFrom(1)}));
  operands[1] = Reshape(b, Transpose(b, matrix, {1, 0}), List(b, sizes));
  if (is_quantized) return b.InvokeErased(ops::kQuantizedDepthwiseConv, node.attrs, operands, 1)[0];
  return b.InvokeErased(ops::kDepthwiseConv, node.attrs, operands, 1)[0];
}

// With a few outputs for each input channel, it is depthwise on a copy with repeated channels.
Value* RepeatChannels(Builder& b, const Node& node) {
  constexpr int64_t kMaxRepeats = 4;
  if (!IsRankedConv(node)) return nullptr;
  const Term x(b, node.inputs[0]);
  const Term weights(b, node.inputs[1]);
  if (!weights->IsKnown() || !x->type.shape ||
      (node.op == &ops::kConv && weights.dtype() != DType::kFloat32))
    return nullptr;
  Shape shape = *weights->type.StaticShape();
  const int64_t groups = shape[0];
  const int64_t repeats = shape.back();
  if (shape.rank() > 5 || groups < 2 || repeats < 2 || repeats > kMaxRepeats ||
      !x->type.shape->back().Is(groups))
    return nullptr;
  shape[0] *= repeats;
  shape[shape.rank() - 1] = 1;
  Values operands = node.inputs;
  operands[0] = x.Unsqueeze(-1).Expand({repeats}).Reshape({x.Sizes(0, -1), shape[0]});
  operands[1] = Reshape(b, weights.Reshape({groups, -1, repeats}).Transpose({0, 2, 1}),
                        List(b, absl::MakeConstSpan(shape.begin(), shape.end())));
  return b.InvokeErased(*node.op, node.attrs, operands, 1)[0];
}

// Whether `value`, which is null for 0, is what the convolution itself pads with.
bool IsOwnPadding(const Value* value, const Node& conv) {
  if (!IsQuantizedProduct(conv)) return value == nullptr || SingleFloat(value) == 0.0f;
  const auto number = [](const Value* single) {
    return single != nullptr ? SingleInteger(single) : 0;
  };
  return number(value) && number(value) == number(conv.input(QuantizedAttrs::kZeroPoints));
}

// Zeros padded around the image are the convolution's own padding.
Value* AbsorbPadding(Builder& b, const Node& node) {
  const bool convolves = node.op == &ops::kConv || node.op == &ops::kDepthwiseConv ||
                         node.op == &ops::kQuantizedConv ||
                         node.op == &ops::kQuantizedDepthwiseConv;
  const PadAttrs* pad_attrs = convolves ? ProducedBy(node.inputs[0], ops::kPad) : nullptr;
  if (pad_attrs == nullptr || pad_attrs->mode != PadMode::kConstant ||
      !node.inputs[0]->type.shape || !node.outputs[0]->type.shape) {
    return nullptr;
  }
  const Node& pad = *node.inputs[0]->producer;
  const std::optional<Dims>& pads = pad.inputs[PadAttrs::kPads]->type.elements;
  QuantizedAttrs attrs;
  if (IsQuantizedProduct(node)) attrs = *static_cast<const QuantizedAttrs*>(node.attrs.get());
  static_cast<ConvAttrs&>(attrs) = *static_cast<const ConvAttrs*>(node.attrs.get());
  if (!IsOwnPadding(pad.input(PadAttrs::kValue), node) || pad.input(PadAttrs::kAxes) != nullptr ||
      !pads || !AllKnown(*pads) || attrs.window.padding != Padding::kExplicit) {
    return nullptr;
  }
  const int rank = node.inputs[0]->type.rank();
  attrs.window.pads.resize(size_t{2} * (rank - 2));
  int64_t* own = attrs.window.pads.data();
  for (int i = 0; i < 2 * rank; ++i) {
    const int64_t amount = (*pads)[i].value();
    const bool spatial = i % rank != 0 && i % rank != rank - 1;
    if (amount < 0 || amount > (spatial ? INT32_MAX - *own : 0)) return nullptr;
    if (spatial) *own++ += amount;
  }
  Values operands = node.inputs;
  operands[0] = pad.inputs[0];
  // By name, because a float convolution's attributes are only a part of these.
  return b.InvokeErased(*node.op, *node.op->read_attrs(AttributeVisitor::Write(attrs)),
                        std::move(operands), 1)[0];
}

bool IsAbsentOrZeros(const Value* list) {
  return list == nullptr ||
         (list->constant &&
          std::all_of(list->constant->data, list->constant->data + list->constant->byte_size(),
                      [](std::byte bits) { return bits == std::byte{0}; }));
}

// Groups with few outputs would leave most lanes idle. Neighbours become one group, whose weights
// are zeros between them.
Value* MergeGroups(Builder& b, const Node& node) {
  constexpr int64_t kMaxInputs = 32;
  if (!IsRankedConv(node)) return nullptr;
  const bool is_quantized = node.op == &ops::kQuantizedConv;
  const Term weights(b, node.inputs[1]);
  if (!weights->IsKnown() ||
      (is_quantized ? !IsAbsentOrZeros(node.input(QuantizedAttrs::kWeightZeroPoints))
                    : weights.dtype() != DType::kFloat32))
    return nullptr;
  Shape shape = *weights->type.StaticShape();
  const int64_t inputs = shape[shape.rank() - 2];
  const int64_t outputs = shape.back();
  if (shape.count() == 0 || inputs * outputs == 1) return nullptr;
  int64_t merged = std::min(kPanelWidth / outputs, kMaxInputs / inputs);
  while (merged > 1 && shape[0] % merged != 0) --merged;
  if (merged <= 1) return nullptr;

  const Term members = weights.With(List(b, {merged})).Iota();
  const Term blocks =
      members.Reshape({merged, 1, 1, 1})
          .Equals(members.Unsqueeze(1))
          .Where(weights.Reshape({shape[0] / merged, merged, -1, inputs, 1, outputs})
                     .Transpose({0, 2, 1, 3, 4, 5}),
                 0);
  shape[0] /= merged;
  shape[shape.rank() - 2] *= merged;
  shape[shape.rank() - 1] *= merged;
  Values operands = node.inputs;
  operands[1] = Reshape(b, blocks, List(b, absl::MakeConstSpan(shape.begin(), shape.end())));
  return b.InvokeErased(*node.op, node.attrs, operands, 1)[0];
}

}  // namespace

Value* SimplifyConvolution(Builder& b, const Node& node) {
  for (const auto rule :
       {ChooseDepthwise, RepeatChannels, MergeGroups, UntransposeUnstrided, AbsorbPadding}) {
    if (Value* simpler = rule(b, node)) return simpler;
  }
  return nullptr;
}

}  // namespace ir
}  // namespace vmexe
