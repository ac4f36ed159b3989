#include <algorithm>

#include "compiler/ir/inference.h"

namespace vmexe {
namespace ir {
namespace {

using Shapes = std::vector<std::optional<Dims>>;

// Operands of unknown rank are taken to have `assumed_rank`.
absl::StatusOr<Shapes> RunShapeFunction(const Operator& op, const void* attrs,
                                        const Values& operands, int num_results, int assumed_rank) {
  std::vector<SymbolicTensor> tensors(operands.size());
  std::vector<const SymbolicTensor*> inputs(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] == nullptr) continue;
    const Type& type = operands[i]->type;
    tensors[i] = {type.dtype, type.shape.value_or(Dims(assumed_rank, Dim::Unknown())),
                  type.elements ? &*type.elements : nullptr,
                  operands[i]->constant ? &*operands[i]->constant : nullptr};
    inputs[i] = &tensors[i];
  }
  std::vector<Dims> outputs(num_results);
  Mapping mapping;
  ShapeContext context(inputs, absl::MakeSpan(outputs), mapping);
  const absl::Status status = op.shape(attrs, context);
  if (ShapeContext::IsUndecided(status)) return Shapes(num_results);
  VMEXE_RETURN_IF_ERROR(status);
  return Shapes(outputs.begin(), outputs.end());
}

}  // namespace

std::optional<Dims> Join(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Dims common = *a;
  for (size_t i = 0; i < common.size(); ++i) {
    if (!common[i].SameAs((*b)[i])) common[i] = Dim::Unknown();
  }
  return common;
}

absl::StatusOr<Shapes> InferShapes(const Operator& op, const void* attrs, const Values& operands,
                                   int num_results) {
  const auto unranked = std::ranges::count_if(
      operands, [](const Value* operand) { return operand != nullptr && !operand->type.shape; });
  if (unranked == 0) return RunShapeFunction(op, attrs, operands, num_results, 0);
  if (unranked > 1) return Shapes(num_results);
  // Every rank is tried, and what the successes agree on holds. That is how a
  // transpose or a reshape regains a rank, with no code in its rule.
  std::optional<Shapes> agreed;
  for (int rank = 0; rank <= kMaxRank; ++rank) {
    const absl::StatusOr<Shapes> shapes = RunShapeFunction(op, attrs, operands, num_results, rank);
    if (!shapes.ok()) continue;
    if (!agreed) agreed = *shapes;
    for (int i = 0; i < num_results; ++i) (*agreed)[i] = Join((*agreed)[i], (*shapes)[i]);
  }
  return agreed.value_or(Shapes(num_results));
}

}  // namespace ir
}  // namespace vmexe
