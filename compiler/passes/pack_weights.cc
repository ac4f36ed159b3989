#include "absl/container/flat_hash_map.h"
#include "compiler/ir/builder.h"
#include "compiler/passes/passes.h"
#include "kernels/packing.h"

namespace vmexe {
namespace ir {
namespace {

// Panels treat axis 0 as the only batch axis, and matmul every axis but two.
bool PanelsFit(const Node& node, int rank) {
  return node.op == &ops::kMatMul ? rank == 2 || rank == 3 : rank >= 3;
}

}  // namespace

void PackWeights(Module& module) {
  Builder builder(module);
  absl::flat_hash_map<const Value*, Value*> packed;
  const auto pack_operands = [&](Node& node) {
    for (int i = 0; node.op != nullptr && i < std::ssize(node.inputs); ++i) {
      Value*& input = node.inputs[i];
      if (input == nullptr || !input->constant || node.op->OperandLetter(i) != 'W' ||
          !PanelsFit(node, input->type.rank())) {
        continue;
      }
      Value*& replacement = packed[input];
      if (replacement == nullptr) replacement = builder.Constant(PackPanels(*input->constant));
      input = replacement;
    }
  };
  for (const Function& function : module.functions) ForEachNode(*function.body, pack_operands);
  RemoveDeadCode(module);
}

}  // namespace ir
}  // namespace vmexe
