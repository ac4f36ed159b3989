// Walks graphs, subgraphs and model-local functions, and lowers each node.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_GRAPH_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_GRAPH_IMPORTER_H_

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/frontends/onnx/node_context.h"
#include "compiler/frontends/onnx/schedule.h"
#include "compiler/frontends/onnx/tensors.h"

namespace vmexe {
namespace onnx {

inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 29;

class GraphImporter final : private Surroundings {
 public:
  GraphImporter(std::shared_ptr<const Model> model, TensorReader& tensors, ir::Builder& builder);

  // Names all the operators of the schedule, at any depth, that have no lowering.
  absl::Status CheckSupported(const Schedule& schedule) const;

  int64_t opset() const;
  Containers& containers() override { return containers_; }

  // Errors go to the builder.
  Values ImportMain(const Schedule& schedule, absl::Span<const std::string> input_names,
                    const Values& inputs, absl::Span<const std::string> output_names);

 private:
  // The names of one graph or function body.
  struct Scope {
    Scope* outer = nullptr;  // Null for the main graph and for a function.
    int64_t opset = 0;
    const AttributeMap* arguments = nullptr;    // Of the enclosing function.
    HashMap<absl::string_view, Value*> values;  // Null for an omitted input.
    HashMap<absl::string_view, const Tensor*> initializers;
    HashMap<absl::string_view, std::string> unsupported;  // What each is.
  };

  HashMap<const Value*, Value*>& unrounded() override { return unrounded_; }
  Value* ImportTensor(const Tensor& tensor) override;
  Values ImportSubgraph(const Graph& graph, const Values& inputs) override;
  Values ImportFunction(const LocalFunction& function, const Values& inputs,
                        AttributeMap arguments);

  void AddInitializers(const Graph& graph, Scope& scope);
  Values ImportBody(const Nodes& nodes, Scope& scope, absl::Span<const std::string> outputs);
  Values ImportScheduled(const Schedule& schedule, Scope& scope,
                         absl::Span<const std::string> outputs);
  void ImportNode(const Node& node);
  AttributeMap AttributesOf(const Node& node) const;
  Value* Lookup(const std::string& name);

  const LocalFunction* FunctionFor(const Node& node) const;

  std::shared_ptr<const Model> model_;
  ir::Builder& builder_;
  Containers containers_;
  HashMap<const Value*, Value*> unrounded_;
  TensorReader& tensors_;

  HashMap<std::tuple<absl::string_view, absl::string_view, absl::string_view>, const LocalFunction*>
      functions_;
  Scope* scope_ = nullptr;
  std::vector<const LocalFunction*> inlining_;
};

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_GRAPH_IMPORTER_H_
