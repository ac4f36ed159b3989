#include "compiler/passes/peephole.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/ir/emit.h"
#include "compiler/ir/term.h"
#include "compiler/passes/convolution_rules.h"
#include "compiler/passes/formulas.h"
#include "compiler/passes/indexing_rules.h"
#include "compiler/passes/quantization_rules.h"

namespace vmexe {
namespace ir {
namespace {

bool AllEqual(const Value* list, int64_t expected) {
  const std::optional<Dims>& elements = list->type.elements;
  return elements &&
         std::ranges::all_of(*elements, [&](Dim element) { return element.Is(expected); });
}

Value* DropIdentity(Builder& /*b*/, const Node& node) {
  Value* x = node.inputs[0];
  if (node.op == &ops::kConcat) return node.inputs.size() == 1 ? x : nullptr;
  if (!x->type.SameShape(node.outputs[0]->type)) return nullptr;
  if (node.op == &ops::kPad) return AllEqual(node.inputs[PadAttrs::kPads], 0) ? x : nullptr;
  if (node.op == &ops::kSlice) {
    return node.input(SliceAttrs::kSteps) == nullptr || AllEqual(node.inputs[SliceAttrs::kSteps], 1)
               ? x
               : nullptr;
  }
  if (node.op == &ops::kRequire) return AllEqual(node.inputs[1], 1) ? x : nullptr;
  return IsReshape(node) || node.op == &ops::kEnsureShape || node.op == &ops::kExpand ||
                 node.op == &ops::kTile
             ? x
             : nullptr;
}

Value* MergeTransposes(Builder& b, const Node& node) {
  const TransposeAttrs* outer = node.As(ops::kTranspose);
  Value* x = node.inputs[0];
  if (outer == nullptr || !x->type.shape || !node.outputs[0]->type.shape) return nullptr;
  const int rank = x->type.rank();
  const TransposeAttrs* inner = ProducedBy(x, ops::kTranspose);
  std::vector<int64_t> permutation(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const int middle = outer->Source(axis, rank);
    permutation[axis] = inner != nullptr ? inner->Source(middle, rank) : middle;
  }
  if (inner != nullptr) x = x->producer->inputs[0];
  // Of a tensor of unknown rank, the transpose also checks the rank.
  if (x->type.shape && std::ranges::is_sorted(permutation)) return x;
  return inner != nullptr ? Transpose(b, x, std::move(permutation)) : nullptr;
}

Value* MergeReshapes(Builder& b, const Node& node) {
  const Node* inner = node.inputs[0]->producer;
  const Value* result = node.outputs[0];
  if (!IsReshape(node) || inner == nullptr || !IsReshape(*inner) || !result->type.shape) {
    return nullptr;
  }
  const Dims& sizes = *result->type.shape;
  if (std::ranges::any_of(
          sizes, [&](Dim size) { return b.IsOwnSymbol(size, result) || !Less(size, 0).Is(0); })) {
    return nullptr;
  }
  return Reshape(b, inner->inputs[0], b.PackDims(DType::kInt64, 1, sizes));
}

// Powers and quotients that have a cheaper form with the same result, or nearly.
Value* ReduceStrength(Builder& b, const Node& node) {
  const Value* result = node.outputs[0];
  const std::optional<Fn> fn = AppliedFunction(result);
  if (fn != Fn::kPower && fn != Fn::kDivide) return nullptr;
  const Term x(b, node.inputs[fn == Fn::kPower ? 0 : 1]);
  const Value* constant = node.inputs[fn == Fn::kPower ? 1 : 0];
  if (!constant->type.HasRank(0) && !x->type.SameShape(result->type)) return nullptr;
  const std::optional<float> number = SingleFloat(constant);
  if (fn == Fn::kDivide) return number == 1.0f ? Apply(b, Fn::kReciprocal, {x}) : nullptr;
  if (number == 1.0f) return x;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (number == 0.5f) return x.Equals(-kInfinity).Where(kInfinity, Sqrt(x) + 0);
  if (number == 2.0f) return x * x;
  if (number == 3.0f) return x * x * x;
  return nullptr;
}

}  // namespace

bool IsReshape(const Node& node) {
  return node.op == &ops::kReshape || node.op == &ops::kSqueeze || node.op == &ops::kUnsqueeze;
}

Value* ApplyPeepholeRules(Builder& b, const Node& node) {
  for (const auto rule : {DropIdentity, KeepQuantized, MergeTransposes, MergeReshapes,
                          ReduceStrength, RecognizeFormula, IndexByBlocks, SimplifyConvolution}) {
    if (Value* simpler = rule(b, node)) return simpler;
  }
  return nullptr;
}

}  // namespace ir
}  // namespace vmexe
