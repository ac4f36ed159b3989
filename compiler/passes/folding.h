// What decides whether a node on constants is computed by the compiler.

#ifndef VMEXE_COMPILER_PASSES_FOLDING_H_
#define VMEXE_COMPILER_PASSES_FOLDING_H_

#include <vector>

#include "compiler/ir/graph.h"
#include "vm/invoker.h"

namespace vmexe {
namespace ir {

// What folding may make out of next to nothing. The rest is left to run time.
inline constexpr int64_t kMaxFoldedBytes = 64 << 20;

// Whether all operands are known at compile time, and the results are not much larger.
bool IsWorthFolding(const Node& node);

// The operands must be constants. Empty if the call fails, as it then will if it runs.
std::vector<HostTensor> Evaluate(const Node& node, Evaluator& evaluator);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_FOLDING_H_
