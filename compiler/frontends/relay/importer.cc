#include "compiler/frontends/relay/importer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "compiler/frontends/relay/checker.h"
#include "compiler/frontends/relay/lowering.h"
#include "compiler/frontends/relay/parser.h"

namespace vmexe {
namespace relay {
namespace {

// Fits the parameters of @main to what the command line says about them.
class EntryBinder {
 public:
  EntryBinder(const Source& source, Function& main) : source_(source), main_(main) {
    for (Variable* parameter : main.parameters) parameters_[parameter->name.substr(1)] = parameter;
  }

  absl::StatusOr<Weights> Bind(const ImportOptions& options) {
    for (const auto& [name, sizes] : options.shapes) VMEXE_RETURN_IF_ERROR(Reshape(name, sizes));
    for (const NamedTensor& weight : options.parameters) VMEXE_RETURN_IF_ERROR(BindWeight(weight));
    for (const Variable* parameter : main_.parameters) {
      if (parameter->declared == nullptr) {
        return source_.At(
            parameter->offset,
            TypeError(parameter->name, " needs a declared type, or a value in --params"));
      }
    }
    return weights_;
  }

 private:
  absl::StatusOr<Variable*> Find(const std::string& name, const char* option) const {
    if (const auto found = parameters_.find(absl::StripPrefix(name, "%"));
        found != parameters_.end()) {
      return found->second;
    }
    return source_.At(main_.offset,
                      TypeError(option, " names '", name, "', which is not a parameter of @main"));
  }

  absl::Status Reshape(const std::string& name, const std::vector<Port::Size>& shape) {
    VMEXE_ASSIGN_OR_RETURN(Variable * parameter, Find(name, "--shape"));
    if (parameter->declared == nullptr || parameter->declared->kind != Type::Kind::kTensor) {
      return source_.At(parameter->offset, TypeError("--shape needs ", parameter->name,
                                                     " to be declared as a tensor"));
    }
    VMEXE_RETURN_IF_ERROR(CheckSizes(shape));
    std::vector<int64_t> sizes(shape.size());
    std::transform(shape.begin(), shape.end(), sizes.begin(),
                   [](const Port::Size& size) { return size.value; });
    parameter->declared = Type::Tensor(parameter->declared->dtype, sizes);
    return absl::OkStatus();
  }

  absl::Status BindWeight(const NamedTensor& weight) {
    VMEXE_ASSIGN_OR_RETURN(Variable * parameter, Find(weight.name, "--params"));
    const TypePtr actual = Type::Of(weight.tensor);
    if (parameter->declared == nullptr) parameter->declared = actual;
    if (parameter->declared->kind != Type::Kind::kTensor ||
        RefineTensors(*actual, *parameter->declared) == nullptr) {
      return source_.At(parameter->offset,
                        TypeError(parameter->name, " is ", ToString(*parameter->declared),
                                  ", but --params has ", ToString(*actual)));
    }
    weights_[parameter] = weight.tensor;
    return absl::OkStatus();
  }

  const Source& source_;
  Function& main_;
  HashMap<absl::string_view, Variable*> parameters_;
  Weights weights_;
};

}  // namespace
}  // namespace relay

bool IsRelay(const SourceModel& model) {
  const absl::string_view text =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(model.contents.bytes, "\xEF\xBB\xBF"));
  const auto openings = {"#[version", "def ", "def\t", "//", "/*"};
  return absl::EndsWithIgnoreCase(model.path, ".relay") ||
         std::ranges::any_of(openings,
                             [&](const char* opening) { return absl::StartsWith(text, opening); });
}

absl::Status ImportRelay(const SourceModel& model, const ImportOptions& options, ir::Module& module,
                         ir::Builder& builder) {
  if (!options.inputs.empty() || !options.outputs.empty()) {
    return Unsupported("--inputs and --outputs do not apply to Relay text; edit @main instead");
  }
  const relay::Source source(model.path, model.contents.bytes);
  relay::Ast ast;
  VMEXE_RETURN_IF_ERROR(relay::Parse(source, ast));
  VMEXE_ASSIGN_OR_RETURN(const relay::Weights weights,
                         relay::EntryBinder(source, *ast.main).Bind(options));
  VMEXE_RETURN_IF_ERROR(relay::CheckTypes(source, ast));
  return relay::Lower(source, ast, weights, module, builder);
}

}  // namespace vmexe
