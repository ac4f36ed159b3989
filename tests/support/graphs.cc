#include "tests/support/graphs.h"

#include "compiler/codegen.h"
#include "compiler/ir/printer.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/simplifying_builder.h"

namespace vmexe {

Port Input(const Ints& sizes, DType dtype) {
  Port port = {"x", dtype, std::vector<Port::Size>()};
  for (int64_t size : sizes) port.shape->push_back({size, ""});
  return port;
}

absl::StatusOr<ir::Module> Build(const Graph& graph, bool optimize) {
  ir::Module module;
  module.functions.push_back({"main", {graph.inputs.begin(), graph.inputs.end()}});
  ir::Builder plain(module);
  ir::SimplifyingBuilder simplifying(module);
  ir::Builder& builder = optimize ? simplifying : plain;
  builder.Define(0, [&](const ir::Values& parameters) { return graph.body(builder, parameters); });
  VMEXE_RETURN_IF_ERROR(builder.status());
  module.functions[0].results.resize(module.functions[0].body->results.size());
  if (optimize) VMEXE_RETURN_IF_ERROR(ir::Optimize(module));
  return module;
}

std::vector<std::string> OperatorsOf(const Graph& graph) {
  const ir::Module module = Must(Build(graph, true));
  std::vector<std::string> names;
  ir::ForEachNode(*module.functions[0].body, [&](const ir::Node& node) {
    if (node.op != nullptr) names.emplace_back(node.op->name);
  });
  return names;
}

std::vector<HostTensor> RunBothWays(const Graph& graph, const std::vector<HostTensor>& inputs) {
  const ir::Module plain = Must(Build(graph, false));
  const ir::Module optimized = Must(Build(graph, true));
  std::vector<HostTensor> expected = Must(RunProgram(GenerateCode(plain), inputs));
  const std::vector<HostTensor> actual = Must(RunProgram(GenerateCode(optimized), inputs));
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(Near(actual[i], expected[i], IsFloat(expected[i].dtype) ? 1e-5 : 0))
        << "result " << i << " of\n"
        << ir::ToString(plain) << ir::ToString(optimized);
  }
  return expected;
}

Dim Substitute(Dim dim, const Bindings& symbols) {
  if (dim.known() || !IsExact(dim)) return dim;
  const Expr& expr = *ExprOf(dim);
  if (expr.kind == Expr::Kind::kSymbol) return symbols.at(&expr);
  if (expr.kind == Expr::Kind::kOperation) {
    return Dim::Apply(expr.op, Substitute(expr.left, symbols), Substitute(expr.right, symbols));
  }
  Dim sum = expr.constant;
  for (const Expr::Term& term : expr.terms) {
    sum = sum + Substitute(Dim::Of(term.atom), symbols) * term.coefficient;
  }
  return sum;
}

}  // namespace vmexe
