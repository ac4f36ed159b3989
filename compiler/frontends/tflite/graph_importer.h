// Walks the graphs of a TFLite model, lowers each node, and follows the variables.
#ifndef VMEXE_COMPILER_FRONTENDS_TFLITE_GRAPH_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_TFLITE_GRAPH_IMPORTER_H_

#include <map>
#include <string>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/frontends/tflite/node_context.h"

namespace vmexe {
namespace tflite {

class GraphImporter final : private Surroundings {
 public:
  GraphImporter(const std::vector<Graph>& graphs, ir::Builder& builder)
      : graphs_(graphs), builder_(builder) {}

  // The caller's value stands, whatever the model's initialization assigns.
  void GiveResource(const std::string& name, Value* value) {
    resources_[name] = {.value = value, .is_given = true};
  }

  // Imports these nodes of the main graph. `values` has an entry for each tensor, which is null
  // unless it is given.
  void ImportMain(const std::vector<const Node*>& nodes, Values values);
  // Afterwards, these are their last values.
  Value* TensorValue(int index) { return Lookup(main_, index); }
  Value* ResourceValue(const std::string& name) { return ReadResource(HandleOf(name)); }

 private:
  struct Scope {
    const Graph* graph = nullptr;
    Values values;
  };
  struct Resource {
    Value* handle = nullptr;
    Value* value = nullptr;
    bool is_given = false;
  };

  const Graph* GraphAt(int64_t index) override;
  Values ImportGraph(int64_t index, const Values& inputs, bool conditional) override;
  void Assign(const Tensor& variable, Value* value) override;
  void AssignResource(const Value* handle, Value* value) override;
  Value* ReadResource(const Value* handle) override;
  Value* HandleOf(const std::string& name) override;

  void ImportNode(const Node& node, Scope& scope);
  Value* Lookup(Scope& scope, int index);
  Resource* ResourceOf(const Value* handle);

  const std::vector<Graph>& graphs_;
  ir::Builder& builder_;
  Scope main_;
  std::vector<int64_t> open_graphs_ = {0};
  int open_conditionals_ = 0;
  std::map<std::string, Resource> resources_;
  HashMap<const Tensor*, Value*> constants_;
};

}  // namespace tflite
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TFLITE_GRAPH_IMPORTER_H_
