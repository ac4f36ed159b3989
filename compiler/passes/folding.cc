#include "compiler/passes/folding.h"

#include <algorithm>
#include <utility>

#include "compiler/passes/passes.h"
#include "kernels/team.h"

namespace vmexe {
namespace ir {
namespace {

// Folding may enlarge a file by this much for each node, and by what a cast adds.
constexpr int64_t kMaxFoldedGrowth = 1 << 20;

constexpr int64_t kMaxWidening = 8;  // From a byte to a float64.

// Each result that is not copied holds on to mappings, of which a process has only so many.
constexpr int64_t kMinKeptBytes = 2 << 20;

class WeightFolder {
 public:
  WeightFolder(const Module& module, const Progress& progress)
      : uses_(CountUses(module)), progress_(progress) {
    for (const Value& value : module.values) {
      if (uses_[value.id] == 0) continue;
      pending_ += value.is_pending;
      if (value.constant) room_ += kMaxWidening * value.constant->byte_size();
    }
  }

  void Fold(Region& region) {
    for (auto node = region.nodes.begin(); node != region.nodes.end();) {
      for (const auto& nested : node->regions) Fold(*nested);
      node =
          node->outputs[0]->is_pending && Fold(*node) ? region.nodes.erase(node) : std::next(node);
    }
  }

 private:
  bool Fold(const Node& node) {
    progress_("folding weights", static_cast<double>(done_++) / static_cast<double>(pending_ + 1));
    const auto is_ready = [](const Value* input) { return input == nullptr || input->constant; };
    if (!std::ranges::all_of(node.inputs, is_ready)) return false;
    int64_t bytes = 0;
    for (const Value* output : node.outputs)
      bytes += output->type.StaticShape()->count() * SizeOf(output->type.dtype);
    if (bytes > room_) return false;
    room_ -= bytes;
    Evaluator evaluator(DefaultThreadCount(), bytes < kMinKeptBytes
                                                  ? Evaluator::Results::kAreCopied
                                                  : Evaluator::Results::kKeepTheirMemory);
    std::vector<HostTensor> results = Evaluate(node, evaluator);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].owner == nullptr) results[i].owner = node.inputs[0]->constant->owner;
      Value& output = *node.outputs[i];
      output = {.id = output.id, .type = output.type, .constant = std::move(results[i])};
    }
    for (Value* input : node.inputs) {
      if (results.empty() || input == nullptr || --uses_[input->id] > 0) continue;
      room_ += input->constant->byte_size();
      input->constant.reset();
    }
    return !results.empty();
  }

  std::vector<int> uses_;
  const Progress& progress_;
  int64_t room_ = kMaxFoldedBytes;
  int64_t pending_ = 0;
  int64_t done_ = 0;
};

}  // namespace

bool IsWorthFolding(const Node& node) {
  int64_t growth = 0;
  int64_t most_elements = 0;
  for (const Value* input : node.inputs) {
    if (input == nullptr) continue;
    if (!input->IsKnown()) return false;
    const int64_t count = input->type.StaticShape()->count();
    growth -= count * SizeOf(input->type.dtype);
    most_elements = std::max(most_elements, count);
  }
  for (const Value* output : node.outputs) {
    const std::optional<Shape> shape = output->type.StaticShape();
    if (!shape) return false;
    growth += shape->count() * SizeOf(output->type.dtype);
    if (growth > kMaxFoldedGrowth && shape->count() > most_elements) return false;
  }
  return true;
}

std::vector<HostTensor> Evaluate(const Node& node, Evaluator& evaluator) {
  std::vector<const TensorView*> operands;
  for (const Value* input : node.inputs)
    operands.push_back(input != nullptr ? &*input->constant : nullptr);
  return evaluator.Run(*node.op, node.attrs.get(), operands, static_cast<int>(node.outputs.size()))
      .value_or(std::vector<HostTensor>());
}

void FoldWeights(Module& module, const Progress& progress) {
  WeightFolder folder(module, progress);
  for (const Function& function : module.functions) folder.Fold(*function.body);
}

}  // namespace ir
}  // namespace vmexe
