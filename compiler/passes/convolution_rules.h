// The peephole rules for convolutions.
#ifndef VMEXE_COMPILER_PASSES_CONVOLUTION_RULES_H_
#define VMEXE_COMPILER_PASSES_CONVOLUTION_RULES_H_

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// Null if no rule applies.
Value* SimplifyConvolution(Builder& b, const Node& node);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_CONVOLUTION_RULES_H_
