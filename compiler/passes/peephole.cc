#include "compiler/passes/peephole.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/ir/emit.h"
#include "compiler/ir/term.h"
#include "compiler/passes/formulas.h"
#include "compiler/passes/indexing_rules.h"
#include "compiler/passes/quantization_rules.h"

namespace vmexe {
namespace ir {
namespace {

bool AllEqual(const Value* list, int64_t expected) {
  const std::optional<Dims>& elements = list->type.elements;
  return elements && std::all_of(elements->begin(), elements->end(),
                                 [&](Dim element) { return element.Is(expected); });
}

Value* DropIdentity(Builder& /*b*/, const Node& node) {
  Value* x = node.inputs[0];
  if (node.op == &ops::kConcat) return node.inputs.size() == 1 ? x : nullptr;
  if (!x->type.SameShape(node.outputs[0]->type)) return nullptr;
  if (node.op == &ops::kPad) return AllEqual(node.inputs[PadAttrs::kPads], 0) ? x : nullptr;
  if (node.op == &ops::kSlice) {
    return node.input(SliceAttrs::kSteps) == nullptr || AllEqual(node.inputs[SliceAttrs::kSteps], 1)
               ? x
               : nullptr;
  }
  if (node.op == &ops::kRequire) return AllEqual(node.inputs[1], 1) ? x : nullptr;
  return IsReshape(node) || node.op == &ops::kEnsureShape || node.op == &ops::kExpand ||
                 node.op == &ops::kTile
             ? x
             : nullptr;
}

Value* MergeTransposes(Builder& b, const Node& node) {
  const TransposeAttrs* outer = node.As(ops::kTranspose);
  Value* x = node.inputs[0];
  if (outer == nullptr || !x->type.shape || !node.outputs[0]->type.shape) return nullptr;
  const int rank = x->type.rank();
  const TransposeAttrs* inner = ProducedBy(x, ops::kTranspose);
  std::vector<int64_t> permutation(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const int middle = outer->Source(axis, rank);
    permutation[axis] = inner != nullptr ? inner->Source(middle, rank) : middle;
  }
  if (inner != nullptr) x = x->producer->inputs[0];
  // Of a tensor of unknown rank, the transpose also checks the rank.
  if (x->type.shape && std::is_sorted(permutation.begin(), permutation.end())) return x;
  return inner != nullptr ? Transpose(b, x, std::move(permutation)) : nullptr;
}

Value* MergeReshapes(Builder& b, const Node& node) {
  const Node* inner = node.inputs[0]->producer;
  const Value* result = node.outputs[0];
  if (!IsReshape(node) || inner == nullptr || !IsReshape(*inner) || !result->type.shape) {
    return nullptr;
  }
  const Dims& sizes = *result->type.shape;
  if (std::any_of(sizes.begin(), sizes.end(),
                  [&](Dim size) { return b.IsOwnSymbol(size, result) || !Less(size, 0).Is(0); })) {
    return nullptr;
  }
  return Reshape(b, inner->inputs[0], b.PackDims(DType::kInt64, 1, sizes));
}

// Powers and quotients that have a cheaper form with the same result, or nearly.
Value* ReduceStrength(Builder& b, const Node& node) {
  const Value* result = node.outputs[0];
  const std::optional<Fn> fn = AppliedFunction(result);
  if (fn != Fn::kPower && fn != Fn::kDivide) return nullptr;
  const Term x(b, node.inputs[fn == Fn::kPower ? 0 : 1]);
  const Value* constant = node.inputs[fn == Fn::kPower ? 1 : 0];
  if (!constant->type.HasRank(0) && !x->type.SameShape(result->type)) return nullptr;
  const std::optional<float> number = SingleFloat(constant);
  if (fn == Fn::kDivide) return number == 1.0f ? Apply(b, Fn::kReciprocal, {x}) : nullptr;
  if (number == 1.0f) return x;
  if (number == 2.0f) return x * x;
  if (number == 3.0f) return x * x * x;
  return nullptr;
}

// Convolutions.

Value* ChooseDepthwise(Builder& b, const Node& node) {
  const bool is_quantized = node.op == &ops::kQuantizedConv;
  if ((node.op != &ops::kConv && !is_quantized) || !node.outputs[0]->type.shape) return nullptr;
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

// Without a stride, a transposed convolution is a plain one with a mirrored kernel.
Value* UntransposeConv(Builder& b, const Node& node) {
  const ConvTransposeAttrs* attrs = node.As(ops::kConvTranspose);
  if (attrs == nullptr || !attrs->output_sizes.empty() ||
      attrs->window.padding != Padding::kExplicit) {
    return nullptr;
  }
  const std::optional<Shape> shape = node.inputs[1]->type.StaticShape();
  const Type& result = node.outputs[0]->type;
  if (!shape || !result.shape) return nullptr;
  const int spatial = shape->rank() - 3;
  ConvAttrs plain = *attrs;
  plain.window.pads.assign(size_t{2} * spatial, 0);
  std::vector<int64_t> axes;
  for (int axis = 0; axis < spatial; ++axis) {
    const int64_t overlap = ((*shape)[axis + 1] - 1) * attrs->window.dilation(axis);
    const int64_t head = overlap - attrs->window.head(axis);
    const int64_t tail = overlap - attrs->window.tail(axis) +
                         (attrs->output_padding.empty() ? 0 : attrs->output_padding[axis]);
    // A plain convolution refuses to give an empty result.
    if (attrs->window.stride(axis) != 1 || head < 0 || tail < 0 ||
        !Less(0, (*result.shape)[axis + 1]).Is(1)) {
      return nullptr;
    }
    plain.window.pads[axis] = head;
    plain.window.pads[spatial + axis] = tail;
    axes.push_back(axis + 1);
  }
  Value* backward = List(b, std::vector<int64_t>(spatial, -1));
  Values operands = node.inputs;
  operands[1] = b.Invoke(ops::kSlice,
                         {operands[1], backward, List(b, std::vector<int64_t>(spatial, INT64_MIN)),
                          List(b, axes), backward});
  return b.Invoke(ops::kConv, operands, std::move(plain));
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

}  // namespace

bool IsReshape(const Node& node) {
  return node.op == &ops::kReshape || node.op == &ops::kSqueeze || node.op == &ops::kUnsqueeze;
}

Value* ApplyPeepholeRules(Builder& b, const Node& node) {
  for (const auto rule :
       {DropIdentity, KeepQuantized, MergeTransposes, MergeReshapes, ReduceStrength,
        RecognizeFormula, IndexByBlocks, ChooseDepthwise, UntransposeConv, AbsorbPadding}) {
    if (Value* simpler = rule(b, node)) return simpler;
  }
  return nullptr;
}

}  // namespace ir
}  // namespace vmexe
