// Modules built directly, so that the compiler is tested without a frontend.
#ifndef VMEXE_TESTS_SUPPORT_GRAPHS_H_
#define VMEXE_TESTS_SUPPORT_GRAPHS_H_

#include <functional>
#include <string>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/ir/emit.h"
#include "tests/support/testing.h"

namespace vmexe {

inline constexpr int64_t kAny = Port::kDynamic;
Port Input(const Ints& sizes, DType dtype = DType::kFloat32);

struct Graph {
  std::vector<Port> inputs;
  std::function<ir::Values(ir::Builder&, const ir::Values&)> body;
};

absl::StatusOr<ir::Module> Build(const Graph& graph, bool optimize);

// The names of the operators that the optimized graph invokes, in order.
std::vector<std::string> OperatorsOf(const Graph& graph);

// Runs the graph with and without the passes, and returns what both agree on.
std::vector<HostTensor> RunBothWays(const Graph& graph, const std::vector<HostTensor>& inputs);

using Bindings = HashMap<const Expr*, int64_t>;
Dim Substitute(Dim dim, const Bindings& symbols);

}  // namespace vmexe

#endif  // VMEXE_TESTS_SUPPORT_GRAPHS_H_
