#include "compiler/frontends/tflite/graph_importer.h"

#include <algorithm>

#include "compiler/frontends/tflite/operator_table.h"

namespace vmexe {
namespace tflite {

void GraphImporter::ImportMain(const std::vector<const Node*>& nodes, Values values) {
  main_ = {graphs_.data(), std::move(values)};
  for (const Node* node : nodes) ImportNode(*node, main_);
  builder_.set_origin("");
}

const Graph* GraphImporter::GraphAt(int64_t index) {
  if (index < 0 || index >= std::ssize(graphs_))
    builder_.Fail(InvalidFile("subgraph ", index, " does not exist"));
  if (std::ranges::contains(open_graphs_, index))
    builder_.Fail(Unsupported("subgraph ", index, " calls itself"));
  if (open_graphs_.size() > ir::kMaxRegionDepth)
    builder_.Fail(Unsupported("subgraphs nest deeper than the limit of ", ir::kMaxRegionDepth));
  return builder_.status().ok() ? &graphs_[index] : nullptr;
}

Values GraphImporter::ImportGraph(int64_t index, const Values& inputs, bool conditional) {
  const Graph* graph = GraphAt(index);
  if (graph != nullptr && graph->inputs.size() != inputs.size()) {
    builder_.Fail(InvalidFile("subgraph ", index, " has ", graph->inputs.size(),
                              " inputs, expected ", inputs.size()));
  }
  if (!builder_.status().ok()) return {};
  Scope scope = {graph, Values(graph->tensors.size())};
  for (size_t i = 0; i < inputs.size(); ++i) scope.values[graph->inputs[i]] = inputs[i];
  const std::string origin = builder_.origin();
  open_graphs_.push_back(index);
  open_conditionals_ += conditional;
  for (const Node& node : graph->nodes) ImportNode(node, scope);
  open_conditionals_ -= conditional;
  open_graphs_.pop_back();
  builder_.set_origin(origin);
  Values results;
  for (int output : graph->outputs) results.push_back(Lookup(scope, output));
  return results;
}

void GraphImporter::ImportNode(const Node& node, Scope& scope) {
  if (!builder_.status().ok()) return;
  const std::vector<Tensor>& tensors = scope.graph->tensors;
  builder_.set_origin(node.outputs.empty() ? node.name
                                           : absl::StrCat("node '", tensors[node.outputs[0]].name,
                                                          "' (", node.name, ")"));
  Values inputs;
  for (int input : node.inputs) inputs.push_back(input < 0 ? nullptr : Lookup(scope, input));
  NodeContext context(node, *scope.graph, std::move(inputs), builder_, *this);
  const Values results = Lower(*node.entry, context);
  if (!context.Expect(results.size() >= node.outputs.size(), "it has too many outputs")) return;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const Tensor& tensor = tensors[node.outputs[i]];
    if (ResourceOf(results[i]) == nullptr &&
        builder_.Unwrap(tensor.dtype) != results[i]->type.dtype) {
      builder_.Fail(Unsupported("a result of ", Name(tensor.dtype.value_or(DType::kBool)),
                                " is not supported for these inputs"));
    }
    if (scope.values[node.outputs[i]] == nullptr) scope.values[node.outputs[i]] = results[i];
  }
}

Value* GraphImporter::Lookup(Scope& scope, int index) {
  if (scope.values[index] != nullptr) return scope.values[index];
  const Tensor& tensor = scope.graph->tensors[index];
  const auto fail = [&](const absl::Status& error) {
    builder_.Fail(WithContext(error, absl::StrCat("tensor '", tensor.name, "'")));
    return builder_.Placeholder();
  };
  if (!tensor.dtype.ok()) return fail(tensor.dtype.status());
  if (tensor.is_variable && tensor.bytes.empty()) {
    const bool has_zero_point = NodeContext::IsQuantized(tensor);
    const Term zero(
        builder_,
        Scalar(builder_, *tensor.dtype,
               has_zero_point ? static_cast<double>(tensor.quantization.zero_points[0]) : 0));
    return zero.Expand({List(builder_, tensor.sizes)});
  }
  if (tensor.bytes.empty() && !std::ranges::contains(tensor.sizes, 0))
    return fail(InvalidFile("nothing gives it a value"));
  Value*& constant = constants_[&tensor];
  if (constant != nullptr) return constant;
  absl::StatusOr<HostTensor> contents = tensor.Contents();
  return constant =
             contents.ok() ? builder_.Constant(*std::move(contents)) : fail(contents.status());
}

void GraphImporter::Assign(const Tensor& variable, Value* value) {
  if (!builder_.status().ok()) return;
  if (open_graphs_.size() > 1)
    return builder_.Fail(Unsupported("a variable inside a subgraph is not supported"));
  main_.values[&variable - main_.graph->tensors.data()] = value;
}

// A handle only ever stands for its variable, so it is a value that nothing computes.
Value* GraphImporter::HandleOf(const std::string& name) {
  Resource& resource = resources_[name];
  if (resource.handle == nullptr) {
    resource.handle = builder_.Builder::Constant(HostTensor::Allocate(DType::kBool, {0}));
  }
  return resource.handle;
}

GraphImporter::Resource* GraphImporter::ResourceOf(const Value* handle) {
  for (auto& [name, resource] : resources_) {
    if (resource.handle == handle) return &resource;
  }
  return nullptr;
}

void GraphImporter::AssignResource(const Value* handle, Value* value) {
  Resource* resource = ResourceOf(handle);
  if (resource == nullptr || open_conditionals_ > 0) {
    return builder_.Fail(
        Unsupported("assigning to a variable under a condition or in a loop is not supported"));
  }
  const bool initializes = open_graphs_.size() > 1;
  if (!initializes || !resource->is_given) resource->value = value;
}

Value* GraphImporter::ReadResource(const Value* handle) {
  const Resource* resource = ResourceOf(handle);
  if (resource != nullptr && resource->value != nullptr) return resource->value;
  builder_.Fail(Unsupported("a variable is read that has no initial value; --inputs can name it"));
  return builder_.Placeholder();
}

}  // namespace tflite
}  // namespace vmexe
