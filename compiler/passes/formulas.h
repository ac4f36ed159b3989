// Rules that recognize a core operator in the formula that an exporter wrote for it.

#ifndef VMEXE_COMPILER_PASSES_FORMULAS_H_
#define VMEXE_COMPILER_PASSES_FORMULAS_H_

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// A single operator that equals the only output of `node`, or null.
Value* RecognizeFormula(Builder& b, const Node& node);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_FORMULAS_H_
