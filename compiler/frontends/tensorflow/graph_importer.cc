#include "compiler/frontends/tensorflow/graph_importer.h"

#include <algorithm>
#include <set>

#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tensorflow {
namespace {

const OperatorEntry* FindAmong(std::initializer_list<OperatorEntries> files,
                               const std::string& op) {
  for (OperatorEntries entries : files) {
    for (const OperatorEntry& entry : entries) {
      if (op == entry.name) return &entry;
    }
  }
  return nullptr;
}

const OperatorEntry* TakingAnything(const std::string& op) {
  return FindAmong({ControlOperators(), ListOperators()}, op);
}
const OperatorEntry* TakingTensors(const std::string& op) {
  return FindAmong({DetectionOperators(), LayerOperators()}, op);
}

// Of the operators that have as many outputs as an attribute says.
int NumOutputs(const Node& node) {
  const int64_t count =
      std::max(AttributeOf(node, "num_split").integer(), AttributeOf(node, "num").integer());
  return static_cast<int>(std::clamp<int64_t>(count, 1, kMaxOutputs));
}

}  // namespace

Value* GraphImporter::Scope::Find(Edge edge) const {
  const auto found = values.find(edge);
  return found != values.end() ? found->second : outer != nullptr ? outer->Find(edge) : nullptr;
}

GraphImporter::GraphImporter(const Graph& graph, ir::Builder& builder)
    : builder_(builder), lists_(builder) {
  for (const Function& function : graph.library().functions())
    functions_[function.signature().name()] = &function;
}

Values GraphImporter::Import(const Dataflow& flow, const Edges& inputs, const Values& values,
                             const Edges& outputs) {
  Scope scope = {flow};
  for (size_t i = 0; i < inputs.size(); ++i) scope.values[inputs[i]] = values[i];
  const std::string origin = builder_.origin();
  Values results = Evaluate(outputs, scope);
  builder_.set_origin(origin);
  if (depth_ == 0 &&
      std::ranges::any_of(results, [&](const Value* result) { return lists_.IsList(result); })) {
    builder_.Fail(Unsupported("a list of tensors cannot be an output"));
  }
  return results;
}

MissingOperators GraphImporter::FindMissing(const Dataflow& flow) {
  MissingOperators missing;
  std::vector<const Dataflow*> pending = {&flow};
  std::set<std::string> seen;
  const auto visit = [&](const std::string& function) {
    const absl::StatusOr<Callee*> callee = CalleeNamed(function);
    if (callee.ok() && seen.insert(function).second) pending.push_back((*callee)->flow.get());
    return callee.ok();
  };
  while (!pending.empty()) {
    const Dataflow& current = *pending.back();
    pending.pop_back();
    for (int index : current.needed()) {
      const Node& node = current.node(index);
      for (const Node::Entry& entry : node.attributes()) {
        if (entry.value().has_function()) visit(entry.value().function().name());
        for (const Attribute::Callee& branch : entry.value().list().functions())
          visit(branch.name());
      }
      const std::string& op = node.op();
      if (!TakingAnything(op) && !TakingTensors(op) && !tf_family::LoweringNamed(op) && !visit(op))
        ++missing[op];
    }
  }
  return missing;
}

absl::StatusOr<GraphImporter::Callee*> GraphImporter::CalleeNamed(const std::string& name) {
  if (const auto known = callees_.find(name); known != callees_.end()) return &known->second;
  if (!functions_.contains(name)) return InvalidFile("the function '", name, "' does not exist");
  const Function& function = *functions_[name];
  Callee callee;
  Names arguments;
  for (const Function::Argument& argument : function.signature().inputs()) {
    callee.arguments.push_back({Edge::kArguments, static_cast<int>(arguments.size())});
    arguments.push_back(argument.name());
  }
  callee.flow = std::make_unique<Dataflow>(function.nodes(), arguments);
  for (const Function::Argument& output : function.signature().outputs()) {
    const auto result = std::ranges::find_if(
        function.results(),
        [&](const Function::Result& other) { return other.output() == output.name(); });
    VMEXE_ASSIGN_OR_RETURN(
        callee.results.emplace_back(),
        callee.flow->EdgeNamed(result != function.results().end() ? result->tensor()
                                                                  : output.name()));
  }
  VMEXE_RETURN_IF_ERROR(callee.flow->Analyze(callee.results, {}));
  return &(callees_[name] = std::move(callee));
}

Values GraphImporter::Call(const std::string& function, const Values& arguments) {
  Callee* callee = builder_.Unwrap(CalleeNamed(function));
  if (callee == nullptr) return {};
  if (callee->is_open) builder_.Fail(Unsupported("the function '", function, "' calls itself"));
  if (depth_ == ir::kMaxRegionDepth)
    builder_.Fail(Unsupported("functions nest deeper than the limit of ", depth_));
  if (arguments.size() != callee->arguments.size())
    builder_.Fail(
        InvalidFile("the function '", function, "' is given ", arguments.size(), " arguments"));
  if (!builder_.status().ok()) return {};
  callee->is_open = true;
  ++depth_;
  Values results = Import(*callee->flow, callee->arguments, arguments, callee->results);
  --depth_;
  callee->is_open = false;
  return results;
}

std::vector<bool> GraphImporter::PassedThrough(const std::string& function, size_t count) {
  std::vector<bool> fixed(count);
  const Callee* callee = builder_.Unwrap(CalleeNamed(function));
  for (size_t i = 0;
       callee != nullptr && i < std::min({count, callee->arguments.size(), callee->results.size()});
       ++i) {
    fixed[i] = callee->flow->Unaliased(callee->results[i]) == callee->arguments[i];
  }
  return fixed;
}

