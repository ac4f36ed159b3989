#include "compiler/ir/emit.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace ir {
namespace {

// With fewer inputs to a tap, rounding them costs more than the product gains.
constexpr int64_t kMinInputs = 16;

// Up to so many channels, Winograd's method in float32 is the faster.
constexpr int64_t kMaxWinogradInputs = 128;

bool SuitsWinograd(const Node& node, const Shape& weights) {
  const ConvAttrs* conv = node.As(ops::kConv);
  return conv != nullptr && conv->window.strides.empty() && weights.rank() == 5 &&
         weights[0] == 1 && weights[1] == 3 && weights[2] == 3 && weights[3] <= kMaxWinogradInputs;
}

bool PaysToRound(const Node& node) {
  if ((node.op != &ops::kMatMul && node.op != &ops::kConv) ||
      node.inputs[1]->type.dtype != DType::kFloat32 || !node.inputs[1]->IsKnown())
    return false;
  if (node.op == &ops::kMatMul && node.As(ops::kMatMul)->transposes_b) return false;
  const Shape shape = *node.inputs[1]->type.StaticShape();
  return shape.rank() >= 2 && shape.rank() <= 3 + WindowGeometry::kMaxAxes &&
         shape[shape.rank() - 2] >= kMinInputs && !SuitsWinograd(node, shape);
}

class WeightRounder final : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void Rewrite(const Node& node) override {
    if (!PaysToRound(node)) return Copy(node);
    Values operands = MapAll(node.inputs);
    operands[1] = Cast(builder(), operands[1], DType::kBfloat16);
    Bind(node.outputs, builder().InvokeErased(*node.op, node.attrs, operands, 1));
  }
};

}  // namespace

absl::StatusOr<Module> RoundWeights(const Module& module) { return WeightRounder(module).Run(); }

}  // namespace ir
}  // namespace vmexe
