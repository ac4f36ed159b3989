#include "compiler/passes/planar_convolutions.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/ir/emit.h"
#include "compiler/ir/term.h"

namespace vmexe {
namespace ir {
namespace {

// Each pixel's channels become all that lies under its window.
Term Windows(Term image, const Shape& weights, const Window& window) {
  Builder& b = image.builder();
  const bool is_pointwise = weights.Count(1, weights.rank() - 2) == 1 &&
                            std::ranges::count(window.strides, 1) == std::ssize(window.strides) &&
                            std::ranges::count(window.pads, 0) == std::ssize(window.pads);
  if (is_pointwise) return image;
  const Term places = image.With(List(b, {weights.Count(1, weights.rank() - 1)})).Iota();
  const Term identity =
      places.Unsqueeze(1)
          .Equals(places)
          .As(DType::kFloat32)
          .Reshape({List(b, absl::MakeConstSpan(weights.begin(), weights.end() - 1)), -1});
  ConvAttrs attrs;
  attrs.window = window;
  return image.Invoke(ops::kConv, {identity}, attrs);
}

}  // namespace

bool TransposesWideResult(const Node& node) {
  constexpr int64_t kMinWidening = 4;
  constexpr int64_t kMaxDepth = 32;  // Beyond it, the transpose hardly counts beside the product.
  const TransposeAttrs* transpose = node.As(ops::kTranspose);
  if (transpose == nullptr || !IsChannelsLast(transpose->permutation) ||
      ProducedBy(node.inputs[0], ops::kConv) == nullptr || !node.outputs[0]->type.shape)
    return false;
  const Values& operands = node.inputs[0]->producer->inputs;
  const auto is_scalar = [](const Value* operand) { return operand->type.HasRank(0); };
  if (!operands[1]->constant || operands[1]->type.dtype != DType::kFloat32 ||
      !operands[0]->type.shape ||
      !std::ranges::all_of(operands | std::views::drop(kOperandsWithBias), is_scalar))
    return false;
  const Shape& weights = operands[1]->constant->shape;
  const int64_t depth = weights.Count(1, weights.rank() - 1);
  return weights[0] == 1 && depth > 0 && depth <= kMaxDepth &&
         weights.back() >= kMinWidening * depth &&
         operands[0]->type.shape->back().Is(weights[weights.rank() - 2]);
}

Value* ConvolveIntoPlanes(Builder& b, const Node& node, const Values& operands) {
  const Node& conv = *node.inputs[0]->producer;
  const ConvAttrs& attrs = *conv.As(ops::kConv);
  const Shape& shape = conv.inputs[1]->constant->shape;
  const Term windows = Windows({b, operands[0]}, shape, attrs.window)
                           .Transpose(node.As(ops::kTranspose)->permutation);
  Term left = Term(b, operands[1]).Reshape({-1, shape.back()});
  Term right = windows.Reshape({windows.Sizes(0, 2), windows.Sizes(2).Product()});
  Values product = operands;
  // A product's own bias goes along its columns, so this one is a weight for a row of ones.
  if (conv.input(kBiasOperand) != nullptr) {
    left = left.Concat(0, {Term(b, std::exchange(product[kBiasOperand], nullptr)).Unsqueeze(0)});
    right = right.Pad(1, 0, 1, 1);
  }
  product[0] = left.Transpose({1, 0});
  product[1] = right;
  return Term(b, b.Invoke(ops::kMatMul, product, {{attrs.epilogue}}))
      .Reshape({windows.Size(0), shape.back(), windows.Sizes(2)});
}

}  // namespace ir
}  // namespace vmexe
