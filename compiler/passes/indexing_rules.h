// Peephole rules that let a gather or a scatter move whole blocks, not single elements.
#ifndef VMEXE_COMPILER_PASSES_INDEXING_RULES_H_
#define VMEXE_COMPILER_PASSES_INDEXING_RULES_H_

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// Something cheaper than the node's result, or null.
Value* IndexByBlocks(Builder& b, const Node& node);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_INDEXING_RULES_H_
