// Turns transposed convolutions into plain ones, where that is faster.
#ifndef VMEXE_COMPILER_PASSES_TRANSPOSED_CONVOLUTIONS_H_
#define VMEXE_COMPILER_PASSES_TRANSPOSED_CONVOLUTIONS_H_

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// Without a stride, only the kernel is mirrored. Null if the rule does not apply.
Value* UntransposeUnstrided(Builder& b, const Node& node);

// With one, each phase of the stride gets output channels of its own, which are then shuffled into
// pixels. That fills vectors that few channels would leave empty. It comes after fusion, so that
// the epilogue goes ahead of the shuffle. `operands` stand for the node's inputs in `b`.
Value* UntransposeStrided(Builder& b, const Node& node, const Values& operands);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_TRANSPOSED_CONVOLUTIONS_H_
