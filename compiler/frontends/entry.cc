#include "compiler/frontends/entry.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"

namespace vmexe {

absl::Status CheckNames(const ImportOptions& options, NameTest exists) {
  for (const auto& [names, option] :
       {std::pair{&options.inputs, "--inputs"}, {&options.outputs, "--outputs"}}) {
    std::set<std::string> seen;
    for (const std::string& name : *names) {
      if (name.empty() || !exists(name)) {
        return TypeError(option, " names '", name,
                         "', which is not a tensor of the model's main graph");
      }
      if (!seen.insert(name).second) return TypeError(option, " names '", name, "' twice");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Names> ChooseInputs(const ImportOptions& options, const Names& own,
                                   NameTest is_needed) {
  Names inputs = options.inputs;
  for (const std::string& name : own) {
    if (options.inputs.empty()) {
      if (options.outputs.empty() || is_needed(name)) inputs.push_back(name);
    } else if (is_needed(name) && !std::ranges::contains(inputs, name)) {
      return TypeError("the outputs also need '", name, "', which --inputs leaves out");
    }
  }
  for (const auto& [name, shape] : options.shapes) {
    if (!std::ranges::contains(inputs, name)) {
      return TypeError("--shape names '", name,
                       "', but the inputs are: ", absl::StrJoin(inputs, ", "));
    }
  }
  return inputs;
}

absl::Status OverrideShape(const ImportOptions& options, Port& port) {
  if (const auto shape = options.shapes.find(port.name); shape != options.shapes.end())
    port.shape = shape->second;
  return port.shape ? CheckSizes(*port.shape) : absl::OkStatus();
}

Port PortOfSizes(std::string name, DType dtype, const std::optional<std::vector<int64_t>>& sizes) {
  Port port = {std::move(name), dtype};
  if (!sizes) return port;
  port.shape.emplace();
  for (int64_t size : *sizes) port.shape->push_back({std::max(size, Port::kDynamic), ""});
  return port;
}

std::optional<Port> InferPort(
    const std::string& name,
    absl::FunctionRef<absl::Status(const ImportOptions&, ir::Module&, ir::Builder&)> import) {
  ir::Module upstream;
  ir::Builder builder(upstream);
  if (!import({.outputs = {name}}, upstream, builder).ok() ||
      upstream.functions[0].results.size() != 1)
    return std::nullopt;
  Port port = ir::PortFor(name, upstream.functions[0].body->results[0]->type);
  for (size_t axis = 0; port.shape && axis < port.shape->size(); ++axis)
    (*port.shape)[axis].label.clear();
  return port;
}

absl::Status RefuseAll(const MissingOperators& missing, absl::string_view model) {
  if (missing.empty()) return absl::OkStatus();
  const auto format = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.first, " (", entry.second, entry.second == 1 ? " node)" : " nodes)");
  };
  return Unsupported(
      model, " uses operators that are not supported: ", absl::StrJoin(missing, ", ", format));
}

absl::Status DefineEntry(std::vector<Port> inputs, const Names& outputs,
                         const ImportOptions& options, ir::Module& module, ir::Builder& builder,
                         ir::Builder::Body body) {
  ir::Function& entry = module.functions.emplace_back();
  entry.name = "main";
  for (Port& port : inputs) {
    VMEXE_RETURN_IF_ERROR(
        WithContext(OverrideShape(options, port), absl::StrCat("input '", port.name, "'")));
    entry.parameters.emplace_back(std::move(port));
  }
  for (const std::string& name : outputs) entry.results.push_back({name});
  builder.Define(0, body);
  return builder.status();
}

std::string ListOperators(Names names) {
  std::ranges::sort(names);
  return absl::StrCat(absl::StrJoin(names, ", "), ".\n");
}

}  // namespace vmexe
