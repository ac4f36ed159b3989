#include <algorithm>
#include <vector>

#include "compiler/passes/passes.h"

namespace vmexe {
namespace ir {
namespace {

void MarkLive(const Values& values, std::vector<bool>& live) {
  for (const Value* value : values) {
    if (value != nullptr) live[value->id] = true;
  }
}

void DropDeadResults(Node& conditional, const std::vector<bool>& live) {
  for (int64_t i = std::ssize(conditional.outputs) - 1; i >= 0; --i) {
    if (live[conditional.outputs[i]->id]) continue;
    conditional.outputs.erase(conditional.outputs.begin() + i);
    for (const auto& arm : conditional.regions) arm->results.erase(arm->results.begin() + i);
  }
}

// Backward, so that every reader of a value is seen before its producer.
void Sweep(Region& region, std::vector<bool>& live) {
  MarkLive(region.results, live);
  for (auto node = region.nodes.end(); node != region.nodes.begin();) {
    --node;
    if (std::ranges::none_of(node->outputs,
                             [&](const Value* output) { return live[output->id]; })) {
      node = region.nodes.erase(node);
      continue;
    }
    if (node->kind == NodeKind::kIf) DropDeadResults(*node, live);
    for (const auto& nested : node->regions) Sweep(*nested, live);
    MarkLive(node->inputs, live);
  }
}

}  // namespace

void RemoveDeadCode(Module& module) {
  std::vector<bool> live(module.values.size());
  for (const Function& function : module.functions) Sweep(*function.body, live);
  for (Value& value : module.values) {
    if (!live[value.id]) value.constant.reset();
  }
}

}  // namespace ir
}  // namespace vmexe
