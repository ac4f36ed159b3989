// Constants, aliases, and the control flow that calls functions.

#include "compiler/frontends/tensorflow/node_context.h"

namespace vmexe {
namespace tensorflow {
namespace {

Values Constant(const NodeContext& n) {
  return {ImportTensor(AttributeOf(n.node, "value").tensor(), n.builder())};
}
Values Identity(const NodeContext& n) { return {n.Input(0)}; }
Values IdentityN(const NodeContext& n) { return n.Inputs(); }
// Only the branch that is taken reads one of the two.
Values Switch(const NodeContext& n) { return {n.Input(0), n.Input(0)}; }

Values Placeholder(const NodeContext& n) {
  n.builder().Fail(InvalidFile("it is given no value"));
  return {};
}

Values EnsureShapeOperator(const NodeContext& n) {
  const std::optional<std::vector<int64_t>> sizes = SizesOf(AttributeOf(n.node, "shape"));
  return {sizes ? EnsureShape(n.builder(), n.Input(0), *sizes) : n.Input(0)};
}

Values InputsFrom(const NodeContext& n, int first) {
  Values inputs;
  for (int i = first; i < n.num_inputs(); ++i) inputs.push_back(n.Input(i));
  return inputs;
}

Values Call(const NodeContext& n) { return n.surroundings.Call(n.Text("f"), InputsFrom(n, 0)); }

// A scalar is true unless it is 0, and any other tensor unless it is empty.
Term Truth(Term x) {
  if (x->type.HasRank(0)) return x;
  const Term nonzero = x.As(DType::kBool).As(DType::kInt64).Flat().Sum(0);
  return x.Sizes().Size(0).Equals(0).Where(nonzero, x.Sizes().Product()) > 0;
}

Values If(const NodeContext& n) {
  const auto arm = [&](const char* name) {
    return [&n, name] { return n.surroundings.Call(n.Text(name), InputsFrom(n, 1)); };
  };
  return n.surroundings.lists().If(Truth(n.Input(0)), arm("then_branch"), arm("else_branch"));
}

// The last branch also takes every index that is out of range.
Values CaseFrom(const NodeContext& n, int first) {
  const auto& branches = AttributeOf(n.node, "branches").list().functions();
  if (!n.Expect(first < branches.size(), "it has no branch") || !n.builder().status().ok())
    return {};
  if (branches.size() > ir::kMaxRegionDepth) n.Refuse("so many branches");
  const auto call = [&] { return n.surroundings.Call(branches[first].name(), InputsFrom(n, 1)); };
  if (first + 1 == branches.size()) return call();
  return n.surroundings.lists().If(n.Input(0).Equals(first), call,
                                   [&] { return CaseFrom(n, first + 1); });
}

Values Case(const NodeContext& n) { return CaseFrom(n, 0); }

Values WhileLoop(const NodeContext& n) {
  const auto condition = [&](const Values& state) -> Value* {
    const Values results = n.surroundings.Call(n.Text("cond"), state);
    return n.Expect(results.size() == 1, "the condition must have one result")
               ? Truth(n.With(results[0]))
               : n.Input(0);
  };
  return n.surroundings.lists().While(
      n.Inputs(), n.surroundings.PassedThrough(n.Text("body"), n.Inputs().size()), condition,
      [&](const Values& state) { return n.surroundings.Call(n.Text("body"), state); });
}

constexpr OperatorEntry kOperators[] = {
    {"Case", Case},
    {"CheckNumerics", Identity},
    {"Const", Constant},
    {"EnsureShape", EnsureShapeOperator},
    {"Enter", Identity},
    {"Exit", Identity},
    {"Identity", Identity},
    {"IdentityN", IdentityN},
    {"If", If},
    {"LoopCond", Identity},
    {"Merge", Identity},
    {"NextIteration", Identity},
    {"PartitionedCall", Call},
    {"Placeholder", Placeholder},
    {"PlaceholderWithDefault", Identity},
    {"PreventGradient", Identity},
    {"Snapshot", Identity},
    {"StatefulPartitionedCall", Call},
    {"StatelessCase", Case},
    {"StatelessIf", If},
    {"StatelessWhile", WhileLoop},
    {"StopGradient", Identity},
    {"Switch", Switch},
    {"While", WhileLoop},
};

}  // namespace

OperatorEntries ControlOperators() { return kOperators; }

}  // namespace tensorflow
}  // namespace vmexe
