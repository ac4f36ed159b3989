#include "base/hash_tables.h"
#include "compiler/ir/builder.h"
#include "compiler/passes/passes.h"
#include "kernels/packing.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace ir {
namespace {

// Panels treat axis 0 as the only batch axis, and matmul every axis but two. Only the
// tuned convolutions take them.
bool TakesPanels(const Node& node, int operand) {
  const Value* weights = node.inputs[operand];
  if (weights == nullptr || !weights->constant || !node.op->TakesPacked(operand) ||
      !CanBePacked(weights->type.dtype) || node.op == &ops::kQuantizedDepthwiseConv ||
      (weights->type.dtype == DType::kInt8 && node.op->OperandLetter(operand) != 'Q'))
    return false;
  if (node.op == &ops::kMatMul && node.As(ops::kMatMul)->transposes_b) return false;
  const int rank = weights->type.rank();
  if (node.op == &ops::kConvBlock) return rank == 5;  // The others are depthwise.
  return node.op == &ops::kMatMul || node.op == &ops::kQuantizedMatMul
             ? rank == 2 || rank == 3
             : rank >= 3 && rank <= 3 + WindowGeometry::kMaxAxes;
}

}  // namespace

void PackWeights(Module& module, const Progress& progress) {
  std::vector<Value**> operands;
  for (const Function& function : module.functions) {
    ForEachNode(*function.body, [&](Node& node) {
      for (int i = 0; node.op != nullptr && i < std::ssize(node.inputs); ++i) {
        if (TakesPanels(node, i)) operands.push_back(&node.inputs[i]);
      }
    });
  }
  Builder builder(module);
  std::vector<int> uses = CountUses(module);
  HashMap<const Value*, Value*> packed;
  for (size_t i = 0; i < operands.size(); ++i) {
    progress("packing weights", static_cast<double>(i) / static_cast<double>(operands.size()));
    Value* plain = *operands[i];
    Value*& replacement = packed[plain];
    if (replacement == nullptr) replacement = builder.Constant(PackPanels(*plain->constant));
    *operands[i] = replacement;
    if (--uses[plain->id] == 0) plain->constant.reset();
  }
}

}  // namespace ir
}  // namespace vmexe
