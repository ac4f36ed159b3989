#include <algorithm>
#include <optional>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/ir/emit.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace vmexe {
namespace ir {
namespace {

std::optional<int64_t> SoleInteger(const Value* list) {
  if (list == nullptr || !list->constant || list->constant->count() != 1) return std::nullopt;
  return list->constant->IntegerAt(0);
}

// The n of a slice that is x[:n].
std::optional<int64_t> LeadingRowsTaken(const Node& node) {
  if (node.op != &ops::kSlice) return std::nullopt;
  const auto is = [&](int operand, int64_t value) {
    return SoleInteger(node.input(operand)) == value;
  };
  const auto is_or_defaults_to = [&](int operand, int64_t value) {
    return node.input(operand) == nullptr || is(operand, value);
  };
  const std::optional<int64_t> end = SoleInteger(node.input(SliceAttrs::kEnds));
  return is(SliceAttrs::kBegins, 0) && is_or_defaults_to(SliceAttrs::kAxes, 0) &&
                 is_or_defaults_to(SliceAttrs::kSteps, 1) && end > 0
             ? end
             : std::nullopt;
}

// Whether each row of the result comes from the same row of the first operand.
bool KeepsRows(const Node& node) {
  if (const AxisAttrs* gather = node.As(ops::kGather)) return gather->axis > 0;
  return (node.op == &ops::kSqueeze || node.op == &ops::kUnsqueeze) &&
         SoleInteger(node.input(1)) > 0;
}

class SuppressionLimiter final : public Rewriter {
 public:
  explicit SuppressionLimiter(const Module& module) : Rewriter(module), uses_(CountUses(module)) {
    for (const Function& function : module.functions) {
      ForEachNode<const Region>(*function.body, [&](const Node& node) {
        if (const std::optional<int64_t> rows = LeadingRowsTaken(node))
          NoteNeed(node.inputs[0], *rows);
      });
    }
  }

 private:
  // One reader needs only the value's first rows.
  void NoteNeed(const Value* value, int64_t rows) {
    const Node* producer = value->producer;
    if (producer == nullptr || uses_[value->id] != 1) return;
    if (producer->op == &ops::kNms) {
      if (SoleInteger(producer->input(NmsAttrs::kLimit)) > rows) limits_[producer] = rows;
    } else if (producer->kind == NodeKind::kIf) {
      const auto place = std::ranges::find(producer->outputs, value) - producer->outputs.begin();
      for (const auto& arm : producer->regions) NoteNeed(arm->results[place], rows);
    } else if (KeepsRows(*producer)) {
      NoteNeed(producer->inputs[0], rows);
    }
  }

  void Rewrite(const Node& node) override {
    const auto limit = limits_.find(&node);
    if (limit == limits_.end()) return Copy(node);
    Values operands = MapAll(node.inputs);
    operands[NmsAttrs::kLimit] = List(builder(), {limit->second});
    Bind(node.outputs, builder().InvokeErased(*node.op, node.attrs, operands, 1));
  }

  std::vector<int> uses_;
  HashMap<const Node*, int64_t> limits_;
};

}  // namespace

absl::StatusOr<Module> LimitSuppression(const Module& module) {
  return SuppressionLimiter(module).Run();
}

}  // namespace ir
}  // namespace vmexe
