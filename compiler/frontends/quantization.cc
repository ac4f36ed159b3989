#include "compiler/frontends/quantization.h"

#include <algorithm>

namespace vmexe {

ir::Values QuantizedOperands(Offset x, Offset weights, ir::Value* bias) {
  const auto widened = [](ir::Term zero_points) {
    return zero_points ? zero_points.As(DType::kInt32) : zero_points;
  };
  ir::Term centres = widened(weights.zero_points);
  if (weights.bytes.dtype() == DType::kUint8) {
    weights.bytes = weights.bytes.Apply(Fn::kBitXor, {0x80}).BitCast(DType::kInt8);
    centres =
        centres ? centres - 128 : centres.With(Scalar(centres.builder(), DType::kInt32, -128));
  }
  if (centres && centres->constant) {
    const absl::Span<const int32_t> list(centres->constant->as<int32_t>(),
                                         centres->constant->count());
    if (std::ranges::count(list, 0) == std::ssize(list)) centres = centres.With(nullptr);
  }
  ir::Values operands = {x.bytes, weights.bytes, bias, widened(x.zero_points), centres};
  operands.resize(QuantizedAttrs::kNumOperands);
  return operands;
}

}  // namespace vmexe
