// Decides the graph's inputs and outputs, and imports what lies between them.

#include "compiler/frontends/tensorflow/importer.h"

#include <algorithm>
#include <climits>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "compiler/frontends/formats.h"
#include "compiler/frontends/tensorflow/graph_importer.h"

namespace vmexe {
namespace tensorflow {
namespace {

// Up to this version, a placeholder could not tell a scalar from an unknown shape.
constexpr int kLastProducerWithoutScalars = 21;

bool GivesNoResult(const Node& node) {
  constexpr const char* kOps[] = {"Assert", "Assign",      "AssignVariableOp", "Const", "Exit",
                                  "NoOp",   "Placeholder", "SaveV2",           "Switch"};
  return std::ranges::contains(kOps, node.op());
}

class ModelImporter {
 public:
  explicit ModelImporter(const Graph& graph) : graph_(graph), names_(graph.nodes(), {}) {}

  absl::Status Import(const ImportOptions& options, ir::Module& module,
                      ir::Builder& builder) const {
    VMEXE_RETURN_IF_ERROR(
        CheckNames(options, [&](const std::string& name) { return names_.EdgeNamed(name).ok(); }));
    const Names outputs = options.outputs.empty() ? Unconsumed() : options.outputs;
    if (outputs.empty())
      return InvalidFile("the graph computes nothing; --outputs can name its results");
    Dataflow flow(graph_.nodes(), {});
    VMEXE_RETURN_IF_ERROR(flow.Analyze(EdgesOf(outputs), EdgesOf(options.inputs)));
    VMEXE_RETURN_IF_ERROR(CheckUnconditional(outputs, flow));
    GraphImporter importer(graph_, builder);
    const absl::Status missing = RefuseMissing(importer.FindMissing(flow));
    absl::Status status = Import(options, outputs, flow, importer, module, builder);
    return status.ok() || missing.ok() ? status : missing;
  }

 private:
  absl::Status Import(const ImportOptions& options, const Names& outputs, const Dataflow& flow,
                      GraphImporter& importer, ir::Module& module, ir::Builder& builder) const {
    // A placeholder that is given as "x:0" is not missing as "x".
    const Edges given = EdgesOf(options.inputs);
    Names placeholders;
    for (int i = 0; i < graph_.nodes_size(); ++i) {
      const Edge edge = {i, 0};
      if (graph_.nodes(i).op() == "Placeholder" && flow.IsRead(edge) &&
          !std::ranges::contains(given, edge))
        placeholders.push_back(graph_.nodes(i).name());
    }
    VMEXE_ASSIGN_OR_RETURN(
        const Names inputs,
        ChooseInputs(options, placeholders, [](const std::string& /*name*/) { return true; }));
    if (options.inputs.empty())
      options.note(absl::StrCat("the inputs are the placeholders: ", absl::StrJoin(inputs, ", ")));
    if (options.outputs.empty())
      options.note(absl::StrCat("the outputs are the nodes that nothing reads: ",
                                absl::StrJoin(outputs, ", ")));
    std::vector<Port> ports;
    for (const std::string& name : inputs) {
      absl::StatusOr<Port> port = PortOf(name);
      if (!port.ok()) return WithContext(port.status(), absl::StrCat("input '", name, "'"));
      ports.push_back(*std::move(port));
    }
    return DefineEntry(
        std::move(ports), outputs, options, module, builder, [&](const Values& parameters) {
          return importer.Import(flow, EdgesOf(inputs), parameters, EdgesOf(outputs));
        });
  }

  static absl::Status RefuseMissing(const MissingOperators& missing) {
    absl::Status refusal = RefuseAll(missing);
    if (refusal.ok()) return refusal;
    const bool has_variables = missing.contains("VariableV2") || missing.contains("Variable") ||
                               missing.contains("VarHandleOp");
    return Unsupported(refusal.message(),
                       has_variables ? absl::StrCat(". The graph is not frozen. ", kHowToFreeze)
                                     : ". --inputs and --outputs can cut them off");
  }

