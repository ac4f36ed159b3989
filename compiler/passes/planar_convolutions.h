// Convolutions whose result is wanted channels-first.
#ifndef VMEXE_COMPILER_PASSES_PLANAR_CONVOLUTIONS_H_
#define VMEXE_COMPILER_PASSES_PLANAR_CONVOLUTIONS_H_

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// Whether the node makes a convolution's result channels-first, and that has far more numbers than
// the windows hold. It is then cheaper to transpose those.
bool TransposesWideResult(const Node& node);

// The result of such a node, as the product of the weights and the windows. The operands are the
// convolution's.
Value* ConvolveIntoPlanes(Builder& b, const Node& node, const Values& operands);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_PLANAR_CONVOLUTIONS_H_
