// If and Loop.

#include "compiler/frontends/onnx/node_context.h"

namespace vmexe {
namespace onnx {
namespace {

Values If(NodeContext& n) {
  const Graph& then_branch = n.Subgraph("then_branch");
  const Graph& else_branch = n.Subgraph("else_branch");
  return n.builder().If(
      ToInteger(n.builder(), n.Input(0)),
      [&] { return n.surroundings().ImportSubgraph(then_branch, {}); },
      [&] { return n.surroundings().ImportSubgraph(else_branch, {}); });
}

// The body's condition counts even if the node is given none, as in ONNX Runtime.
Values Loop(NodeContext& n) {
  ir::Builder& b = n.builder();
  const Graph& body = n.Subgraph("body");
  const auto integer_or = [&](int index, int64_t absent) {
    return n.OptionalInput(index) != nullptr ? ToInteger(b, n.Input(index)) : b.Integer(absent);
  };
  Values initial;
  for (int i = 2; i < body.inputs_size(); ++i) initial.push_back(n.Input(i));
  Value* trips = integer_or(0, INT64_MAX);
  return b.Loop(trips, integer_or(1, 1), initial, [&](const Values& parameters) {
    Values inputs = {b.Pack(DType::kInt64, 0, {parameters[0]}), Scalar(b, DType::kBool, 1)};
    inputs.insert(inputs.end(), parameters.begin() + 1, parameters.end());
    Values results = n.surroundings().ImportSubgraph(body, inputs);
    if (!results.empty()) results[0] = ToInteger(b, results[0]);
    return results;
  });
}

constexpr OperatorEntry kOperators[] = {{"If", If}, {"Loop", Loop}};

}  // namespace

absl::Span<const OperatorEntry> ControlOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
