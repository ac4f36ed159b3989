#include <algorithm>

#include "base/hash_tables.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace vmexe {
namespace ir {
namespace {

// The products of all steps are held at once, so they may be only so much wider than the sequence.
constexpr int64_t kMaxWidening = 8;

bool IsAlways(const Value* condition) { return condition->is_integer && DimOf(condition).Is(1); }

// The sequence, if the node multiplies this trip's element of it by weights, and the loop visits
// all its elements.
const Value* MultipliedSequence(const Node& node, const Node& loop) {
  if (node.op != &ops::kMatMul || !node.As(ops::kMatMul)->epilogue.empty() ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                   [](const Value* operand) { return operand == nullptr || operand->constant; })) {
    return nullptr;
  }
  const std::optional<Shape> weights = node.inputs[1]->type.StaticShape();
  const AxisAttrs* gather = ProducedBy(node.inputs[0], ops::kGather);
  if (gather == nullptr || gather->axis != 0 || !weights || weights->rank() != 2 ||
      (*weights)[1] > kMaxWidening * (*weights)[0])
    return nullptr;
  const Region& body = *loop.regions[0];
  const Value* sequence = node.inputs[0]->producer->inputs[0];
  const Value* index = node.inputs[0]->producer->inputs[1];
  const bool is_trip = index->type.HasRank(0) && index->producer != nullptr &&
                       index->producer->kind == NodeKind::kPack &&
                       index->producer->inputs[0] == body.parameters[0];
  if (!is_trip || sequence->region == &body || !sequence->type.shape || sequence->type.rank() < 2)
    return nullptr;
  return Equal(sequence->type.shape->front(), DimOf(loop.inputs[0])).Is(1) &&
                 sequence->type.shape->back().Is((*weights)[0])
             ? sequence
             : nullptr;
}

class ProductHoister final : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void Rewrite(const Node& node) override {
    if (node.kind == NodeKind::kLoop && IsAlways(node.inputs[1]) &&
        IsAlways(node.regions[0]->results[0]))
      Hoist(node);
    const auto products = hoisted_.find(&node);
    if (products == hoisted_.end()) return Copy(node);
    Bind(node.outputs,
         {builder().Invoke(ops::kGather,
                           {products->second, Map(node.inputs[0]->producer->inputs[1])}, {0})});
  }

  void Hoist(const Node& loop) {
    for (const Node& node : loop.regions[0]->nodes) {
      const Value* sequence = MultipliedSequence(node, loop);
      if (sequence == nullptr) continue;
      Values operands = {Map(sequence)};
      for (size_t i = 1; i < node.inputs.size(); ++i) operands.push_back(Map(node.inputs[i]));
      hoisted_[&node] = builder().Invoke(ops::kMatMul, operands);
    }
  }

  HashMap<const Node*, Value*> hoisted_;
};

}  // namespace

absl::StatusOr<Module> HoistProducts(const Module& module) { return ProductHoister(module).Run(); }

}  // namespace ir
}  // namespace vmexe
