#include "compiler/passes/indexing_rules.h"

#include <algorithm>
#include <vector>

#include "compiler/ir/emit.h"

namespace vmexe {
namespace ir {
namespace {

// Indices along axis 0 that were expanded over all other axes pick whole rows.
Value* RowsOfExpandedIndices(Builder& b, const Node& node) {
  const ScatterElementsAttrs* scatter = node.As(ops::kScatterElements);
  const AxisAttrs* gather = node.As(ops::kGatherElements);
  if ((scatter == nullptr || scatter->axis != 0) && (gather == nullptr || gather->axis != 0))
    return nullptr;
  Value* data = node.inputs[0];
  const Value* indices = node.inputs[1];
  if (ProducedBy(indices, ops::kExpand) == nullptr || !indices->type.shape) return nullptr;
  Value* rows = indices->producer->inputs[0];
  const int rank = indices->type.rank();
  if (!rows->type.HasRank(rank) || !data->type.HasRank(rank) ||
      !Equal((*rows->type.shape)[0], (*indices->type.shape)[0]).Is(1))
    return nullptr;
  for (int axis = 1; axis < rank; ++axis) {
    if (!(*rows->type.shape)[axis].Is(1) ||
        !Equal((*data->type.shape)[axis], (*indices->type.shape)[axis]).Is(1))
      return nullptr;
  }
  if (gather != nullptr)
    return b.Invoke(ops::kGather, {data, Reshape(b, rows, List(b, {-1}))}, {0});
  if (!node.inputs[2]->type.SameShape(indices->type)) return nullptr;
  return b.Invoke(ops::kScatterNd, {data, Reshape(b, rows, List(b, {-1, 1})), node.inputs[2]},
                  {scatter->update});
}

// Constant indices that count through the last axis they address need not address it.
Value* DropCountedAxis(Builder& b, const Node& node) {
  const GatherNdAttrs* gather = node.As(ops::kGatherNd);
  if (node.op != &ops::kScatterNd && (gather == nullptr || gather->batch_rank != 0)) return nullptr;
  const std::optional<HostTensor>& indices = node.inputs[1]->constant;
  const Type& data = node.inputs[0]->type;
  if (!indices || indices->rank() < 2 || indices->count() == 0 || !data.shape ||
      !node.outputs[0]->type.shape)
    return nullptr;
  const int64_t width = indices->shape.back();
  const int64_t length = indices->shape[indices->rank() - 2];
  if (width < 2 || width > data.rank() || !(*data.shape)[width - 1].Is(length)) return nullptr;
  std::vector<int64_t> kept;
  for (int64_t row = 0; row < indices->count() / width; ++row) {
    if (indices->IntegerAt((row + 1) * width - 1) != row % length) return nullptr;
    for (int64_t axis = 0; axis + 1 < width; ++axis) {
      const int64_t index = indices->IntegerAt(row * width + axis);
      if (row % length == 0) kept.push_back(index);
      if (index != kept[row / length * (width - 1) + axis]) return nullptr;
    }
  }
  Shape shape;
  for (int axis = 0; axis < indices->rank() - 2; ++axis) shape.push_back(indices->shape[axis]);
  shape.push_back(width - 1);
  Values operands = node.inputs;
  operands[1] = b.Constant(HostTensor::Of<int64_t>(DType::kInt64, shape, kept));
  return b.InvokeErased(*node.op, node.attrs, operands, 1)[0];
}

}  // namespace

Value* IndexByBlocks(Builder& b, const Node& node) {
  Value* rows = RowsOfExpandedIndices(b, node);
  return rows != nullptr ? rows : DropCountedAxis(b, node);
}

}  // namespace ir
}  // namespace vmexe
