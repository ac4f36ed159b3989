#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "compiler/ir/emit.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace vmexe {
namespace ir {
namespace {

// Matches backward from the second product. Whatever it passes must have no other reader.
class AttentionMatcher {
 public:
  explicit AttentionMatcher(const std::vector<int>& uses) : uses_(uses) {}

  bool Match(const Node& node) {
    if (!IsBareProduct(node) || node.outputs[0]->type.dtype != DType::kFloat32) return false;
    region_ = node.outputs[0]->region;
    operands[AttentionAttrs::kValues] = node.inputs[1];
    const Value* weights = PassNanGuard(node.inputs[0]);
    const SoftmaxAttrs* softmax = weights != nullptr ? ProducedBy(weights, ops::kSoftmax) : nullptr;
    if (softmax == nullptr || softmax->log || !weights->type.shape) return false;
    const int rank = weights->type.rank();
    if (rank < 3 || WrapAxis(softmax->axis, rank) != rank - 1 ||
        !MatchMasked(weights->producer->inputs[0]))
      return false;
    return std::all_of(operands.begin(), operands.begin() + AttentionAttrs::kMask,
                       [&](const Value* x) { return x->type.HasRank(rank); });
  }

  Values operands = Values(4);
  AttentionAttrs attrs;

 private:
  static bool IsBareProduct(const Node& node) {
    return node.op == &ops::kMatMul && node.inputs.size() == 2 &&
           node.As(ops::kMatMul)->epilogue.empty();
  }
  bool IsInner(const Value* value, int readers = 1) const {
    return uses_[value->id] == readers && value->region == region_;
  }

  // where(is_nan(x), 0, x), which PyTorch writes for rows that are masked whole.
  const Value* PassNanGuard(const Value* value) {
    if (!IsInner(value)) return nullptr;
    const Values* where = OperandsOf(value, Fn::kWhere);
    if (where == nullptr) return value;
    const Values* test = OperandsOf((*where)[0], Fn::kIsNan);
    const Value* x = (*where)[2];
    attrs.nan_is_zero = test != nullptr && (*test)[0] == x && SingleFloat((*where)[1]) == 0.0f &&
                        x->type.SameShape(value->type);
    return attrs.nan_is_zero && IsInner(x, 2) ? x : nullptr;
  }

  bool MatchMasked(Value* value) {
    const Values* terms = OperandsOf(value, Fn::kAdd);
    for (int i = 0; terms != nullptr && i < 2 && IsInner(value); ++i) {
      operands[AttentionAttrs::kMask] = (*terms)[1 - i];
      if (MatchScores((*terms)[i])) return true;
    }
    return terms == nullptr && MatchScores(value);
  }

  bool MatchScores(Value* value) {
    attrs.scale = 1;
    const Value* product = PassScale(value);
    if (!IsInner(product) || product->producer == nullptr || !IsBareProduct(*product->producer))
      return false;
    for (int operand : {AttentionAttrs::kQueries, AttentionAttrs::kKeys})
      operands[operand] = PassScale(product->producer->inputs[operand]);
    return std::isnormal(attrs.scale);
  }

  Value* PassScale(Value* value) {
    const std::optional<Scaled> scaled = AsScaled(value);
    if (!scaled || !IsInner(value) || !scaled->x->type.SameShape(value->type)) return value;
    attrs.scale *= static_cast<float>(scaled->factor);
    return scaled->x;
  }

  const std::vector<int>& uses_;
  const Region* region_ = nullptr;
};

class AttentionFusion final : public Rewriter {
 public:
  explicit AttentionFusion(const Module& module) : Rewriter(module), uses_(CountUses(module)) {}

 private:
  void Rewrite(const Node& node) override {
    AttentionMatcher matcher(uses_);
    if (!matcher.Match(node)) return Copy(node);
    Bind(node.outputs,
         {builder().Invoke(ops::kAttention, MapAll(matcher.operands), matcher.attrs)});
  }

  std::vector<int> uses_;
};

}  // namespace

absl::StatusOr<Module> FuseAttention(const Module& module) { return AttentionFusion(module).Run(); }

}  // namespace ir
}  // namespace vmexe
