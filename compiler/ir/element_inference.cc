// Follows the values of small integer tensors, which is what turns chains of
// Shape, Gather and Concat into arithmetic on sizes.

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "compiler/ir/inference.h"

namespace vmexe {
namespace ir {
namespace {

// Truncates toward zero.
Dim Quotient(Dim a, Dim b) {
  if (!Less(0, b).Is(1)) return Dim::Unknown();
  return FloorDiv(a + Less(a, 0) * (b - 1), b);
}

Dim ApplyStep(const Chain::Step& step, Dim a, Dim b, Dim c) {
  switch (step.fn) {
    case Fn::kNegate: return 0 - a;
    case Fn::kAbs: return Select(Less(a, 0), 0 - a, a);
    case Fn::kRelu: return Max(a, 0);
    case Fn::kAdd: return a + b;
    case Fn::kSubtract: return a - b;
    case Fn::kMultiply: return a * b;
    case Fn::kDivide: return Quotient(a, b);
    case Fn::kRemainder: return a - Quotient(a, b) * b;
    case Fn::kModulo: return Less(0, b).Is(1) ? a - FloorDiv(a, b) * b : Dim::Unknown();
    case Fn::kMin:
    case Fn::kAnd: return Min(a, b);
    case Fn::kMax:
    case Fn::kOr: return Max(a, b);
    case Fn::kEqual: return Equal(a, b);
    case Fn::kLess: return Less(a, b);
    case Fn::kLessEqual: return AtMost(a, b);
    case Fn::kClip: return Clamp(a, b, c);
    case Fn::kNot: return 1 - a;
    case Fn::kXor: return 1 - Equal(a, b);
    case Fn::kWhere: return Select(a, b, c);
    case Fn::kCast: return step.cast_to == DType::kBool ? 1 - Equal(a, 0) : a;
    default: return Dim::Unknown();
  }
}

// A tensor's arithmetic wraps around, and that of sizes does not. Sizes are taken
// to fit the int32 or int64 that a model computes them in. Data that cannot be
// proved to is wrapped explicitly.
Dim Narrowed(Dim dim, DType dtype) {
  if (!IsExact(dim) || !IsIntegerOrBool(dtype) || dtype == DType::kUint64) return Dim::Unknown();
  if (!dim.known() && !IsFromData(dim) && (dtype == DType::kInt32 || dtype == DType::kInt64)) {
    return dim;
  }
  const IntegerRange range = RangeOf(dim);
  const IntegerRange allowed = RangeOf(dtype);
  const Expr* expr = ExprOf(dim);
  const bool may_overflow =
      expr != nullptr && (expr->kind == Expr::Kind::kSum ||
                          (expr->kind == Expr::Kind::kOperation && expr->op == DimOp::kMultiply));
  const bool unbounded = may_overflow && (range.min == INT64_MIN || range.max == INT64_MAX);
  if (!unbounded && range.min >= allowed.min && range.max <= allowed.max) return dim;
  return allowed.min < 0 ? Dim::Apply(DimOp::kWrap, dim, int64_t{8} * SizeOf(dtype))
                         : Dim::Unknown();
}

std::optional<Dims> ElementsOfChain(const Chain& chain, const Values& operands, int64_t count) {
  std::array<Dim, Chain::kMaxRefs> dims;
  std::array<DType, Chain::kMaxRefs> types = {};
  Dims elements;
  for (int64_t element = 0; element < count; ++element) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::optional<Dims>& given = operands[i]->type.elements;
      if (!given || (given->size() != 1 && std::ssize(*given) != count)) return std::nullopt;
      dims[i] = (*given)[given->size() == 1 ? 0 : element];
      types[i] = operands[i]->type.dtype;
    }
    for (size_t s = 0; s < chain.steps().size(); ++s) {
      const Chain::Step& step = chain.steps()[s];
      const DType dtype = types[Chain::StepRef(s)] = step.ResultType(types[step.typed_argument()]);
      dims[Chain::StepRef(s)] =
          Narrowed(ApplyStep(step, dims[step.arguments[0]], dims[step.arguments[1]],
                             dims[step.arguments[2]]),
                   dtype);
    }
    elements.push_back(dims[Chain::StepRef(chain.steps().size() - 1)]);
  }
  return elements;
}

std::optional<Dims> ElementsOfReduction(Reduction kind, const Type& operand, int64_t count) {
  if (count != 1 || !operand.elements || (kind != Reduction::kSum && kind != Reduction::kProduct)) {
    return std::nullopt;
  }
  Dim total = kind == Reduction::kSum ? 0 : 1;
  for (Dim element : *operand.elements) {
    total = kind == Reduction::kSum ? total + element : total * element;
  }
  return Dims{Narrowed(total, operand.dtype)};
}

std::optional<Dims> ElementsOfRange(const Values& bounds, int64_t count) {
  const std::optional<Dims>& start = bounds[0]->type.elements;
  const std::optional<Dims>& step = bounds[2]->type.elements;
  if (!start || !step || start->size() != 1 || step->size() != 1) return std::nullopt;
  Dims elements;
  for (int64_t i = 0; i < count; ++i) {
    elements.push_back(Narrowed(start->front() + step->front() * i, bounds[0]->type.dtype));
  }
  return elements;
}

// Runs the kernel on places in a table of the operands' elements.
std::optional<Dims> ElementsMoved(const Operator& op, const void* attrs, const Values& operands,
                                  Evaluator& evaluator) {
  Dims table = {0};  // So that padding with zeros means what it says.
  std::vector<HostTensor> tensors(operands.size());
  std::vector<const TensorView*> views(operands.size());
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (operands[i] == nullptr) continue;
    const std::optional<Dims>& elements = operands[i]->type.elements;
    const bool moved = op.OperandLetter(i) == 'T';
    if (!elements || (!moved && !AllKnown(*elements))) return std::nullopt;
    tensors[i] = HostTensor::Allocate(DType::kInt64, *operands[i]->type.StaticShape());
    int64_t* place = tensors[i].as<int64_t>();
    for (Dim element : *elements) {
      *place++ = moved ? std::ssize(table) : element.value();
      table.push_back(element);
    }
    views[i] = &tensors[i];
  }
  const absl::StatusOr<std::vector<HostTensor>> places = evaluator.Run(op, attrs, views, 1);
  if (!places.ok()) return std::nullopt;
  Dims elements;
  for (int64_t i = 0; i < places->front().count(); ++i) {
    elements.push_back(table[places->front().IntegerAt(i)]);
  }
  return elements;
}

}  // namespace

