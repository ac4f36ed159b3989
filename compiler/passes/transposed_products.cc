#include <utility>
#include <vector>

#include "compiler/ir/emit.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/planar_convolutions.h"
#include "compiler/passes/rewriter.h"

namespace vmexe {
namespace ir {
namespace {

class TransposeAbsorber final : public Rewriter {
 public:
  explicit TransposeAbsorber(const Module& module) : Rewriter(module), uses_(CountUses(module)) {}

 private:
  void Rewrite(const Node& node) override {
    if (!TransposesWideResult(node)) return AbsorbIntoRightOperand(node);
    const Value* result = node.inputs[0];
    if (uses_[result->id] != 1 || result->region != node.outputs[0]->region) return Copy(node);
    builder().set_origin(result->producer->origin);
    Bind(node.outputs, {ConvolveIntoPlanes(builder(), node, MapAll(result->producer->inputs))});
  }

  void AbsorbIntoRightOperand(const Node& node) {
    const MatMulAttrs* product = node.As(ops::kMatMul);
    const Value* right = product != nullptr ? node.inputs[1] : nullptr;
    const TransposeAttrs* transpose =
        right != nullptr ? ProducedBy(right, ops::kTranspose) : nullptr;
    if (transpose == nullptr || right->IsKnown() || right->region != node.outputs[0]->region ||
        right->type.dtype != DType::kFloat32 || !right->type.shape || right->type.rank() < 2)
      return Copy(node);
    const int rank = right->type.rank();
    if (transpose->Source(rank - 2, rank) != rank - 1) return Copy(node);

    // What is left of the transpose moves whole rows, if anything.
    std::vector<int64_t> rest(rank);
    for (int axis = 0; axis < rank; ++axis) rest[axis] = transpose->Source(axis, rank);
    std::swap(rest[rank - 2], rest[rank - 1]);
    Values operands = MapAll(node.inputs);
    operands[1] = Transpose(builder(), Map(right->producer->inputs[0]), rest);
    Bind(node.outputs, {builder().Invoke(ops::kMatMul, operands, {{product->epilogue}, true})});
  }

  std::vector<int> uses_;
};

}  // namespace

absl::StatusOr<Module> AbsorbTransposes(const Module& module) {
  return TransposeAbsorber(module).Run();
}

}  // namespace ir
}  // namespace vmexe
