// What frontends share about products of 8-bit integers.
#ifndef VMEXE_COMPILER_FRONTENDS_QUANTIZATION_H_
#define VMEXE_COMPILER_FRONTENDS_QUANTIZATION_H_

#include "compiler/ir/term.h"

namespace vmexe {

// Bytes, and the integers that stand for 0 among them. Those may be absent.
struct Offset {
  ir::Term bytes;
  ir::Term zero_points;
};

// The operands of a quantized product, with room for all. The weights' zero points are a list.
ir::Values QuantizedOperands(Offset x, Offset weights, ir::Value* bias = nullptr);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_QUANTIZATION_H_
