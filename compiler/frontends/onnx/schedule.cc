#include "compiler/frontends/onnx/schedule.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "base/hash_tables.h"

namespace vmexe {
namespace onnx {
namespace {

// The node's inputs, and the outer names that its subgraphs capture.
absl::StatusOr<std::vector<std::string>> NamesReadBy(const Node& node) {
  std::vector<std::string> names(node.inputs().begin(), node.inputs().end());
  for (const Attribute& attribute : node.attributes()) {
    if (!attribute.has_graph()) continue;
    const Graph& graph = attribute.graph();
    VMEXE_ASSIGN_OR_RETURN(Schedule inner, ScheduleNodes(graph.nodes(), OutputNames(graph), {}));
    for (const ValueInfo& input : graph.inputs()) inner.free_names.erase(input.name());
    for (const Tensor& initializer : graph.initializers()) {
      inner.free_names.erase(initializer.name());
    }
    names.insert(names.end(), inner.free_names.begin(), inner.free_names.end());
  }
  return names;
}

}  // namespace

absl::StatusOr<Schedule> ScheduleNodes(const Nodes& nodes, absl::Span<const std::string> outputs,
                                       const NameSet& given) {
  HashMap<absl::string_view, int> writers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs()) {
      if (!name.empty() && !writers.emplace(name, i).second) {
        return InvalidFile("two nodes write '", name, "'");
      }
    }
  }

  Schedule schedule;
  struct State {
    bool needed = false;
    int waiting_for = 0;
    std::vector<int> readers;
  };
  std::vector<State> states(nodes.size());
  std::vector<int> needed;
  const auto require = [&](const std::string& name, int reader) {
    const auto writer = writers.find(name);
    if (writer == writers.end() || given.contains(name)) {
      if (!name.empty()) schedule.free_names.insert(name);
      return;
    }
    State& state = states[writer->second];
    if (!std::exchange(state.needed, true)) needed.push_back(writer->second);
    if (reader < 0) return;
    state.readers.push_back(reader);
    ++states[reader].waiting_for;
  };
  for (const std::string& name : outputs) require(name, -1);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (size_t next = 0; next < needed.size(); ++next) {  // It grows.
    const int index = needed[next];
    VMEXE_ASSIGN_OR_RETURN(const std::vector<std::string> names, NamesReadBy(nodes[index]));
    for (const std::string& name : names) require(name, index);
    if (states[index].waiting_for == 0) ready.push(index);
  }

  while (!ready.empty()) {
    const int index = ready.top();
    ready.pop();
    schedule.nodes.push_back(&nodes[index]);
    for (int reader : states[index].readers) {
      if (--states[reader].waiting_for == 0) ready.push(reader);
    }
  }
  const auto stuck = std::find_if(needed.rbegin(), needed.rend(),
                                  [&](int index) { return states[index].waiting_for > 0; });
  if (stuck != needed.rend()) return InvalidFile(Describe(nodes[*stuck]), " depends on a cycle");
  return schedule;
}

std::vector<std::string> OutputNames(const Graph& graph) {
  std::vector<std::string> names;
  for (const ValueInfo& output : graph.outputs()) names.push_back(output.name());
  return names;
}

std::string Describe(const Node& node) {
  if (node.name().empty() && !node.outputs().empty()) {
    return absl::StrCat("the ", node.op_type(), " node that gives '", node.outputs(0), "'");
  }
  return absl::StrCat("node '", node.name(), "' (", node.op_type(), ")");
}

}  // namespace onnx
}  // namespace vmexe
