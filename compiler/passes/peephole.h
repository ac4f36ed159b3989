// Rules that replace a node by looking at it and at what produced its operands.
#ifndef VMEXE_COMPILER_PASSES_PEEPHOLE_H_
#define VMEXE_COMPILER_PASSES_PEEPHOLE_H_

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// A cheaper value equal to the only output of `node`, or null.
Value* ApplyPeepholeRules(Builder& b, const Node& node);

// Whether the node gives its first operand under another shape.
bool IsReshape(const Node& node);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_PEEPHOLE_H_
