// Sizes as instructions on integer registers.

#include <algorithm>

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

namespace {

Type IntegerType(Dim dim) {
  Type type = {DType::kInt64};
  type.shape.emplace();
  type.elements.emplace(1, dim);
  return type;
}

}  // namespace

Value* Builder::Integer(Dim dim) {
  if (dim.known()) {
    Value* literal = NewValue(IntegerType(dim));
    literal->is_integer = true;
    return literal;
  }
  const Expr& expr = *ExprOf(dim);
  if (const auto found = integers_.find(&expr);
      found != integers_.end() && InScope(found->second)) {
    return found->second;
  }
  Value* value = nullptr;
  switch (expr.kind) {
    case Expr::Kind::kSymbol: value = ReadSymbol(expr); break;
    case Expr::Kind::kSum: value = ComputeSum(expr); break;
    case Expr::Kind::kOperation:
      value = AppendInteger(NodeKind::kCompute, {Integer(expr.left), Integer(expr.right)},
                            static_cast<int>(expr.op), dim);
      break;
  }
  integers_[&expr] = value;
  return value;
}

// Reads it right where its tensor is made, so that the tensor lives no longer.
Value* Builder::ReadSymbol(const Expr& symbol) {
  const Source source = sources_.at(&symbol);
  if (source.value->is_integer) return source.value;
  Region& region = *source.value->region;
  const Node* producer = source.value->producer;
  Node& node =
      Insert(region, producer != nullptr ? std::next(producer->position) : region.nodes.begin(),
             source.reader, {source.value}, source.index);
  return node.outputs.emplace_back(DefineInteger(Dim::Of(&symbol), &region, &node));
}

Value* Builder::ComputeSum(const Expr& sum) {
  const auto append = [&](DimOp op, Value* a, Value* b) {
    return AppendInteger(NodeKind::kCompute, {a, b}, static_cast<int>(op),
                         Dim::Apply(op, DimOf(a), DimOf(b)));
  };
  Value* total =
      sum.constant != 0 || sum.terms[0].coefficient == -1 ? Integer(sum.constant) : nullptr;
  for (const auto& [coefficient, atom] : sum.terms) {
    Value* term = Integer(Dim::Of(atom));
    if (coefficient != 1 && coefficient != -1) {
      term = append(DimOp::kMultiply, term, Integer(coefficient));
    }
    total = total == nullptr
                ? term
                : append(coefficient == -1 ? DimOp::kSubtract : DimOp::kAdd, total, term);
  }
  return total;
}

Value* Builder::SizeOf(Value* tensor, int64_t axis) {
  if (tensor->type.shape && axis < tensor->type.rank()) return Integer((*tensor->type.shape)[axis]);
  return AppendInteger(NodeKind::kSize, {tensor}, axis, module_.symbols->NewSize());
}

Value* Builder::ElementOf(Value* tensor, int64_t index) {
  const std::optional<Dims>& elements = tensor->type.elements;
  const Dim element =
      elements && index < std::ssize(*elements) ? (*elements)[index] : Dim::Unknown();
  const bool is_packed = tensor->constant ||
                         (tensor->producer != nullptr && tensor->producer->kind == NodeKind::kPack);
  if (IsExact(element) && (is_packed || IsOwnSymbol(element, tensor))) return Integer(element);
  return AppendInteger(NodeKind::kElement, {tensor}, index, element);
}

Value* Builder::Compute(DimOp op, Value* a, Value* b) {
  const Dim result = Dim::Apply(op, DimOf(a), DimOf(b));
  return IsExact(result) ? Integer(result)
                         : AppendInteger(NodeKind::kCompute, {a, b}, static_cast<int>(op), result);
}

Value* Builder::Pack(DType dtype, int rank, const Values& integers) {
  const Shape shape = rank == 0 ? Shape() : Shape{std::ssize(integers)};
  const IntegerRange range = RangeOf(dtype);
  Dims elements;
  std::vector<int64_t> literals;
  for (const Value* integer : integers) {
    const Dim element = elements.emplace_back(DimOf(integer));
    if (element.known() && element.value() >= range.min && element.value() <= range.max) {
      literals.push_back(element.value());
    }
  }
  if (literals.size() == integers.size()) {
    return Constant(HostTensor::Of<int64_t>(dtype, shape, literals));
  }
  Node& node = Append(NodeKind::kPack, integers);
  return node.outputs.emplace_back(
      DefineValue(Type{dtype, Dims(shape.begin(), shape.end()), elements}, region_, &node));
}

Value* Builder::PackDims(DType dtype, int rank, const Dims& dims) {
  Values integers;
  for (Dim dim : dims) integers.push_back(Integer(dim));
  return Pack(dtype, rank, integers);
}

bool Builder::InScope(Dim dim) const {
  if (dim.known()) return true;
  const Expr& expr = *ExprOf(dim);
  if (expr.kind == Expr::Kind::kSymbol) return InScope(sources_.at(&expr).value);
  if (expr.kind == Expr::Kind::kOperation) return InScope(expr.left) && InScope(expr.right);
  return std::ranges::all_of(expr.terms,
                             [&](const Expr::Term& term) { return InScope(Dim::Of(term.atom)); });
}

bool Builder::IsOwnSymbol(Dim dim, const Value* value) const {
  const auto found = sources_.find(ExprOf(dim));
  return found != sources_.end() && found->second.value == value;
}

Value* Builder::AppendInteger(NodeKind kind, Values inputs, int64_t immediate, Dim dim) {
  Node& node = Append(kind, std::move(inputs), immediate);
  return node.outputs.emplace_back(DefineInteger(dim, region_, &node));
}

// A symbol that has no source yet gets this value as its source.
Value* Builder::DefineInteger(Dim dim, Region* region, Node* producer) {
  Value* value = DefineValue(IntegerType(dim), region, producer);
  value->is_integer = true;
  const Expr* expr = ExprOf(DimOf(value));
  if (expr != nullptr && expr->kind == Expr::Kind::kSymbol) {
    sources_.try_emplace(expr, Source{value, NodeKind::kElement, 0});
  }
  return value;
}

}  // namespace ir
}  // namespace vmexe
