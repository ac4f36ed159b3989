#include "compiler/passes/quantization_rules.h"

#include <cmath>

#include "compiler/ir/emit.h"
#include "compiler/passes/peephole.h"

namespace vmexe {
namespace ir {
namespace {

// The largest byte is the largest number only if no window is all padding.
bool PicksElements(const Node& node) {
  if (const PoolAttrs* pool = node.As(ops::kPool)) {
    const Window& window = pool->window;
    for (size_t i = 0; i < window.pads.size() && !pool->kernel.empty(); ++i) {
      if (window.pads[i] >= pool->kernel[i % pool->kernel.size()]) return false;
    }
    return pool->kind == Pooling::kMax && window.dilations.empty() &&
           pool->rounding != WindowRounding::kCeil;
  }
  return IsReshape(node) || node.op == &ops::kTranspose || node.op == &ops::kSlice ||
         node.op == &ops::kGather || node.op == &ops::kEnsureShape;
}

}  // namespace

bool IsQuantizedProduct(const Node& node) {
  return node.op == &ops::kQuantizedMatMul || node.op == &ops::kQuantizedConv ||
         node.op == &ops::kQuantizedDepthwiseConv;
}

Value* KeepQuantized(Builder& b, const Node& node) {
  const Values* source = OperandsOf(node.inputs[0], Fn::kDequantize);
  if (source == nullptr) return nullptr;
  Value* bytes = (*source)[0];
  Value* scale = (*source)[1];
  Value* zero_point = (*source)[2];
  const float step = SingleFloat(scale).value_or(0);
  if (!scale->type.HasRank(0) || !zero_point->type.HasRank(0) ||
      !(step > 0 && std::isnormal(step * 256)))
    return nullptr;
  const Value* result = node.outputs[0];
  if (const Values* again = OperandsOf(result, Fn::kQuantize)) {
    return (*again)[1] == scale && (*again)[2] == zero_point &&
                   result->type.dtype == bytes->type.dtype
               ? bytes
               : nullptr;
  }
  if (!PicksElements(node)) return nullptr;
  Values operands = node.inputs;
  operands[0] = bytes;
  return Apply(b, Fn::kDequantize,
               {b.InvokeErased(*node.op, node.attrs, operands, 1)[0], scale, zero_point});
}

}  // namespace ir
}  // namespace vmexe
