#include "compiler/frontends/onnx/graph_importer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "compiler/frontends/entry.h"
#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

bool IsDefaultDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string FullName(const Node& node) {
  return IsDefaultDomain(node.domain()) ? node.op_type()
                                        : absl::StrCat(node.domain(), ".", node.op_type());
}

const OperatorEntry* LoweringFor(const Node& node) { return OperatorNamed(FullName(node)); }

int64_t OpsetIn(const google::protobuf::RepeatedPtrField<Opset>& opsets, int64_t fallback) {
  const auto found = std::ranges::find_if(
      opsets, [](const Opset& opset) { return IsDefaultDomain(opset.domain()); });
  return found != opsets.end() ? found->version() : fallback;
}

}  // namespace

GraphImporter::GraphImporter(std::shared_ptr<const Model> model, TensorReader& tensors,
                             ir::Builder& builder)
    : model_(std::move(model)), builder_(builder), containers_(builder), tensors_(tensors) {
  for (const LocalFunction& function : model_->functions()) {
    functions_[{function.domain(), function.name(), function.overload()}] = &function;
  }
}

int64_t GraphImporter::opset() const { return OpsetIn(model_->opsets(), 0); }

const LocalFunction* GraphImporter::FunctionFor(const Node& node) const {
  const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
  return found != functions_.end() ? found->second : nullptr;
}

absl::Status GraphImporter::CheckSupported(const Schedule& schedule) const {
  MissingOperators missing;
  HashSet<const LocalFunction*> seen;
  std::vector<const Node*> pending = schedule.nodes;
  const auto add = [&](const Nodes& nodes) {
    pending.insert(pending.end(), nodes.pointer_begin(), nodes.pointer_end());
  };
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    for (const Attribute& attribute : node.attributes()) add(attribute.graph().nodes());
    if (const LocalFunction* function = FunctionFor(node)) {
      if (seen.insert(function).second) add(function->nodes());
    } else if (LoweringFor(node) == nullptr) {
      ++missing[FullName(node)];
    }
  }
  return RefuseAll(missing, absl::StrCat("the model (opset ", opset(), ")"));
}

Values GraphImporter::ImportMain(const Schedule& schedule,
                                 absl::Span<const std::string> input_names, const Values& inputs,
                                 absl::Span<const std::string> output_names) {
  Scope scope = {.opset = opset()};
  AddInitializers(model_->graph(), scope);
  for (size_t i = 0; i < inputs.size(); ++i) scope.values[input_names[i]] = inputs[i];
  return ImportScheduled(schedule, scope, output_names);
}

Value* GraphImporter::ImportTensor(const Tensor& tensor) {
  absl::StatusOr<HostTensor> read = tensors_.Read(tensor, model_);
  if (read.ok()) return builder_.Constant(*std::move(read));
  builder_.Fail(WithContext(read.status(), absl::StrCat("tensor '", tensor.name(), "'")));
  return builder_.Placeholder();
}

Values GraphImporter::ImportSubgraph(const Graph& graph, const Values& inputs) {
  Scope scope = {.outer = scope_, .opset = scope_->opset, .arguments = scope_->arguments};
  AddInitializers(graph, scope);
  if (graph.inputs_size() < std::ssize(inputs)) {
    builder_.Fail(
        InvalidFile("a subgraph has ", graph.inputs_size(), " inputs, expected ", inputs.size()));
  }
  for (int i = 0; i < graph.inputs_size() && i < std::ssize(inputs); ++i) {
    scope.values[graph.inputs(i).name()] = inputs[i];
  }
  return ImportBody(graph.nodes(), scope, OutputNames(graph));
}

Values GraphImporter::ImportFunction(const LocalFunction& function, const Values& inputs,
                                     AttributeMap arguments) {
  if (std::ranges::contains(inlining_, &function)) {
    builder_.Fail(InvalidFile("function '", function.name(), "' calls itself"));
  }
  if (inlining_.size() == ir::kMaxRegionDepth) {
    builder_.Fail(Unsupported("functions nest deeper than the limit of ", ir::kMaxRegionDepth));
  }
  if (std::ssize(inputs) > function.inputs_size()) {
    builder_.Fail(InvalidFile("function '", function.name(), "' is given too many inputs"));
  }
  for (const Attribute& fallback : function.defaults()) {
    arguments.emplace(fallback.name(), &fallback);
  }
  Scope scope = {.opset = OpsetIn(function.opsets(), scope_->opset), .arguments = &arguments};
  for (int i = 0; i < function.inputs_size(); ++i) {
    scope.values[function.inputs(i)] = i < std::ssize(inputs) ? inputs[i] : nullptr;
  }
  inlining_.push_back(&function);
  Values results =
      ImportBody(function.nodes(), scope,
                 std::vector<std::string>(function.outputs().begin(), function.outputs().end()));
  inlining_.pop_back();
  return results;
}

