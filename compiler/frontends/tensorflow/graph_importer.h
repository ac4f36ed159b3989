// Walks a graph and the functions that it calls, and lowers each node when it is first needed.
#ifndef VMEXE_COMPILER_FRONTENDS_TENSORFLOW_GRAPH_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_TENSORFLOW_GRAPH_IMPORTER_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/frontends/entry.h"
#include "compiler/frontends/tensorflow/dataflow.h"
#include "compiler/frontends/tensorflow/node_context.h"

namespace vmexe {
namespace tensorflow {

class GraphImporter final : private Surroundings {
 public:
  GraphImporter(const Graph& graph, ir::Builder& builder);

  // `flow` must be analyzed. Errors go to the builder.
  Values Import(const Dataflow& flow, const Edges& inputs, const Values& values,
                const Edges& outputs);

  // Among the needed nodes and the functions that they call. Some may be in branches that constant
  // conditions rule out.
  MissingOperators FindMissing(const Dataflow& flow);

 private:
  struct Scope {
    Value* Find(Edge edge) const;

    const Dataflow& flow;
    const Scope* outer = nullptr;
    HashMap<Edge, Value*> values;
  };
  struct Callee {
    std::unique_ptr<Dataflow> flow;
    Edges arguments;
    Edges results;
    bool is_open = false;
  };

  TensorLists& lists() override { return lists_; }
  Values Call(const std::string& function, const Values& arguments) override;
  std::vector<bool> PassedThrough(const std::string& function, size_t count) override;

  absl::StatusOr<Callee*> CalleeNamed(const std::string& name);
  Values Evaluate(const Edges& targets, Scope& scope);
  Values EvaluateWithin(const Edges& targets, const Scope& outer,
                        const std::vector<int>& merges = {}, const Values& state = {});
  void ImportNode(int index, Scope& scope);
  Values Lower(const Node& node, Values inputs);
  Values ImportConditional(const Construct& conditional, Scope& scope);
  Values ImportLoop(const Construct& loop, Scope& scope);

  ir::Builder& builder_;
  TensorLists lists_;
  HashMap<std::string, const Function*> functions_;
  std::map<std::string, Callee> callees_;
  int depth_ = 0;
  HashMap<const Node*, Values> constants_;
};

Names OperatorNames();

}  // namespace tensorflow
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TENSORFLOW_GRAPH_IMPORTER_H_
