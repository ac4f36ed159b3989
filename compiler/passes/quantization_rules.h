// Peephole rules that keep tensors in 8 bits.
#ifndef VMEXE_COMPILER_PASSES_QUANTIZATION_RULES_H_
#define VMEXE_COMPILER_PASSES_QUANTIZATION_RULES_H_

#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// Whether its attributes are QuantizedAttrs.
bool IsQuantizedProduct(const Node& node);

// Dequantizes after an operator that only picks elements, instead of before it, and not at all if
// the result is quantized again in the same way. Null if neither applies.
Value* KeepQuantized(Builder& b, const Node& node);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_QUANTIZATION_RULES_H_
