#include <algorithm>
#include <cmath>

#include "compiler/ir/term.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/quantization_rules.h"
#include "compiler/passes/rewriter.h"

namespace vmexe {
namespace ir {
namespace {

using Attrs = QuantizedAttrs;

// A quantized product that is being changed.
struct Product {
  const Node* node;
  Attrs attrs;
  Values operands;
};

struct Step {
  float scale;
  int64_t zero_point;
};

// From the operands of quantize or dequantize, if it has constant ones for the whole tensor.
std::optional<Step> StepOf(const Values& operands) {
  const float scale = SingleFloat(operands[1]).value_or(0);
  const float zero_point = SingleFloat(operands[2]).value_or(NAN);
  if (!(scale > 0 && std::abs(zero_point) < 256) || !operands[1]->type.HasRank(0) ||
      !operands[2]->type.HasRank(0))
    return std::nullopt;
  return Step{scale, static_cast<int64_t>(zero_point)};
}

struct Quantizing {
  const Value* x;
  float scale;
  ByteRange range;
};

bool IsPerChannel(const Value* value, const Type& result) {
  const std::optional<Shape> shape = value->type.StaticShape();
  if (!shape) return false;
  if (!result.shape) return shape->rank() == 0;
  return shape->rank() <= result.rank() &&
         (shape->count() == 1 ||
          (shape->count() == shape->back() && result.shape->back().Is(shape->count())));
}

class ScalingFolder final : public Rewriter {
 public:
  explicit ScalingFolder(const Module& module) : Rewriter(module), uses_(CountUses(module)) {}

 private:
  void Rewrite(const Node& node) override {
    if (Value* sum = AsQuantizedAdd(node)) return Bind(node.outputs, {sum});
    const std::optional<Product> product = Fold(node);
    if (!product) return Copy(node);
    builder().set_origin(product->node->origin);
    Bind(node.outputs,
         builder().InvokeErased(*product->node->op, std::make_shared<Attrs>(product->attrs),
                                product->operands, 1));
  }

  bool IsOnlyReadBy(const Value* old, const Node& reader) const {
    return uses_[old->id] == 1 && old->region == reader.outputs[0]->region;
  }

  std::optional<Product> ProductAt(const Value* old, const Node& reader, Attrs::Result result) {
    const Node* node = IsOnlyReadBy(old, reader) ? Map(old)->producer : nullptr;
    if (node == nullptr || !IsQuantizedProduct(*node)) return std::nullopt;
    Product product = {node, *static_cast<const Attrs*>(node->attrs.get()), node->inputs};
    product.operands.resize(Attrs::kNumOperands);
    return product.attrs.result == result ? std::optional(product) : std::nullopt;
  }

  std::optional<Product> Fold(const Node& node) {
    const std::optional<Fn> fn = AppliedFunction(node.outputs[0]);
    if (fn == Fn::kCast) return FoldCast(node);
    if (fn == Fn::kQuantize) return FoldQuantize(node);
    if (fn != Fn::kMultiply && fn != Fn::kAdd) return std::nullopt;
    for (int side : {0, 1}) {
      std::optional<Product> product = ProductAt(node.inputs[side], node, Attrs::Result::kFloat32);
      if (!product || !IsPerChannel(node.inputs[1 - side], node.inputs[side]->type)) continue;
      const Term other = Term(builder(), Map(node.inputs[1 - side])).Flat();
      Value*& shifts = product->operands[Attrs::kShifts];
      Value*& scales = product->operands[Attrs::kScales];
      if (fn == Fn::kMultiply) scales = SingleFloat(scales) == 1.0f ? other : other * scales;
      if (shifts != nullptr || fn == Fn::kAdd)
        shifts = shifts != nullptr ? other.Apply(*fn, {shifts}) : other;
      return product;
    }
    return std::nullopt;
  }

