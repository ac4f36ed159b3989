// Values and operator calls.

#include "compiler/ir/builder.h"

#include "absl/strings/str_join.h"
#include "compiler/ir/inference.h"

namespace vmexe {
namespace ir {
namespace {

absl::Status WithOperands(const absl::Status& error, const Operator& op, const Values& operands) {
  const auto describe = [](std::string* out, const Value* operand) {
    out->append(operand != nullptr ? ToString(operand->type) : "_");
  };
  return {error.code(), absl::StrCat(error.message(), ", in ", op.name, "(",
                                     absl::StrJoin(operands, ", ", describe), ")")};
}

}  // namespace

void Builder::Fail(const absl::Status& error) {
  status_.Update(origin_.empty() ? error : WithContext(error, origin_));
}

Value* Builder::Constant(HostTensor tensor) {
  Value* value = NewValue({tensor.dtype, Dims(tensor.shape.begin(), tensor.shape.end())});
  if (const std::optional<int64_t> count = TrackedCount(value->type)) {
    value->type.elements.emplace();
    for (int64_t i = 0; i < *count; ++i) value->type.elements->push_back(tensor.IntegerAt(i));
  }
  value->constant = std::move(tensor);
  return value;
}

Values Builder::InvokeErased(const Operator& op, AttrsPtr attrs, Values operands, int num_results) {
  while (!operands.empty() && operands.back() == nullptr) operands.pop_back();
  std::vector<std::optional<DType>> operand_types(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] != nullptr) operand_types[i] = operands[i]->type.dtype;
  }
  const absl::StatusOr<std::vector<DType>> dtypes =
      op.ResultTypes(attrs.get(), operand_types, num_results);
  if (!dtypes.ok()) Fail(WithOperands(dtypes.status(), op, operands));
  if (!status_.ok()) return Values(std::max(num_results, 1), Placeholder());

  const auto shapes = InferShapes(op, attrs.get(), operands, num_results);
  if (!shapes.ok() && (region_ == entry_ || KindOf(shapes.status()) == ErrorKind::kUnsupported)) {
    Fail(WithOperands(shapes.status(), op, operands));
  }
  Node& node = Append(NodeKind::kInvoke, std::move(operands));
  node.op = &op;
  node.attrs = std::move(attrs);
  for (int i = 0; i < num_results; ++i) {
    Type type = {(*dtypes)[i], shapes.ok() ? (*shapes)[i] : std::nullopt};
    if (num_results == 1) {
      type.elements = InferElements(op, node.attrs.get(), node.inputs, type, evaluator_);
    }
    node.outputs.push_back(DefineValue(std::move(type), region_, &node));
  }
  return node.outputs;
}

Value* Builder::NewValue(Type type) {
  Value& value = module_.values.emplace_back();
  value.id = static_cast<int>(module_.values.size()) - 1;
  value.type = std::move(type);
  return &value;
}

Value* Builder::DefineValue(Type type, Region* region, Node* producer) {
  Value* value = NewValue(std::move(type));
  value->region = region;
  value->producer = producer;
  const auto name_unknowns = [&](Dims& dims, NodeKind reader) {
    for (int64_t i = 0; i < std::ssize(dims); ++i) {
      if (IsExact(dims[i])) continue;
      dims[i] = reader == NodeKind::kSize ? module_.symbols->NewSize()
                                          : module_.symbols->NewElement(value->type.dtype);
      sources_[ExprOf(dims[i])] = {value, reader, i};
    }
  };
  if (value->type.shape) name_unknowns(*value->type.shape, NodeKind::kSize);
  if (const std::optional<int64_t> count = TrackedCount(value->type)) {
    if (!value->type.elements) value->type.elements.emplace(*count, Dim::Unknown());
    name_unknowns(*value->type.elements, NodeKind::kElement);
  } else {
    value->type.elements.reset();
  }
  return value;
}

// Labels are only names: two sizes with one label are still two symbols.
Value* Builder::DefineValue(const Port& port, Region* region, Node* producer) {
  Type type = {port.dtype};
  if (port.shape) {
    type.shape.emplace();
    for (const Port::Size& size : *port.shape) {
      type.shape->push_back(size.value == Port::kDynamic ? module_.symbols->NewSize(size.label)
                                                         : Dim(size.value));
    }
  }
  Value* value = DefineValue(std::move(type), region, producer);
  for (int axis = 0; port.shape && axis < value->type.rank(); ++axis) {
    if (const Expr* symbol = ExprOf((*value->type.shape)[axis])) {
      sources_[symbol] = {value, NodeKind::kSize, axis};
    }
  }
  return value;
}

Node& Builder::Append(NodeKind kind, Values inputs, int64_t immediate) {
  return Insert(*region_, region_->nodes.end(), kind, std::move(inputs), immediate);
}

Node& Builder::Insert(Region& region, std::list<Node>::iterator before, NodeKind kind,
                      Values inputs, int64_t immediate) {
  const auto node = region.nodes.emplace(before);
  node->position = node;
  node->kind = kind;
  node->inputs = std::move(inputs);
  node->immediate = immediate;
  node->origin = origin_;
  return *node;
}

}  // namespace ir
}  // namespace vmexe
