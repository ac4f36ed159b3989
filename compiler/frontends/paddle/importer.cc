// Decides the program's inputs and outputs, and imports what lies between them.

#include "compiler/frontends/paddle/importer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "compiler/frontends/formats.h"
#include "compiler/frontends/paddle/block_importer.h"

namespace vmexe {
namespace paddle {
namespace {

bool IsJson(absl::string_view bytes) {
  return absl::StartsWith(
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(bytes, "\xEF\xBB\xBF")), "{");
}

// The nodes that compute what is `needed`, which then also holds all that they read.
std::vector<const Node*> Schedule(const Block& main, const Names& given, NameSet& needed) {
  std::vector<const Node*> nodes;
  for (auto node = main.nodes.rbegin(); node != main.nodes.rend(); ++node) {
    NameSet written;
    AddWrites(*node, written);
    const auto is_wanted = [&](const std::string& name) {
      return needed.contains(name) && !std::ranges::contains(given, name);
    };
    if (std::ranges::none_of(written, is_wanted)) continue;
    nodes.push_back(&*node);
    AddReads(*node, needed);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

void CountMissing(const Node& node, MissingOperators& missing) {
  if (node.entry == nullptr) ++missing[node.type];
  for (const Block& block : node.blocks) {
    for (const Node& inner : block.nodes) CountMissing(inner, missing);
  }
}

absl::Status Import(const Program& program, const std::string& path, const ImportOptions& options,
                    ir::Module& module, ir::Builder& builder) {
  const Names& own = program.output_names;
  const auto variable_of = [&](const std::string& name) {
    const auto found = std::ranges::find(own, name);
    return found != own.end() ? program.main.results[found - own.begin()] : name;
  };
  VMEXE_RETURN_IF_ERROR(CheckNames(options, [&](const std::string& name) {
    return program.variables.contains(variable_of(name));
  }));
  const Names outputs = options.outputs.empty() ? own : options.outputs;
  if (outputs.empty())
    return InvalidFile(
        "the program fetches nothing, so it is not one for inference; --outputs can name its "
        "results");
  Names results;
  for (const std::string& name : outputs) results.push_back(variable_of(name));
  NameSet needed(results.begin(), results.end());
  const std::vector<const Node*> nodes = Schedule(program.main, options.inputs, needed);
  MissingOperators missing;
  for (const Node* node : nodes) CountMissing(*node, missing);
  VMEXE_RETURN_IF_ERROR(RefuseAll(missing));

  VMEXE_ASSIGN_OR_RETURN(const Names inputs, ChooseInputs(options, program.main.parameters,
                                                          [&](const std::string& name) {
                                                            return needed.contains(name);
                                                          }));
  std::vector<Port> ports;
  for (const std::string& name : inputs) {
    const Variable variable =
        program.variables.contains(name) ? program.variables.at(name) : Variable();
    if (variable.is_list) return Unsupported("input '", name, "' is a list of tensors");
    if (!variable.dtype.ok())
      return WithContext(variable.dtype.status(), absl::StrCat("input '", name, "'"));
    ports.push_back(PortOfSizes(name, *variable.dtype, variable.sizes));
  }
  VMEXE_ASSIGN_OR_RETURN(const Weights weights, ReadWeights(program, path));
  return DefineEntry(
      std::move(ports), outputs, options, module, builder, [&](const Values& parameters) {
        return BlockImporter(program, weights, builder).Import(nodes, inputs, parameters, results);
      });
}

}  // namespace
}  // namespace paddle

// The first field of a program is a block, whose own first is a number.
bool IsPaddle(const SourceModel& source) {
  return paddle::IsJson(source.contents.bytes) || FirstInnerTag(source.contents.bytes) == 0x08;
}

absl::Status ImportPaddle(const SourceModel& source, const ImportOptions& options,
                          ir::Module& module, ir::Builder& builder) {
  const absl::string_view bytes = source.contents.bytes;
  const absl::StatusOr<paddle::Program> program = FirstInnerTag(bytes) == 0x08
                                                      ? paddle::ReadProgramDesc(bytes)
                                                      : paddle::ReadJsonProgram(bytes);
  if (!program.ok()) return WithContext(program.status(), source.Name());
  return paddle::Import(*program, source.path, options, module, builder);
}

std::string PaddleOperatorList() { return ListOperators(paddle::OperatorNames()); }

}  // namespace vmexe
