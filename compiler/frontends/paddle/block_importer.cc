#include "compiler/frontends/paddle/block_importer.h"

#include <algorithm>

namespace vmexe {
namespace paddle {
namespace {

Names Joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The variables of all operands from `first` on.
Names OperandsFrom(const Node& node, size_t first) {
  Names names;
  for (size_t i = first; i < node.operands.size(); ++i)
    names = Joined(std::move(names), node.operands[i].variables);
  return names;
}

}  // namespace

void AddReads(const Node& node, NameSet& names) {
  for (const Operand& operand : node.operands)
    names.insert(operand.variables.begin(), operand.variables.end());
  for (const Block& block : node.blocks) {
    names.insert(block.results.begin(), block.results.end());
    for (const Node& inner : block.nodes) AddReads(inner, names);
  }
}

void AddWrites(const Node& node, NameSet& names) {
  names.insert(node.outputs.begin(), node.outputs.end());
  names.insert(node.overwritten);
  for (const Block& block : node.blocks) {
    for (const Node& inner : block.nodes) AddWrites(inner, names);
  }
}

Values BlockImporter::Import(const std::vector<const Node*>& nodes, const Names& inputs,
                             const Values& values, const Names& outputs) {
  read_.insert(outputs.begin(), outputs.end());
  for (const Node* node : nodes) AddReads(*node, read_);
  Scope scope;
  Write(inputs, values, scope);
  for (const Node* node : nodes) ImportNode(*node, scope);
  builder_.set_origin("");
  Values results = Read(outputs, scope);
  if (std::ranges::any_of(results, [&](const Value* result) { return lists_.IsList(result); })) {
    builder_.Fail(Unsupported("a list of tensors cannot be an output"));
  }
  return results;
}

Value* BlockImporter::Find(const std::string& name, const Scope& scope) {
  for (const Scope* around = &scope; around != nullptr; around = around->outer) {
    if (const auto found = around->values.find(name); found != around->values.end())
      return found->second;
  }
  const auto weight = weights_.find(name);
  const auto variable = program_.variables.find(name);
  const bool is_list = variable != program_.variables.end() && variable->second.is_list;
  if (weight == weights_.end()) return is_list ? Blank(name, nullptr) : nullptr;
  Value*& constant = constants_[name];
  return constant != nullptr ? constant : constant = builder_.Constant(weight->second);
}

Values BlockImporter::Read(const Names& names, const Scope& scope) {
  Values values;
  for (const std::string& name : names) {
    Value* value = Find(name, scope);
    if (value == nullptr)
      builder_.Fail(Unsupported("'", name,
                                "' is given no value, or only by an output that is not supported"));
    values.push_back(value != nullptr ? value : builder_.Placeholder());
  }
  return values;
}

Value* BlockImporter::Blank(const std::string& name, const Value* like) {
  const Variable declared =
      program_.variables.contains(name) ? program_.variables.at(name) : Variable();
  const DType dtype = like != nullptr ? like->type.dtype : builder_.Unwrap(declared.dtype);
  if (declared.is_list)
    return lists_.Wrap({builder_.Unwrap(declared.dtype), Join(builder_, {0}), std::nullopt});
  std::vector<int64_t> sizes = declared.sizes;
  if (like != nullptr && like->type.shape) {
    sizes.clear();
    for (Dim size : *like->type.shape) sizes.push_back(size.known() ? size.value() : 0);
  }
  for (int64_t& size : sizes) size = std::max<int64_t>(size, 0);
  return Term(builder_, Scalar(builder_, dtype, 0)).Expand({List(builder_, sizes)});
}

void BlockImporter::Write(const Names& names, const Values& values, Scope& scope) {
  for (size_t i = 0; i < std::min(names.size(), values.size()); ++i) {
    if (!names[i].empty() && values[i] != nullptr) scope.values[names[i]] = values[i];
  }
}

void BlockImporter::ImportNode(const Node& node, Scope& scope) {
  if (!builder_.status().ok()) return;
  builder_.set_origin(
      absl::StrCat("node '", node.outputs.empty() ? "" : node.outputs[0], "' (", node.type, ")"));
  if (node.entry->lower != nullptr) {
    const Values results = Lower(node, scope);
    Write(node.outputs, results, scope);
    return Write({node.overwritten}, results, scope);
  }
  if (node.blocks.empty() || node.operands.empty() || node.operands[0].variables.size() != 1) {
    return builder_.Fail(InvalidFile("it needs a block and one condition"));
  }
  node.type == "while" ? ImportLoop(node, scope) : ImportConditional(node, scope);
}

Values BlockImporter::Lower(const Node& node, const Scope& scope) {
  const bool takes_lists = node.entry->lower == OperatorNamed("assign")->lower ||
                           node.type.find("array") != std::string::npos ||
                           node.type == "select_input";
  std::vector<Values> operands;
  for (const Operand& operand : node.operands) {
    operands.push_back(operand.constant ? Values{ConstantOf(builder_, *operand.constant)}
                                        : Read(operand.variables, scope));
    for (const Value* value : operands.back()) {
      if (lists_.IsList(value) && !takes_lists)
        builder_.Fail(Unsupported("a list of tensors is not supported here"));
    }
  }
  Values results = node.entry->lower(NodeContext(builder_, node, std::move(operands), lists_));
  // Before Paddle 2.5 there were no scalars, and a single number was declared as a list of one.
  for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
    const auto declared = program_.variables.find(node.outputs[i]);
    if (results[i] != nullptr && results[i]->type.HasRank(0) &&
        declared != program_.variables.end() && declared->second.sizes == std::vector<int64_t>{1}) {
      results[i] = Term(builder_, results[i]).Flat();
    }
  }
  return results;
}

Values BlockImporter::ImportBlock(const Block& block, const Scope& outer, const Names& inputs,
                                  const Values& values, const Names& outputs) {
  Scope scope = {&outer};
  Write(inputs, values, scope);
  for (const Node& node : block.nodes) ImportNode(node, scope);
  return Read(outputs, scope);
}

Names BlockImporter::Assigned(const Node& node, const Scope& scope) {
  NameSet written;
  for (const Node& inner : node.blocks[0].nodes) AddWrites(inner, written);
  for (const Node& inner : node.blocks.back().nodes) AddWrites(inner, written);
  Names assigned;
  for (const std::string& name : written) {
    const bool is_output = node.is_older && std::ranges::contains(node.outputs, name);
    if (read_.contains(name) && (is_output || scope.Holds(name))) assigned.push_back(name);
  }
  return assigned;
}

void BlockImporter::ImportConditional(const Node& node, Scope& scope) {
  const Term condition(builder_, Read(node.operands[0].variables, scope)[0]);
  const Names assigned = Assigned(node, scope);
  const auto arm = [&](const Block& block) {
    return ImportBlock(block, scope, {}, {}, Joined(block.results, assigned));
  };
  Values taken;
  const auto otherwise = [&] {
    if (!node.is_older) return arm(node.blocks.back());
    Values kept;
    for (size_t i = 0; i < assigned.size(); ++i) {
      Value* old = Find(assigned[i], scope);
      kept.push_back(old != nullptr ? old
                                    : Blank(assigned[i], i < taken.size() ? taken[i] : nullptr));
    }
    return kept;
  };
  const Values results =
      lists_.If(condition, [&] { return taken = arm(node.blocks[0]); }, otherwise);
  Write(node.is_older ? assigned : Joined(node.outputs, assigned), results, scope);
}

// The state is the condition, the block's parameters, and the variables that it assigns to.
void BlockImporter::ImportLoop(const Node& node, Scope& scope) {
  const Block& body = node.blocks[0];
  const Names& condition = node.operands[0].variables;
  Names assigned = Assigned(node, scope);
  std::erase(assigned, condition[0]);
  const Names state = Joined(Joined(condition, body.parameters), assigned);
  const Names next = Joined(node.is_older ? condition : body.results, assigned);
  Values initial = Read(OperandsFrom(node, 0), scope);
  for (const std::string& name : assigned)
    initial.push_back(Find(name, scope) != nullptr ? Find(name, scope) : Blank(name, nullptr));
  if (initial.size() != state.size() || next.size() != state.size())
    return builder_.Fail(InvalidFile("the block does not fit the loop"));
  std::vector<bool> fixed(state.size());
  for (size_t i = 1; i <= body.parameters.size(); ++i)
    fixed[i] = next[i] == state[i] && !lists_.IsList(initial[i]);
  // A variable that only the loop gives a meaning starts as a marker of any type.
  for (size_t i = 0; i < state.size(); ++i) {
    const auto declared = program_.variables.find(state[i]);
    if (!lists_.IsList(initial[i]) && declared != program_.variables.end())
      initial[i] =
          Cast(builder_, initial[i], declared->second.dtype.value_or(initial[i]->type.dtype));
  }
  const Values finals = lists_.While(
      initial, fixed, [](const Values& values) { return values[0]; },
      [&](const Values& values) { return ImportBlock(body, scope, state, values, next); });
  Write(node.is_older ? state : Joined(Joined({""}, node.outputs), assigned), finals, scope);
}

}  // namespace paddle
}  // namespace vmexe
