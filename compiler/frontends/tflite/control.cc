// Subgraphs and resource variables.

#include "compiler/frontends/sequence.h"
#include "compiler/frontends/tflite/lowerings.h"

namespace vmexe {
namespace tflite {
namespace {

Values Import(const NodeContext& n, const char* option, const Values& inputs) {
  return n.surroundings().ImportGraph(n.Integer(option), inputs, /*conditional=*/true);
}

}  // namespace

Values If(NodeContext& n) {
  Values inputs = n.Inputs();
  inputs.erase(inputs.begin());
  return n.builder().If(
      ToInteger(n.builder(), n.Input(0)), [&] { return Import(n, "first", inputs); },
      [&] { return Import(n, "second", inputs); });
}

Values WhileLoop(NodeContext& n) {
  const Values initial = n.Inputs();
  const Graph* body = n.surroundings().GraphAt(n.Integer("second"));
  if (body == nullptr ||
      !n.Expect(body->inputs.size() == initial.size() && body->outputs.size() == initial.size(),
                "the body does not fit the loop"))
    return {};
  std::vector<bool> fixed(initial.size());
  for (size_t i = 0; i < initial.size(); ++i) fixed[i] = body->inputs[i] == body->outputs[i];
  const auto condition = [&](const Values& state) {
    const Values results = Import(n, "first", state);
    return n.Expect(results.size() == 1, "the condition must have one result")
               ? results[0]
               : n.builder().Placeholder();
  };
  return While(n.builder(), initial, fixed, condition,
               [&](const Values& state) { return Import(n, "second", state); });
}

// Every run starts afresh, so once is once in each.
Values CallOnce(NodeContext& n) {
  return n.surroundings().ImportGraph(n.Integer("first"), {}, /*conditional=*/false);
}

Values VariableHandle(NodeContext& n) {
  return {n.surroundings().HandleOf(ResourceName(n.node().options))};
}

Values ReadVariable(NodeContext& n) { return {n.surroundings().ReadResource(n.Input(0))}; }

Values AssignVariable(NodeContext& n) {
  n.surroundings().AssignResource(n.Input(0), n.Input(1));
  return {};
}

}  // namespace tflite
}  // namespace vmexe
