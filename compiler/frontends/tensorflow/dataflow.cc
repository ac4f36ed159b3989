#include "compiler/frontends/tensorflow/dataflow.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "compiler/frontends/tensorflow/attributes.h"
#include "compiler/ir/builder.h"

namespace vmexe {
namespace tensorflow {
namespace {

// A function names outputs. Those that are not listed here come first among their operator's.
int FirstOutputNamed(absl::string_view op, absl::string_view name) {
  constexpr std::pair<const char*, const char*> kOutputs[] = {
      {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
      {"FusedBatchNorm",
       "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
      {"Merge", "output value_index"},
      {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
      {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
      {"Switch", "output_false output_true"},
      {"TensorArrayConcat", "value lengths"},
      {"TensorArrayV3", "handle flow"},
      {"TensorListConcat", "tensor lengths"},
      {"TensorListPopBack", "output_handle tensor"},
      {"TopK", "values indices"},
      {"Unique", "y idx"}};
  for (const auto& [prefix, listed] : kOutputs) {
    if (!absl::StartsWith(op, prefix)) continue;
    const std::vector<absl::string_view> names = absl::StrSplit(listed, ' ');
    return static_cast<int>(std::ranges::find(names, name) - names.begin());
  }
  return 0;
}

const Region* Deeper(const Region* a, const Region* b) { return b->Depth() > a->Depth() ? b : a; }

absl::Status Unstructured(const Node& node) {
  return Unsupported(
      Describe(node),
      " is not part of a conditional or a loop as tf.cond and tf.while_loop make them");
}

}  // namespace

std::string Describe(const Node& node) {
  return absl::StrCat("node '", node.name(), "' (", node.op(), ")");
}

bool Region::IsWithin(const Region* outer) const {
  return this == outer || (parent != nullptr && parent->IsWithin(outer));
}

Dataflow::Dataflow(const Nodes& nodes, const std::vector<std::string>& arguments)
    : nodes_(nodes), facts_(nodes.size()) {
  for (int i = 0; i < std::ssize(arguments); ++i) names_[arguments[i]] = {Edge::kArguments, i};
  for (int i = 0; i < nodes.size(); ++i) names_.try_emplace(nodes[i].name(), Edge{i, 0});
}

absl::StatusOr<Edge> Dataflow::EdgeNamed(absl::string_view name) const {
  const std::vector<absl::string_view> parts = absl::StrSplit(name, ':');
  const auto found = names_.find(parts[0]);
  int index = 0;
  if (found == names_.end() || parts.size() > 3 ||
      (parts.size() > 1 && !absl::SimpleAtoi(parts.back(), &index)) || index < 0 ||
      index > kMaxOutputs) {
    return InvalidFile("nothing defines the tensor '", name, "'");
  }
  Edge edge = found->second;
  if (edge.node != Edge::kArguments)
    edge.output =
        index + (parts.size() == 3 ? FirstOutputNamed(node(edge.node).op(), parts[1]) : 0);
  return edge;
}

bool Dataflow::Is(int node, absl::string_view op) const {
  return node != Edge::kArguments && absl::StripPrefix(nodes_[node].op(), "Ref") == op;
}

Edge Dataflow::Unaliased(Edge edge) const {
  while (!IsGiven(edge) && Is(edge.node, "Identity") && !InputsOf(edge.node).empty() &&
         facts_[edge.node].position >= 0)
    edge = InputsOf(edge.node)[0];
  return edge;
}

const Region* Dataflow::RegionOf(Edge edge) const {
  if (IsGiven(edge)) return &regions_.front();
  const Facts& facts = facts_[edge.node];
  return facts.sides[0] != nullptr ? facts.sides[edge.output != 0] : facts.region;
}

absl::Status Dataflow::Analyze(const Edges& outputs, const Edges& given) {
  given_.insert(given.begin(), given.end());
  VMEXE_RETURN_IF_ERROR(Sort(outputs));
  VMEXE_RETURN_IF_ERROR(MarkNeeded(outputs));
  for (int node : needed_) {
    if (Is(node, "Exit")) VMEXE_RETURN_IF_ERROR(AddExit(node));
  }
  for (int node : needed_) {
    if (Is(node, "Merge")) VMEXE_RETURN_IF_ERROR(AddMerge(node));
  }
  for (Construct& construct : constructs_) FindInputs(construct);
  return absl::OkStatus();
}

absl::Status Dataflow::ResolveInputs(int index) {
  Facts& facts = facts_[index];
  for (absl::string_view name : node(index).inputs()) {
    const bool is_control = absl::ConsumePrefix(&name, "^");
    const absl::StatusOr<Edge> edge = EdgeNamed(name);
    if (!edge.ok()) return WithContext(edge.status(), Describe(node(index)));
    if (!is_control) facts.inputs.push_back(*edge);
    if (is_control && edge->node != Edge::kArguments) facts.controls.push_back(edge->node);
  }
  const size_t fewest = Is(index, "Switch") ? 2
                                            : Is(index, "Merge") || Is(index, "Enter") ||
                                                  Is(index, "Exit") || Is(index, "NextIteration");
  return facts.inputs.size() < fewest ? InvalidFile(Describe(node(index)), " lacks an input")
                                      : absl::OkStatus();
}

// The edges from NextIteration lead backward, so those nodes are started from later.
absl::Status Dataflow::Sort(const Edges& outputs) {
  enum State : uint8_t { kNew, kOpen, kPlaced };
  std::vector<State> states(facts_.size());
  std::deque<Edge> roots(outputs.begin(), outputs.end());
  for (; !roots.empty(); roots.pop_front()) {
    std::vector<int> stack;
    if (!IsGiven(roots.front())) stack.push_back(roots.front().node);
    while (!stack.empty()) {
      const int index = stack.back();
      if (states[index] != kNew) {
        if (std::exchange(states[index], kPlaced) == kOpen) VMEXE_RETURN_IF_ERROR(Place(index));
        stack.pop_back();
        continue;
      }
      states[index] = kOpen;
      VMEXE_RETURN_IF_ERROR(ResolveInputs(index));
      Edges before = facts_[index].inputs;
      for (int control : facts_[index].controls) before.push_back({control, 0});
      for (const Edge edge : before) {
        if (IsGiven(edge)) continue;
        if (Is(index, "Merge") && Is(edge.node, "NextIteration")) {
          roots.push_back(edge);
        } else if (states[edge.node] == kOpen) {
          return InvalidFile(Describe(node(index)), " depends on itself");
        } else {
          stack.push_back(edge.node);
        }
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Dataflow::Place(int index) {
  Facts& facts = facts_[index];
  facts.position = num_placed_++;
  const Region* region = &regions_.front();
  for (int control : facts.controls) {
    if (!IsGiven({control, 0})) region = Deeper(region, facts_[control].region);
  }
  for (const Edge input : facts.inputs) {
    if (!Is(index, "Merge")) region = Deeper(region, RegionOf(input));
  }
  if (region->Depth() >= ir::kMaxRegionDepth)
    return Unsupported("control flow nests deeper than the limit of ", ir::kMaxRegionDepth);
  if (Is(index, "Enter")) {
    Region*& loop = loops_[AttributeOf(node(index), "frame_name").text()];
    if (loop == nullptr) loop = &regions_.emplace_back(Region{region, /*is_loop=*/true});
    if (region->IsWithin(loop)) return Unstructured(node(index));
    loop->parent = Deeper(loop->parent, region);
    region = loop;
  } else if (Is(index, "Exit")) {
    if (!region->is_loop) return Unstructured(node(index));
    region = region->parent;
  } else if (Is(index, "Merge")) {
    // The innermost region around all of its inputs.
    region = nullptr;
    for (const Edge input : facts.inputs) {
      if (!IsGiven(input) && Is(input.node, "NextIteration")) continue;
      if (region == nullptr) region = RegionOf(input);
      while (!RegionOf(input)->IsWithin(region)) region = region->parent;
    }
    if (region == nullptr) return Unstructured(node(index));
  } else if (Is(index, "Switch") && !Is(Unaliased(facts.inputs[1]).node, "LoopCond")) {
    for (const bool side : {false, true}) {
      const Edge condition = Unaliased(facts.inputs[1]);
      const Region*& branch = branches_[{region, condition, side}];
      if (branch == nullptr)
        branch = &regions_.emplace_back(Region{region, false, condition, side});
      facts.sides[side] = branch;
    }
  }
  facts.region = region;
  return absl::OkStatus();
}

absl::Status Dataflow::MarkNeeded(const Edges& outputs) {
  std::vector<bool> is_needed(facts_.size());
  for (Edges pending = outputs; !pending.empty();) {
    const Edge edge = pending.back();
    pending.pop_back();
    read_.insert(edge);
    if (IsGiven(edge) || is_needed[edge.node]) continue;
    is_needed[edge.node] = true;
    needed_.push_back(edge.node);
    pending.insert(pending.end(), InputsOf(edge.node).begin(), InputsOf(edge.node).end());
    // A branch of constants alone reads its condition through no edge.
    for (const Region* region = RegionOf(edge); region->parent != nullptr;
         region = region->parent) {
      if (!region->is_loop && !read_.contains(region->condition))
        pending.push_back(region->condition);
    }
  }
  std::ranges::sort(needed_, [&](int a, int b) { return facts_[a].position < facts_[b].position; });
  return absl::OkStatus();
}

absl::Status Dataflow::AddExit(int index) {
  const Edge chosen = Unaliased(InputsOf(index)[0]);
  if (IsGiven(chosen) || !Is(chosen.node, "Switch") || facts_[chosen.node].sides[0] != nullptr)
    return Unstructured(node(index));
  const Region* region = RegionOf(chosen);
  Construct*& loop = latest_[{region, Edge{Edge::kArguments, -1}}];
  if (loop == nullptr)
    loop = &constructs_.emplace_back(Construct{region, InputsOf(chosen.node)[1]});
  loop->results.push_back(index);
  loop->exits.push_back(InputsOf(chosen.node)[0]);
  facts_[index].construct = loop;
  return absl::OkStatus();
}

absl::Status Dataflow::AddMerge(int index) {
  Facts& facts = facts_[index];
  if (facts.inputs.size() == 1) return absl::OkStatus();
  if (facts.inputs.size() > 2) return Unstructured(node(index));
  const auto leads_back = [&](Edge edge) {
    return !IsGiven(edge) && Is(edge.node, "NextIteration");
  };
  if (leads_back(facts.inputs[0])) std::swap(facts.inputs[0], facts.inputs[1]);
  if (leads_back(facts.inputs[1])) {
    const auto loop = latest_.find({facts.region, Edge{Edge::kArguments, -1}});
    if (loop == latest_.end() || IsGiven(facts.inputs[0]) || !Is(facts.inputs[0].node, "Enter"))
      return Unstructured(node(index));
    loop->second->merges.push_back(index);
    return absl::OkStatus();
  }
  const Region* branches[2];
  for (int i = 0; i < 2; ++i) {
    branches[i] = RegionOf(facts.inputs[i]);
    while (branches[i] != facts.region && branches[i]->parent != facts.region &&
           branches[i]->parent != nullptr)
      branches[i] = branches[i]->parent;
    if (branches[i]->parent != facts.region || branches[i]->is_loop)
      return Unstructured(node(index));
  }
  if (branches[0]->condition != branches[1]->condition) return Unstructured(node(index));
  // Two conditionals may have one condition. They are the same unless one needs the other.
  Construct*& conditional = latest_[{facts.region, branches[0]->condition}];
  if (conditional == nullptr || Feeds(*conditional, index))
    conditional = &constructs_.emplace_back(Construct{nullptr, branches[0]->condition});
  conditional->results.push_back(index);
  for (int i = 0; i < 2; ++i) conditional->sides[branches[i]->side].push_back(facts.inputs[i]);
  facts.construct = conditional;
  return absl::OkStatus();
}

bool Dataflow::Feeds(const Construct& conditional, int merge) const {
  const int first = facts_[conditional.results.front()].position;
  HashSet<int> seen;
  for (std::vector<int> pending = {merge}; !pending.empty();) {
    const int index = pending.back();
    pending.pop_back();
    if (facts_[index].construct == &conditional) return true;
    for (const Edge input : InputsOf(index)) {
      if (!IsGiven(input) && facts_[input.node].position >= first && seen.insert(input.node).second)
        pending.push_back(input.node);
    }
  }
  return false;
}

void Dataflow::FindInputs(Construct& construct) const {
  const Region* around = facts_[construct.results.front()].region;
  Edges pending = {construct.condition};
  for (int result : construct.results)
    pending.insert(pending.end(), InputsOf(result).begin(), InputsOf(result).end());
  HashSet<Edge> seen;
  while (!pending.empty()) {
    const Edge edge = pending.back();
    pending.pop_back();
    if (!seen.insert(edge).second) continue;
    if (around->IsWithin(RegionOf(edge))) {
      construct.inputs.push_back(edge);
    } else {
      pending.insert(pending.end(), InputsOf(edge.node).begin(), InputsOf(edge.node).end());
    }
  }
}

bool Dataflow::IsFixed(int merge) const {
  const Edge next = Unaliased(InputsOf(InputsOf(merge)[1].node)[0]);
  return !IsGiven(next) && Is(next.node, "Switch") && InputsOf(next.node)[0] == Edge{merge, 0};
}

}  // namespace tensorflow
}  // namespace vmexe