// Graphs are too deep for recursion, so only control flow recurses.
Values GraphImporter::Evaluate(const Edges& targets, Scope& scope) {
  HashSet<int> open;
  for (Edges stack(targets.rbegin(), targets.rend()); !stack.empty() && builder_.status().ok();) {
    const Edge edge = stack.back();
    if (scope.Find(edge) != nullptr) {
      stack.pop_back();
      continue;
    }
    const Construct* construct = scope.flow.ConstructOf(edge.node);
    const Edges& inputs = construct != nullptr ? construct->inputs : scope.flow.InputsOf(edge.node);
    const size_t height = stack.size();
    std::copy_if(inputs.rbegin(), inputs.rend(), std::back_inserter(stack),
                 [&](Edge input) { return scope.Find(input) == nullptr; });
    builder_.set_origin(Describe(scope.flow.node(edge.node)));
    if (stack.size() > height) {
      if (!open.insert(edge.node).second)
        builder_.Fail(Unsupported("it is read outside its loop, or depends on itself"));
      continue;
    }
    ImportNode(edge.node, scope);
    if (scope.Find(edge) == nullptr)
      builder_.Fail(Unsupported("output ", edge.output, " is not supported"));
  }
  Values results;
  for (const Edge target : targets)
    results.push_back(builder_.status().ok() ? scope.Find(target) : builder_.Placeholder());
  return results;
}

Values GraphImporter::EvaluateWithin(const Edges& targets, const Scope& outer,
                                     const std::vector<int>& merges, const Values& state) {
  Scope scope = {outer.flow, &outer};
  for (size_t i = 0; i < merges.size(); ++i) scope.values[{merges[i], 0}] = state[i];
  if (++depth_ > ir::kMaxRegionDepth)
    builder_.Fail(Unsupported("control flow nests deeper than the limit of ", ir::kMaxRegionDepth));
  Values results = Evaluate(targets, scope);
  --depth_;
  return results;
}

void GraphImporter::ImportNode(int index, Scope& scope) {
  if (const Construct* construct = scope.flow.ConstructOf(index)) {
    const Values results = construct->loop != nullptr ? ImportLoop(*construct, scope)
                                                      : ImportConditional(*construct, scope);
    for (size_t i = 0; i < results.size(); ++i)
      scope.values[{construct->results[i], 0}] = results[i];
    return;
  }
  const Node& node = scope.flow.node(index);
  Values inputs;
  for (const Edge input : scope.flow.InputsOf(index)) inputs.push_back(scope.Find(input));
  // A loop's body is built several times, but its weights are read once.
  const auto known = constants_.find(&node);
  const Values results = known != constants_.end() ? known->second : Lower(node, std::move(inputs));
  if (node.op() == "Const" && results[0]->constant) constants_[&node] = results;
  for (int i = 0; i < std::ssize(results); ++i) scope.values.try_emplace({index, i}, results[i]);
}

Values GraphImporter::Lower(const Node& node, Values inputs) {
  const auto context = [&] {
    return NodeContext({builder_, inputs, SettingsOf(node), NumOutputs(node)}, node, *this);
  };
  if (const OperatorEntry* entry = TakingAnything(node.op())) return entry->lower(context());
  if (functions_.contains(node.op())) return Call(node.op(), inputs);

  // Half-precision floats are computed in float32.
  std::optional<DType> half;
  for (Value*& input : inputs) {
    if (lists_.IsList(input)) builder_.Fail(Unsupported("a list of tensors is not supported here"));
    if (IsHalf(input->type.dtype) && node.op() != "Cast") half = input->type.dtype;
    input = Term(builder_, input).Widened();
  }
  Values results;
  if (const OperatorEntry* entry = TakingTensors(node.op())) {
    results = entry->lower(context());
  } else if (const tf_family::Lower lower = tf_family::LoweringNamed(node.op())) {
    results = lower(context());
  } else {
    builder_.Fail(Unsupported("the operator is not supported"));
  }
  const bool gives_float32 = node.op() == "ResizeBilinear" || node.op() == "CropAndResize";
  for (Value*& result : results) {
    if (half && !gives_float32 && result->type.dtype == DType::kFloat32)
      result = Cast(builder_, result, *half);
  }
  return results;
}

Values GraphImporter::ImportConditional(const Construct& conditional, Scope& scope) {
  const auto arm = [&](bool side) {
    return [&, side] { return EvaluateWithin(conditional.sides[side], scope); };
  };
  return lists_.If(Term(builder_, Evaluate({conditional.condition}, scope)[0]), arm(true),
                   arm(false));
}

Values GraphImporter::ImportLoop(const Construct& loop, Scope& scope) {
  Edges first;
  Edges later;
  std::vector<bool> fixed;
  for (int merge : loop.merges) {
    first.push_back(scope.flow.InputsOf(merge)[0]);
    later.push_back(scope.flow.InputsOf(merge)[1]);
    fixed.push_back(scope.flow.IsFixed(merge));
  }
  const Values finals = lists_.While(
      EvaluateWithin(first, scope), fixed,
      [&](const Values& state) {
        return EvaluateWithin({loop.condition}, scope, loop.merges, state)[0];
      },
      [&](const Values& state) { return EvaluateWithin(later, scope, loop.merges, state); });
  return EvaluateWithin(loop.exits, scope, loop.merges, finals);
}

Names OperatorNames() {
  Names names;
  for (const tf_family::Lowering& lowering : tf_family::AllLowerings())
    names.emplace_back(lowering.name);
  for (OperatorEntries entries :
       {ControlOperators(), ListOperators(), DetectionOperators(), LayerOperators()}) {
    for (const OperatorEntry& entry : entries) names.emplace_back(entry.name);
  }
  return names;
}

}  // namespace tensorflow
}  // namespace vmexe
