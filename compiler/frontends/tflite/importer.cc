// Decides the model's inputs and outputs, and imports what lies between them.

#include "compiler/frontends/tflite/importer.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/frontends/entry.h"
#include "compiler/frontends/tflite/graph_importer.h"
#include "compiler/frontends/tflite/operator_table.h"

namespace vmexe {
namespace tflite {
namespace {

class ModelImporter {
 public:
  explicit ModelImporter(std::vector<Graph> graphs) : graphs_(std::move(graphs)) {
    // Names need not be given, or differ. The model's own ports have the first claim.
    std::vector<int> order = main().inputs;
    order.insert(order.end(), main().outputs.begin(), main().outputs.end());
    for (int i = 0; i < std::ssize(main().tensors); ++i) order.push_back(i);
    for (int index : order) {
      std::string& name = graphs_[0].tensors[index].name;
      while (name.empty() || tensors_.try_emplace(name, index).first->second != index)
        absl::StrAppend(&name, "#", index);
    }
    FindResources();
  }

  absl::Status Import(const ImportOptions& options, ir::Module& module,
                      ir::Builder& builder) const {
    VMEXE_RETURN_IF_ERROR(CheckNames(options, [&](const std::string& name) {
      return tensors_.contains(name) || resources_.contains(name);
    }));
    const Names outputs = options.outputs.empty() ? NamesOf(main().outputs) : options.outputs;
    std::vector<bool> needed(main().tensors.size());
    const std::vector<const Node*> nodes = Schedule(outputs, options.inputs, needed);
    VMEXE_RETURN_IF_ERROR(CheckSupported(nodes));
    const auto is_needed = [&](const std::string& name) -> bool {
      return needed[tensors_.at(name)];
    };
    VMEXE_ASSIGN_OR_RETURN(const Names inputs,
                           ChooseInputs(options, NamesOf(main().inputs), is_needed));
    std::vector<Port> ports;
    for (const std::string& name : inputs) {
      VMEXE_ASSIGN_OR_RETURN(ports.emplace_back(), PortOf(name));
    }
    for (const std::string& name : outputs) VMEXE_RETURN_IF_ERROR(PortOf(name).status());
    return DefineEntry(
        std::move(ports), outputs, options, module, builder, [&](const Values& parameters) {
          GraphImporter importer(graphs_, builder);
          Values given(main().tensors.size());
          for (size_t i = 0; i < inputs.size(); ++i) {
            if (resources_.contains(inputs[i])) {
              importer.GiveResource(inputs[i], parameters[i]);
            } else {
              given[tensors_.at(inputs[i])] = parameters[i];
            }
          }
          importer.ImportMain(nodes, std::move(given));
          Values results;
          for (const std::string& name : outputs) {
            results.push_back(resources_.contains(name) ? importer.ResourceValue(name)
                                                        : importer.TensorValue(tensors_.at(name)));
          }
          return results;
        });
  }

 private:
  const Graph& main() const { return graphs_[0]; }

  Names NamesOf(const std::vector<int>& indices) const {
    Names names;
    for (int index : indices) names.push_back(main().tensors[index].name);
    return names;
  }

  // A resource variable has the type of what is read from it.
  void FindResources() {
    std::map<int, std::string> handles;
    for (const Node& node : main().nodes) {
      if (node.entry == nullptr || node.outputs.empty()) continue;
      if (node.name == "VAR_HANDLE") handles[node.outputs[0]] = ResourceName(node.options);
      if (node.name == "READ_VARIABLE" && !node.inputs.empty() &&
          handles.contains(node.inputs[0])) {
        resources_[handles[node.inputs[0]]] = node.outputs[0];
      }
    }
  }

  absl::StatusOr<Port> PortOf(const std::string& name) const {
    const Tensor& tensor =
        main().tensors[resources_.contains(name) ? resources_.at(name) : tensors_.at(name)];
    if (tensor.is_complex)
      return Unsupported("'", name, "' is complex, which an input or output cannot be");
    if (!tensor.dtype.ok())
      return WithContext(tensor.dtype.status(), absl::StrCat("tensor '", name, "'"));
    return PortOfSizes(name, *tensor.dtype, tensor.signature);
  }

  // Nodes without outputs are there for their effects, and are kept if there are resources to
  // affect.
  std::vector<const Node*> Schedule(const Names& outputs, const Names& inputs,
                                    std::vector<bool>& needed) const {
    for (const std::string& name : outputs) {
      if (!resources_.contains(name)) needed[tensors_.at(name)] = true;
    }
    const std::set<std::string> given(inputs.begin(), inputs.end());
    const auto is_wanted = [&](int index) {
      return needed[index] && !given.contains(main().tensors[index].name);
    };
    const auto is_changed = [&](int index) {
      return index >= 0 && needed[index] && main().tensors[index].is_variable;
    };
    bool reads_resources = std::ranges::any_of(
        outputs, [&](const std::string& name) { return resources_.contains(name); });
    std::vector<const Node*> nodes;
    for (auto node = main().nodes.rbegin(); node != main().nodes.rend(); ++node) {
      if (std::ranges::none_of(node->outputs, is_wanted) &&
          std::ranges::none_of(node->inputs, is_changed) &&
          !(node->outputs.empty() && reads_resources)) {
        continue;
      }
      reads_resources |=
          node->name == "READ_VARIABLE" || node->name == "IF" || node->name == "WHILE";
      nodes.push_back(&*node);
      for (int input : node->inputs) {
        if (input >= 0) needed[input] = true;
      }
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  absl::Status CheckSupported(std::vector<const Node*> pending) const {
    MissingOperators missing;
    std::set<int64_t> seen = {0};
    while (!pending.empty()) {
      const Node& node = *pending.back();
      pending.pop_back();
      if (node.entry == nullptr) ++missing[node.name];
      for (const char* option : {"first", "second"}) {
        const auto setting = node.options.find(option);
        const int64_t* index =
            setting != node.options.end() ? std::get_if<int64_t>(&setting->second) : nullptr;
        if (index == nullptr || *index < 0 || *index >= std::ssize(graphs_) ||
            !seen.insert(*index).second)
          continue;
        for (const Node& inner : graphs_[*index].nodes) pending.push_back(&inner);
      }
    }
    return RefuseAll(missing);
  }

  std::vector<Graph> graphs_;
  std::map<std::string, int> tensors_;    // Of the main graph, by name.
  std::map<std::string, int> resources_;  // A tensor that is read from each.
};

}  // namespace
}  // namespace tflite

bool IsTflite(const SourceModel& source) {
  return source.contents.bytes.size() >= 8 && source.contents.bytes.substr(4, 4) == "TFL3";
}

absl::Status ImportTflite(const SourceModel& source, const ImportOptions& options,
                          ir::Module& module, ir::Builder& builder) {
  VMEXE_ASSIGN_OR_RETURN(std::vector<tflite::Graph> graphs, tflite::ReadGraphs(source));
  return tflite::ModelImporter(std::move(graphs)).Import(options, module, builder);
}

std::string TfliteOperatorList() { return ListOperators(tflite::OperatorNames()); }

}  // namespace vmexe