void GraphImporter::AddInitializers(const Graph& graph, Scope& scope) {
  if (!graph.sparse_initializers().empty()) {
    builder_.Fail(Unsupported("sparse initializers are not supported"));
  }
  for (const Tensor& initializer : graph.initializers()) {
    scope.initializers[initializer.name()] = &initializer;
  }
}

Values GraphImporter::ImportBody(const Nodes& nodes, Scope& scope,
                                 absl::Span<const std::string> outputs) {
  const absl::StatusOr<Schedule> schedule = ScheduleNodes(nodes, outputs, {});
  if (!schedule.ok()) builder_.Fail(schedule.status());
  return builder_.status().ok() ? ImportScheduled(*schedule, scope, outputs) : Values();
}

Values GraphImporter::ImportScheduled(const Schedule& schedule, Scope& scope,
                                      absl::Span<const std::string> outputs) {
  Scope* const caller = std::exchange(scope_, &scope);
  const std::string origin = builder_.origin();
  for (const Node* node : schedule.nodes) {
    if (builder_.status().ok()) ImportNode(*node);
  }
  builder_.set_origin(origin);
  Values results;
  for (const std::string& name : outputs) {
    Value* value = Lookup(name);
    if (value == nullptr) builder_.Fail(InvalidFile("the output '", name, "' has no value"));
    results.push_back(value != nullptr ? value : builder_.Placeholder());
  }
  scope_ = caller;
  return results;
}

void GraphImporter::ImportNode(const Node& node) {
  builder_.set_origin(inlining_.empty() ? Describe(node)
                                        : absl::StrCat(Describe(node), " in function '",
                                                       inlining_.back()->name(), "'"));
  Values inputs;
  for (const std::string& name : node.inputs()) inputs.push_back(Lookup(name));
  Values results;
  if (const LocalFunction* function = FunctionFor(node)) {
    results = ImportFunction(*function, inputs, AttributesOf(node));
  } else if (scope_->opset < kOldestOpset || scope_->opset > kNewestOpset) {
    builder_.Fail(Unsupported("only opsets ", kOldestOpset, " to ", kNewestOpset,
                              " are supported; onnx.version_converter can convert the model"));
  } else {
    const OperatorEntry& entry = *LoweringFor(node);
    NodeContext context(node, scope_->opset, std::move(inputs), AttributesOf(node), entry.halves,
                        builder_, *this);
    results = context.Finish(entry.lower(context));
  }
  // Outputs without a lowering, such as those of training, fail only if they are read.
  for (int i = 0; i < node.outputs_size(); ++i) {
    if (i < std::ssize(results)) {
      scope_->values.try_emplace(node.outputs(i), results[i]);
    } else {
      scope_->unsupported[node.outputs(i)] = absl::StrCat("output ", i, " of ", Describe(node));
    }
  }
}

AttributeMap GraphImporter::AttributesOf(const Node& node) const {
  AttributeMap attributes;
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.reference().empty()) {
      attributes[attribute.name()] = &attribute;
    } else if (scope_->arguments != nullptr && scope_->arguments->contains(attribute.reference())) {
      attributes[attribute.name()] = scope_->arguments->at(attribute.reference());
    }
  }
  return attributes;
}

Value* GraphImporter::Lookup(const std::string& name) {
  if (name.empty()) return nullptr;
  for (Scope* scope = scope_; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->values.find(name); found != scope->values.end()) {
      return found->second;
    }
    if (const auto found = scope->initializers.find(name); found != scope->initializers.end()) {
      return scope->values[found->first] = ImportTensor(*found->second);
    }
    if (const auto found = scope->unsupported.find(name); found != scope->unsupported.end()) {
      builder_.Fail(Unsupported(found->second, " is not supported"));
    }
  }
  builder_.Fail(InvalidFile("nothing defines the tensor '", name, "'"));
  return builder_.Placeholder();
}

}  // namespace onnx
}  // namespace vmexe
