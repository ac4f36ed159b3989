#include "compiler/compile.h"

#include <memory>

#include "compiler/frontends/onnx/importer.h"
#include "compiler/frontends/relay/importer.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/simplifying_builder.h"

namespace vmexe {

absl::StatusOr<ir::Module> CompileToIr(const SourceModel& source, const CompileOptions& options) {
  ir::Module module;
  const auto new_builder = [&] {
    return options.optimize ? std::make_unique<ir::SimplifyingBuilder>(module)
                            : std::make_unique<ir::Builder>(module);
  };
  const auto frontend = IsRelay(source) ? ImportRelay : ImportOnnx;
  VMEXE_RETURN_IF_ERROR(frontend(source, options.import, module, *new_builder()));
  if (options.optimize) VMEXE_RETURN_IF_ERROR(ir::Optimize(module));
  return module;
}

}  // namespace vmexe
