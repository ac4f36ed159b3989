#include <iterator>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/passes/passes.h"

namespace vmexe {
namespace ir {
namespace {

class Sinker {
 public:
  explicit Sinker(const Module& module) : readers_(module.values.size()) {}

  // Backward, so that a node moves once all its readers have.
  void Sink(Region& region) {
    NoteReads(region.results, &region);
    for (auto next = region.nodes.end(); next != region.nodes.begin();) {
      Node& node = *std::prev(next);
      for (const auto& nested : node.regions) {
        const Place place = {&region, places_[&region].depth + 1, node.kind == NodeKind::kLoop};
        places_[nested.get()] = place;
        Sink(*nested);
      }
      const bool is_cheap = node.kind == NodeKind::kPack || node.kind == NodeKind::kCompute;
      Region* target = is_cheap ? OutsideLoops(readers_[node.outputs[0]->id], &region) : &region;
      NoteReads(node.inputs, target);
      if (target == &region) {
        --next;
      } else {
        node.outputs[0]->region = target;
        target->nodes.splice(target->nodes.begin(), region.nodes, node.position);
      }
    }
  }

 private:
  struct Place {
    Region* parent = nullptr;
    int depth = 0;
    bool is_loop = false;
  };

  void NoteReads(const Values& values, Region* reader) {
    for (const Value* value : values) {
      if (value == nullptr || value->region == nullptr) continue;
      Region*& common = readers_[value->id];
      Region* other = reader;
      while (common != nullptr && common != other) {
        const int depth = places_[common].depth;
        Region*& deeper = depth > places_[other].depth ? common : other;
        deeper = places_[deeper].parent;
      }
      common = other;
    }
  }

  // The innermost region around `inner` that runs no more often than `outer`.
  Region* OutsideLoops(Region* inner, const Region* outer) {
    for (const Region* region = inner; region != outer; region = places_[region].parent) {
      if (places_[region].is_loop) inner = places_[region].parent;
    }
    return inner;
  }

  std::vector<Region*> readers_;  // By value id: the innermost region around them all.
  HashMap<const Region*, Place> places_;
};

}  // namespace

void SinkIntegers(Module& module) {
  Sinker sinker(module);
  for (const Function& function : module.functions) sinker.Sink(*function.body);
}

}  // namespace ir
}  // namespace vmexe