std::optional<int64_t> TrackedCount(const Type& type) {
  if (!IsIntegerOrBool(type.dtype) || type.dtype == DType::kUint64) return std::nullopt;
  const std::optional<Shape> shape = type.StaticShape();
  if (!shape || shape->count() > kMaxTrackedElements) return std::nullopt;
  return shape->count();
}

std::optional<Dims> InferElements(const Operator& op, const void* attrs, const Values& operands,
                                  const Type& result, Evaluator& evaluator) {
  const std::optional<int64_t> count = TrackedCount(result);
  if (!count) return std::nullopt;
  if (&op == &ops::kShapeOf) return operands[0]->type.shape;
  if (&op == &ops::kElementwise) return ElementsOfChain(*op.chain(attrs), operands, *count);
  if (&op == &ops::kRange) return ElementsOfRange(operands, *count);
  if (&op == &ops::kReduce) {
    return ElementsOfReduction(static_cast<const ReduceAttrs*>(attrs)->kind, operands[0]->type,
                               *count);
  }
  const bool scatters = &op == &ops::kScatterNd || &op == &ops::kScatterElements;
  if (scatters && static_cast<const ScatterAttrs*>(attrs)->update != Update::kReplace) {
    return std::nullopt;
  }
  return op.moves_elements() ? ElementsMoved(op, attrs, operands, evaluator) : std::nullopt;
}

}  // namespace ir
}  // namespace vmexe
