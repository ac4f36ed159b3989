// Decides the model's inputs and outputs, and imports what lies between them.

#include "compiler/frontends/onnx/importer.h"

#include <algorithm>
#include <climits>
#include <functional>

#include "compiler/frontends/entry.h"
#include "compiler/frontends/onnx/graph_importer.h"
#include "loader/foreign_files.h"

namespace vmexe {
namespace onnx {
namespace {

absl::StatusOr<std::shared_ptr<Model>> Parse(const SourceModel& source) {
  const absl::string_view bytes = source.contents.bytes;

  auto model = std::make_shared<Model>();
  if (bytes.size() > INT_MAX ||
      !model->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model->has_graph()) {
    if (LooksLikeOnnx(bytes))
      return InvalidFile(source.Name(),
                         " is an ONNX model that is cut off or damaged, or is above 2 GiB or nests "
                         "more than 31 subgraphs");

    return InvalidFile(source.Name(),
                       " is not an ONNX, TFLite, TensorFlow or Paddle model or Relay text");
  }
  return model;
}

const ValueInfo* FindInfo(const google::protobuf::RepeatedPtrField<ValueInfo>& infos,
                          const std::string& name) {
  const auto found =
      std::ranges::find_if(infos, [&](const ValueInfo& info) { return info.name() == name; });
  return found != infos.end() ? &*found : nullptr;
}

// What is supported depends on the opset, so a refusal names it.
absl::Status WithOpset(const absl::Status& status, const GraphImporter& importer) {
  if (status.ok() || KindOf(status) != ErrorKind::kUnsupported) return status;
  return Unsupported(status.message(), " (opset ", importer.opset(), ")");
}

class ModelImporter {
 public:
  ModelImporter(std::shared_ptr<const Model> model, TensorReader& tensors)
      : model_(std::move(model)), graph_(model_->graph()), tensors_(tensors) {
    for (const Tensor& initializer : graph_.initializers()) defined_.insert(initializer.name());
    // An initializer that is listed as an input is still just a weight.
    for (const ValueInfo& input : graph_.inputs()) {
      if (defined_.insert(input.name()).second) own_inputs_.push_back(input.name());
    }
    for (const Node& node : graph_.nodes()) {
      defined_.insert(node.outputs().begin(), node.outputs().end());
    }
  }

  absl::Status Import(const ImportOptions& options, ir::Module& module,
                      ir::Builder& builder) const {
    VMEXE_RETURN_IF_ERROR(
        CheckNames(options, [&](const std::string& name) { return defined_.contains(name); }));
    const Names outputs = options.outputs.empty() ? OutputNames(graph_) : options.outputs;
    VMEXE_ASSIGN_OR_RETURN(const Schedule schedule,
                           ScheduleNodes(graph_.nodes(), outputs,
                                         NameSet(options.inputs.begin(), options.inputs.end())));
    GraphImporter importer(model_, tensors_, builder);
    VMEXE_RETURN_IF_ERROR(importer.CheckSupported(schedule));
    const auto is_needed = [&](const std::string& name) {
      return schedule.free_names.contains(name);
    };
    VMEXE_ASSIGN_OR_RETURN(const Names inputs, ChooseInputs(options, own_inputs_, is_needed));

    ir::Function& entry = module.functions.emplace_back();
    entry.name = "main";
    std::vector<Form> forms;
    for (const std::string& name : inputs) {
      const absl::StatusOr<Port> port = InputPort(name, options, forms.emplace_back());
      if (!port.ok())
        return WithOpset(WithContext(port.status(), absl::StrCat("input '", name, "'")), importer);
      for (const Port& part : PortsOf(forms.back(), *port)) entry.parameters.emplace_back(part);
    }
    Containers& containers = importer.containers();
    builder.Define(0, [&](const Values& parameters) {
      const Values results =
          importer.ImportMain(schedule, inputs, containers.Assemble(parameters, forms), outputs);
      for (size_t i = 0; i < results.size(); ++i) {
        for (const Port& part : PortsOf(containers.FormOf(results[i]), {outputs[i]}))
          entry.results.push_back(part);
      }
      return containers.TakeApart(results, containers.FormsOf(results));
    });
    for (const Tensor::Entry& item : model_->metadata()) module.metadata[item.key()] = item.value();
    return WithOpset(builder.status(), importer);
  }

 private:
  absl::StatusOr<Port> InputPort(const std::string& name, const ImportOptions& options,
                                 Form& form) const {
    Port port;
    if (const ValueInfo* declared = FindInfo(graph_.inputs(), name)) {
      VMEXE_ASSIGN_OR_RETURN(const DeclaredType type, Unwrap(declared->type()));
      VMEXE_ASSIGN_OR_RETURN(port, PortOf(name, type.tensor));
      form = type.form;
    } else {
      VMEXE_ASSIGN_OR_RETURN(port, InnerPort(name));
    }
    VMEXE_RETURN_IF_ERROR(OverrideShape(options, port));
    return port;
  }

  // The type of a tensor inside the graph is inferred, if what leads to it can be
  // imported. Otherwise its annotation, which may be stale, gives only the dtype.
  absl::StatusOr<Port> InnerPort(const std::string& name) const {
    if (std::optional<Port> port = InferPort(name, std::bind_front(&ModelImporter::Import, this)))
      return *std::move(port);
    const ValueInfo* annotation = FindInfo(graph_.value_infos(), name);
    if (annotation == nullptr) {
      return TypeError(
          "its dtype is not annotated and cannot be inferred; run onnx.shape_inference on the "
          "model");
    }
    VMEXE_ASSIGN_OR_RETURN(Port port, PortOf(name, annotation->type().tensor()));
    port.shape.reset();
    return port;
  }

  std::shared_ptr<const Model> model_;
  const Graph& graph_;
  TensorReader& tensors_;
  Names own_inputs_;
  NameSet defined_;
};

}  // namespace
}  // namespace onnx

absl::Status ImportOnnx(const SourceModel& source, const ImportOptions& options, ir::Module& module,
                        ir::Builder& builder) {
  VMEXE_ASSIGN_OR_RETURN(std::shared_ptr<onnx::Model> model, onnx::Parse(source));
  onnx::TensorReader tensors(source.path, *model->mutable_graph());
  return onnx::ModelImporter(std::move(model), tensors).Import(options, module, builder);
}

}  // namespace vmexe