  absl::Status CheckUnconditional(const Names& outputs, const Dataflow& flow) const {
    for (const std::string& name : outputs) {
      if (flow.IsConditional(*names_.EdgeNamed(name)))
        return Unsupported("the output '", name, "' lies inside a conditional or a loop");
    }
    return absl::OkStatus();
  }

  // Of names that are known to exist.
  Edges EdgesOf(const Names& names) const {
    Edges edges;
    for (const std::string& name : names)
      edges.push_back(names_.EdgeNamed(name).value_or(Edge{0, 0}));
    return edges;
  }

  Names Unconsumed() const {
    HashSet<absl::string_view> consumed;
    for (const Node& node : graph_.nodes()) {
      for (absl::string_view input : node.inputs())
        consumed.insert(*absl::StrSplit(absl::StripPrefix(input, "^"), ':').begin());
    }
    Names names;
    for (const Node& node : graph_.nodes()) {
      if (!consumed.contains(node.name()) && !GivesNoResult(node) &&
          names_.EdgeNamed(node.name()).ok())
        names.push_back(node.name());
    }
    Dataflow flow(graph_.nodes(), {});
    if (flow.Analyze(EdgesOf(names), {}).ok())
      std::erase_if(
          names, [&](const std::string& name) { return flow.IsConditional(EdgesOf({name})[0]); });
    return names;
  }

  absl::StatusOr<Port> PortOf(const std::string& name) const {
    const Edge edge = EdgesOf({name})[0];
    const Node& node = graph_.nodes(edge.node);
    if (node.op() == "Placeholder" || node.op() == "PlaceholderWithDefault") {
      VMEXE_ASSIGN_OR_RETURN(const DType dtype, DTypeOf(AttributeOf(node, "dtype").type()));
      std::optional<std::vector<int64_t>> sizes = SizesOf(AttributeOf(node, "shape"));
      if (sizes && sizes->empty() && graph_.versions().producer() <= kLastProducerWithoutScalars)
        sizes.reset();
      return PortOfSizes(name, dtype, sizes);
    }
    const auto import = [&](const ImportOptions& options, ir::Module& module,
                            ir::Builder& builder) { return Import(options, module, builder); };
    if (std::optional<Port> port = InferPort(name, import)) return *std::move(port);
    // Most operators name the type of their first input.
    for (const Node& reader : graph_.nodes()) {
      if (reader.inputs().empty() || !names_.EdgeNamed(reader.inputs(0)).ok() ||
          EdgesOf({reader.inputs(0)})[0] != edge || reader.op().starts_with("Select") ||
          reader.op().starts_with("Split") || reader.op() == "Fill")
        continue;
      for (const char* attribute : {"T", "SrcT", "Tparams"}) {
        if (const absl::StatusOr<DType> dtype = DTypeOf(AttributeOf(reader, attribute).type());
            dtype.ok())
          return PortOfSizes(name, *dtype, std::nullopt);
      }
    }
    return Unsupported("its type cannot be told from the nodes around it");
  }

  const Graph& graph_;
  Dataflow names_;  // Which is never analyzed.
};

}  // namespace
}  // namespace tensorflow

// Its first field is a node, whose own first is its name. A Paddle program's would be a number.
bool IsGraphDef(const SourceModel& source) { return FirstInnerTag(source.contents.bytes) == '\n'; }

absl::Status ImportGraphDef(const SourceModel& source, const ImportOptions& options,
                            ir::Module& module, ir::Builder& builder) {
  const absl::string_view bytes = source.contents.bytes;
  tensorflow::Graph graph;
  if (bytes.size() > INT_MAX ||
      !graph.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      graph.nodes().empty()) {
    return InvalidFile(source.Name(),
                       " begins as a TensorFlow graph does, but is cut off or damaged");
  }
  return tensorflow::ModelImporter(graph).Import(options, module, builder);
}

std::string GraphDefOperatorList() { return ListOperators(tensorflow::OperatorNames()); }

}  // namespace vmexe
