// What the lowerings of quantized and of float operators need from each other.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_QUANTIZED_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_QUANTIZED_H_

#include <optional>

#include "compiler/frontends/onnx/node_context.h"

namespace vmexe {
namespace onnx {

// A cast, as the node's attributes `saturate` and `round_mode` say.
Term Convert(NodeContext& n, Term x, DType to);

// Parameters broadcast to `x`, and a zero point may be absent.
Term Dequantize(Term x, Term scale, Term zero_point);
// To the type of the zero point, or to uint8.
Term Quantize(Term x, Term scale, Term zero_point);

// The products of 8-bit integers less their zero points, as int32.
Term MultiplyIntegers(Term a, Term a_zero_point, Term b, Term b_zero_point);

// If both operands are dequantized bytes, the same result from a product of those.
std::optional<Term> MultiplyDequantized(Term a, Term b, bool transposes_b);
std::optional<Term> ConvolveDequantized(NodeContext& n, Term x, Term weights);

// Reads the node's attributes as AveragePool does.
Term AveragePoolOf(NodeContext& n, Term x);

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_QUANTIZED_H_
