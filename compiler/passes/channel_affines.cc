#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "compiler/ir/emit.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace vmexe {
namespace ir {
namespace {

// x * scale + shift, where either may be null.
struct Affine {
  const Value* x;
  const Value* scale;
  const Value* shift;
};

std::optional<Affine> AsAffine(const Node& node) {
  const std::optional<Fn> fn = AppliedFunction(node.outputs[0]);
  if (fn != Fn::kAdd && fn != Fn::kMultiply && fn != Fn::kMultiplyAdd) return std::nullopt;
  const bool swapped = node.inputs[0]->constant.has_value();
  const Value* x = node.inputs[swapped ? 1 : 0];
  const Value* other = node.inputs[swapped ? 0 : 1];
  return fn == Fn::kAdd ? Affine{x, nullptr, other} : Affine{x, other, node.input(2)};
}

// An infinite scale would turn weights of 0 into NaN.
bool IsFinitePerChannel(const Value* value, const Type& image) {
  if (value == nullptr) return true;
  if (!value->constant || value->type.rank() > image.rank()) return false;
  const HostTensor& tensor = *value->constant;
  const bool fits = tensor.count() == 1 || (tensor.count() == tensor.shape.back() &&
                                            image.shape->back().Is(tensor.count()));
  return fits && std::all_of(tensor.floats(), tensor.floats() + tensor.count(),
                             [](float number) { return std::isfinite(number); });
}

// Whether the node's channels are the columns of its weights, and nothing follows.
bool IsPlainLinear(const Node& node) {
  const bool convolves =
      node.op == &ops::kConv || node.op == &ops::kDepthwiseConv || node.op == &ops::kConvTranspose;
  if (!convolves && node.op != &ops::kMatMul) return false;
  const Type& weights = node.inputs[1]->type;
  const Type& result = node.outputs[0]->type;
  return result.dtype == DType::kFloat32 && node.op->chain(node.attrs.get())->empty() &&
         weights.shape && weights.rank() >= 2 && result.shape && result.shape->back().known();
}

class AffineFolding final : public Rewriter {
 public:
  explicit AffineFolding(const Module& module) : Rewriter(module), uses_(CountUses(module)) {}

 private:
  void Rewrite(const Node& node) override {
    const std::optional<Affine> affine = AsAffine(node);
    Value* folded =
        affine && uses_[affine->x->id] == 1 && affine->x->region == node.outputs[0]->region
            ? Fold(*affine)
            : nullptr;
    if (folded == nullptr) return Copy(node);
    Bind(node.outputs, {folded});
  }

  Value* Fold(const Affine& affine) {
    const Value* x = Map(affine.x);
    if (x->producer == nullptr || !IsPlainLinear(*x->producer) ||
        !IsFinitePerChannel(affine.scale, x->type) || !IsFinitePerChannel(affine.shift, x->type)) {
      return nullptr;
    }
    const Node& linear = *x->producer;
    Builder& b = builder();
    Value* weights = linear.inputs[1];
    Value* bias = linear.input(kBiasOperand);
    const auto per_channel = [&](const Value* constant) {
      return b.Invoke(ops::kExpand, {Reshape(b, Map(constant), List(b, {-1})),
                                     List(b, {x->type.shape->back().value()})});
    };
    if (affine.scale != nullptr) {
      if (!weights->IsKnown()) return nullptr;
      Value* scale = per_channel(affine.scale);
      if (bias != nullptr) bias = Apply(b, Fn::kMultiply, {bias, scale});
      const Shape shape = *weights->type.StaticShape();
      std::vector<int64_t> sizes(shape.rank(), 1);
      sizes.back() = shape.back();
      if (linear.op == &ops::kConv || linear.op == &ops::kConvTranspose) {
        sizes.front() = shape[0];  // The groups.
      }
      weights = Apply(b, Fn::kMultiply, {weights, Reshape(b, scale, List(b, sizes))});
    }
    if (affine.shift != nullptr) {
      Value* shift = per_channel(affine.shift);
      bias = bias != nullptr ? Apply(b, Fn::kAdd, {bias, shift}) : shift;
    }
    b.set_origin(linear.origin);
    return b.InvokeErased(*linear.op, linear.attrs, {linear.inputs[0], weights, bias}, 1)[0];
  }

  std::vector<int> uses_;
};

}  // namespace

absl::StatusOr<Module> FoldChannelAffines(const Module& module) {
  return AffineFolding(module).Run();
}

}  // namespace ir
}  // namespace vmexe