  std::optional<Product> FoldCast(const Node& node) {
    std::optional<Product> product = ProductAt(node.inputs[0], node, Attrs::Result::kInt32);
    if (!product || node.outputs[0]->type.dtype != DType::kFloat32) return std::nullopt;
    product->attrs.result = Attrs::Result::kFloat32;
    product->operands[Attrs::kScales] = Scalar(builder(), DType::kFloat32, 1);
    return product;
  }

  // A ReLU or a clip on the way narrows the range of the bytes.
  std::optional<Quantizing> AsQuantizing(const Node& node) const {
    if (AppliedFunction(node.outputs[0]) != Fn::kQuantize) return std::nullopt;
    const std::optional<Step> step = StepOf(node.inputs);
    const Value* x = node.inputs[0];
    std::optional<float> low = -INFINITY;
    std::optional<float> high = INFINITY;
    const std::optional<Fn> fn = AppliedFunction(x);
    if (IsOnlyReadBy(x, node) && (fn == Fn::kRelu || fn == Fn::kClip)) {
      const Values& clipped = x->producer->inputs;
      low = fn == Fn::kRelu ? 0 : SingleFloat(clipped[1]);
      if (fn == Fn::kClip) high = SingleFloat(clipped[2]);
      if (!low || !high || !(*low <= *high) || !x->type.SameShape(clipped[0]->type))
        return std::nullopt;
      x = clipped[0];
    }
    if (!step) return std::nullopt;
    const auto quantized = [&, whole = RangeOf(node.outputs[0]->type.dtype)](float bound) {
      return static_cast<int64_t>(std::clamp<float>(
          std::nearbyint(bound / step->scale) + static_cast<float>(step->zero_point), whole.min,
          whole.max));
    };
    return Quantizing{x, step->scale, {step->zero_point, quantized(*low), quantized(*high)}};
  }

  std::optional<Product> FoldQuantize(const Node& node) {
    const std::optional<Quantizing> q = AsQuantizing(node);
    std::optional<Product> product =
        q ? ProductAt(q->x, node, Attrs::Result::kFloat32) : std::nullopt;
    if (!product) return std::nullopt;
    product->attrs.SetByteResult(node.outputs[0]->type.dtype, q->range);
    for (int operand : {Attrs::kScales, Attrs::kShifts}) {
      if (Value*& list = product->operands[operand]) list = Term(builder(), list) / q->scale;
    }
    return product;
  }

  static bool MayFill(const Type& part, const Type& whole) {
    return part.shape && whole.HasRank(part.rank()) &&
           std::equal(part.shape->begin(), part.shape->end(), whole.shape->begin(),
                      [](Dim own, Dim size) { return !own.Is(1) || size.Is(1); });
  }

  Value* AsQuantizedAdd(const Node& node) {
    const std::optional<Quantizing> q = AsQuantizing(node);
    const Values* terms = q ? OperandsOf(q->x, Fn::kAdd) : nullptr;
    if (terms == nullptr) return nullptr;
    QuantizedAddAttrs attrs = {.range = q->range};
    Values operands;
    for (QuantizedAddAttrs::Operand* operand : {&attrs.a, &attrs.b}) {
      const Values* source = OperandsOf((*terms)[operands.size()], Fn::kDequantize);
      const std::optional<Step> step = source != nullptr ? StepOf(*source) : std::nullopt;
      const Type& result = node.outputs[0]->type;
      if (!step || !MayFill((*source)[0]->type, result) || (*source)[0]->type.dtype != result.dtype)
        return nullptr;
      *operand = {step->zero_point, step->scale / q->scale};
      operands.push_back(Map((*source)[0]));
    }
    // Unless they do broadcast, these are views.
    operands[0] = builder().Invoke(ops::kExpand, {operands[0], ShapeOf(builder(), operands[1])});
    operands[1] = builder().Invoke(ops::kExpand, {operands[1], ShapeOf(builder(), operands[0])});
    return builder().Invoke(ops::kQuantizedAdd, operands, attrs);
  }

  std::vector<int> uses_;
};

}  // namespace

absl::StatusOr<Module> FoldScaling(const Module& module) { return ScalingFolder(module).Run(); }

}  // namespace ir
}  // namespace vmexe
