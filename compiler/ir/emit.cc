#include "compiler/ir/emit.h"

#include <algorithm>
#include <utility>

#include "base/narrow.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace ir {

Value* Scalar(Builder& b, DType dtype, double value) {
  if (IsHalf(dtype) || IsNarrow(dtype)) return Cast(b, Scalar(b, DType::kFloat32, value), dtype);
  return b.Constant(VisitDType(
      dtype, [&]<typename T>(T) { return HostTensor::Of<T>(dtype, {}, {Convert<T>(value)}); }));
}

Value* List(Builder& b, absl::Span<const int64_t> values) {
  return b.Constant(HostTensor::Of(DType::kInt64, {std::ssize(values)}, values));
}

Value* Apply(Builder& b, Fn fn, const Values& operands) {
  return b.Invoke(ops::kElementwise, operands, {Chain({{fn}})});
}

Value* Cast(Builder& b, Value* x, DType dtype) {
  const DType from = x->type.dtype;
  if (from == dtype) return x;
  if ((IsNarrow(from) || IsNarrow(dtype)) && from != DType::kFloat32 && dtype != DType::kFloat32) {
    if ((IsInteger(from) || IsNarrowInteger(from)) &&
        IsNarrowInteger(dtype)) {  // Integers wrap around.
      Value* mask = Scalar(b, DType::kInt8, (1 << BitsOf(dtype)) - 1);
      return b.Invoke(ops::kElementwise, {Apply(b, Fn::kBitAnd, {Cast(b, x, DType::kInt8), mask})},
                      {Chain({{.fn = Fn::kBitCast, .cast_to = dtype}})});
    }
    x = Cast(b, x, DType::kFloat32);
    if (IsNarrowInteger(from) && IsInteger(dtype)) x = Cast(b, x, DType::kInt8);
  }
  return x->type.dtype == dtype
             ? x
             : b.Invoke(ops::kElementwise, {x}, {Chain({{.fn = Fn::kCast, .cast_to = dtype}})});
}

Value* EnsureShape(Builder& b, Value* x, const std::vector<int64_t>& sizes) {
  const std::optional<Dims>& shape = x->type.shape;
  if (shape && std::ranges::equal(sizes, *shape,
                                  [](int64_t size, Dim dim) { return size < 0 || dim.Is(size); })) {
    return x;
  }
  Value* checked = b.Invoke(ops::kEnsureShape, {x}, {sizes});
  return checked->type.shape ? checked : b.Invoke(ops::kEnsureShape, {checked}, {sizes});
}

Value* Reshape(Builder& b, Value* x, Value* sizes) { return b.Invoke(ops::kReshape, {x, sizes}); }

Value* FlattenAt(Builder& b, Value* x, int64_t axis) {
  if (x->type.shape && axis != x->type.rank()) {
    if (const absl::StatusOr<int> resolved = ResolveAxis(axis, x->type.rank()); !resolved.ok()) {
      b.Fail(resolved.status());
    }
  }
  Value* sizes = ShapeOf(b, x);
  const auto product = [&](Value* list) {
    return b.Invoke(ops::kReduce, {list}, {.kind = Reduction::kProduct, .keep_dims = true});
  };
  return Reshape(
      b, x, JoinLists(b, {product(SubList(b, sizes, 0, axis)), product(SubList(b, sizes, axis))}));
}

Value* Transpose(Builder& b, Value* x, std::vector<int64_t> permutation) {
  return b.Invoke(ops::kTranspose, {x}, {std::move(permutation)});
}

bool IsChannelsLast(const std::vector<int64_t>& permutation) {
  return permutation.size() > 2 && permutation[0] == 0 &&
         permutation[1] + 1 == std::ssize(permutation) &&
         std::is_sorted(permutation.begin() + 2, permutation.end());
}

Value* ShapeOf(Builder& b, Value* x) { return b.Invoke(ops::kShapeOf, {x}); }

Value* RankOf(Builder& b, Value* x) { return ShapeOf(b, ShapeOf(b, x)); }

Value* SubList(Builder& b, Value* list, int64_t begin, int64_t end) {
  return b.Invoke(ops::kSlice, {list, List(b, {begin}), List(b, {end})});
}

Value* JoinLists(Builder& b, const Values& lists) { return b.Invoke(ops::kConcat, lists); }

Value* ToInteger(Builder& b, Value* x) {
  if (!IsIntegerOrBool(x->type.dtype)) {
    b.Fail(TypeError("expected an integer or a bool, got ", Name(x->type.dtype)));
  }
  const bool is_single = x->type.elements && x->type.elements->size() == 1;
  return b.ElementOf(is_single ? x : Reshape(b, x, List(b, {})), 0);
}

std::optional<Fn> AppliedFunction(const Value* value) {
  const ElementwiseAttrs* attrs = ProducedBy(value, ops::kElementwise);
  if (attrs == nullptr || attrs->chain.steps().size() != 1) return std::nullopt;
  const Chain::Step& step = attrs->chain.steps()[0];
  const bool in_order = step.arguments == Chain::Step().arguments &&
                        std::ssize(value->producer->inputs) == Arity(step.fn);
  return in_order ? std::optional(step.fn) : std::nullopt;
}

std::optional<float> SingleFloat(const Value* value) {
  if (!value->constant || value->type.dtype != DType::kFloat32 || value->constant->count() != 1) {
    return std::nullopt;
  }
  return *value->constant->floats();
}

std::optional<int64_t> SingleInteger(const Value* value) {
  const std::optional<Dims>& elements = value->type.elements;
  if (!elements || elements->size() != 1 || !elements->front().known()) return std::nullopt;
  return elements->front().value();
}

const Values* OperandsOf(const Value* value, Fn fn) {
  return AppliedFunction(value) == fn ? &value->producer->inputs : nullptr;
}

std::optional<Scaled> AsScaled(const Value* value) {
  const std::optional<Fn> fn = AppliedFunction(value);
  if (fn != Fn::kMultiply && fn != Fn::kDivide) return std::nullopt;
  const Values& operands = value->producer->inputs;
  if (const std::optional<float> right = SingleFloat(operands[1]))
    return Scaled{operands[0], fn == Fn::kDivide ? 1.0 / *right : *right};
  const std::optional<float> left = SingleFloat(operands[0]);
  return left && fn == Fn::kMultiply ? std::optional(Scaled{operands[1], *left}) : std::nullopt;
}

}  // namespace ir
}  // namespace vmexe
