// The edges of an imported graph: its inputs and outputs, and what keeps it from being imported.
#ifndef VMEXE_COMPILER_FRONTENDS_ENTRY_H_
#define VMEXE_COMPILER_FRONTENDS_ENTRY_H_

#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/frontends/frontend.h"
#include "compiler/ir/builder.h"

namespace vmexe {

using Names = std::vector<std::string>;
using NameTest = absl::FunctionRef<bool(const std::string&)>;

// Of --inputs and --outputs.
absl::Status CheckNames(const ImportOptions& options, NameTest exists);

// Those of --inputs. Without it, the model's own, less those that --outputs has made needless.
absl::StatusOr<Names> ChooseInputs(const ImportOptions& options, const Names& own,
                                   NameTest is_needed);

// Applies --shape to an input, and checks its sizes.
absl::Status OverrideShape(const ImportOptions& options, Port& port);

// A port of these sizes, where any negative one is dynamic.
Port PortOfSizes(std::string name, DType dtype, const std::optional<std::vector<int64_t>>& sizes);

// The type of a tensor inside a graph, if `import` can make it the only output of a module.
std::optional<Port> InferPort(
    const std::string& name,
    absl::FunctionRef<absl::Status(const ImportOptions&, ir::Module&, ir::Builder&)> import);

// How often each operator that has no lowering occurs.
using MissingOperators = std::map<std::string, int>;
absl::Status RefuseAll(const MissingOperators& missing, absl::string_view model = "the model");

// For a model whose inputs and outputs are all tensors.
absl::Status DefineEntry(std::vector<Port> inputs, const Names& outputs,
                         const ImportOptions& options, ir::Module& module, ir::Builder& builder,
                         ir::Builder::Body body);

// As a paragraph of the manual.
std::string ListOperators(Names names);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ENTRY_H_
