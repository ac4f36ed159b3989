#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace vmexe {
namespace ir {
namespace {

// Nodes that become one. Only the root's result is read outside.
struct Group {
  const Value* result() const { return members.front()->outputs[0]; }

  std::vector<const Node*> members;  // Elementwise; the root first, then backward.
  const Node* anchor = nullptr;      // Takes the members as its epilogue.
  Values operands;                   // What the members read from outside, or from the anchor.
  size_t steps = 0;
};

const Chain& ChainOf(const Node& node) { return *node.op->chain(node.attrs.get()); }

// Fusing such a producer would repeat its work for each broadcast copy.
bool IsBroadcastTo(const Type& part, const Type& whole) {
  if (!part.shape || !whole.shape) return part.shape && part.rank() == 0;
  for (int back = 1; back <= whole.rank(); ++back) {
    const bool repeated = back > part.rank() || (*part.shape)[part.rank() - back].Is(1);
    if (repeated && !(*whole.shape)[whole.rank() - back].Is(1)) return true;
  }
  return false;
}

class Fusion final : public Rewriter {
 public:
  explicit Fusion(const Module& module)
      : Rewriter(module), readers_(module.values.size()), group_of_(module.values.size()) {
    for (const Function& function : module.functions) FormGroups(*function.body);
  }

 private:
  struct Readers {
    Group* group = nullptr;
    bool others = false;  // Something outside that group reads the value too.
  };

  void NoteReads(const Values& values, Group* group) {
    for (const Value* value : values) {
      if (value == nullptr) continue;
      Readers& readers = readers_[value->id];
      readers.others |= group == nullptr || (readers.group != nullptr && readers.group != group);
      readers.group = group;
    }
  }

  // Backward, so that a node joins a group once all its readers are known.
  void FormGroups(const Region& region) {
    NoteReads(region.results, nullptr);
    for (auto node = region.nodes.rbegin(); node != region.nodes.rend(); ++node) {
      for (const auto& nested : node->regions) FormGroups(*nested);
      const Value* result = node->outputs[0];
      const Readers& readers = readers_[result->id];
      Group* group =
          !readers.others && readers.group != nullptr && readers.group->result()->region == &region
              ? readers.group
              : nullptr;
      if (node->op == &ops::kElementwise) {
        if (group == nullptr || IsBroadcastTo(result->type, group->result()->type) ||
            !Admit(*node, *group)) {
          group = &groups_.emplace_back();
          Admit(*node, *group);
        }
        group_of_[result->id] = group;
        NoteReads(node->inputs, group);
        continue;
      }
      if (group != nullptr && CanAnchor(*node, *group)) {
        group->anchor = &*node;
        group_of_[result->id] = group;
      }
      NoteReads(node->inputs, nullptr);
    }
  }

  static bool Admit(const Node& node, Group& group) {
    Values operands = group.operands;
    std::erase(operands, node.outputs[0]);
    for (Value* input : node.inputs) {
      if (!std::ranges::contains(operands, input)) {
        operands.push_back(input);
      }
    }
    const size_t steps = group.steps + ChainOf(node).steps().size();
    if (operands.size() > Chain::kMaxOperands || steps > Chain::kMaxSteps) return false;
    group.members.push_back(&node);
    group.operands = std::move(operands);
    group.steps = steps;
    return true;
  }

  static bool CanAnchor(const Node& node, const Group& group) {
    const Chain* epilogue = node.op != nullptr ? node.op->chain(node.attrs.get()) : nullptr;
    if (epilogue == nullptr || !epilogue->empty() || group.anchor != nullptr) return false;
    const Type& result = group.result()->type;
    return (result.dtype == DType::kFloat32 || IsByte(result.dtype)) &&
           node.outputs[0]->type.dtype == result.dtype && result.SameShape(node.outputs[0]->type);
  }

  void Rewrite(const Node& node) override {
    const Group* group = group_of_[node.outputs[0]->id];
    if (group == nullptr) return Copy(node);
    if (&node != group->members.front()) return;
    Values operands = group->operands;
    if (group->anchor == nullptr) {
      return Bind(node.outputs, {builder().Invoke(ops::kElementwise, MapAll(operands),
                                                  {Concatenate(*group, operands)})});
    }
    const Node& anchor = *group->anchor;
    std::iter_swap(operands.begin(), std::ranges::find(operands, anchor.outputs[0]));
    AttributeList attributes = anchor.op->write_attrs(anchor.attrs.get());
    attributes.push_back({"epilogue", Concatenate(*group, operands).ToString()});
    Values inputs = anchor.inputs;
    inputs.resize(anchor.op->num_fixed_operands());
    inputs.insert(inputs.end(), operands.begin() + 1, operands.end());
    builder().set_origin(absl::StrCat(anchor.origin, " fused up to ", node.origin));
    Bind(node.outputs,
         builder().InvokeErased(*anchor.op, *anchor.op->read_attrs(attributes), MapAll(inputs), 1));
  }

  Chain Concatenate(const Group& group, const Values& operands) {
    HashMap<const Value*, Chain::Ref> refs;
    for (size_t i = 0; i < operands.size(); ++i) refs[operands[i]] = static_cast<Chain::Ref>(i);
    std::vector<Chain::Step> steps;
    for (auto member = group.members.rbegin(); member != group.members.rend(); ++member) {
      const size_t first_step = steps.size();
      for (Chain::Step step : ChainOf(**member).steps()) {
        for (int i = 0; i < Arity(step.fn); ++i) {
          Chain::Ref& ref = step.arguments[i];
          ref = ref < Chain::kMaxOperands ? refs.at((*member)->inputs[ref])
                                          : static_cast<Chain::Ref>(ref + first_step);
        }
        steps.push_back(step);
      }
      refs[(*member)->outputs[0]] = Chain::StepRef(steps.size() - 1);
    }
    if (group.members.size() > 1) {
      builder().set_origin(absl::StrCat(group.members.back()->origin, " fused up to ",
                                        group.members.front()->origin));
    }
    return Chain(std::move(steps));
  }

  std::deque<Group> groups_;
  std::vector<Readers> readers_;  // Both by value id.
  std::vector<const Group*> group_of_;
};

}  // namespace

absl::StatusOr<Module> FuseElementwise(const Module& module) { return Fusion(module).Run(); }

}  // namespace ir
}  // namespace vmexe
