#include "compiler/compile.h"

#include <filesystem>
#include <memory>

#include "absl/strings/match.h"
#include "bytecode/file_format.h"
#include "bytecode/verifier.h"
#include "compiler/codegen.h"
#include "compiler/frontends/formats.h"
#include "compiler/frontends/onnx/importer.h"
#include "compiler/frontends/paddle/importer.h"
#include "compiler/frontends/relay/importer.h"
#include "compiler/frontends/tensorflow/importer.h"
#include "compiler/frontends/tflite/importer.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/simplifying_builder.h"
#include "loader/foreign_files.h"

namespace vmexe {
namespace {

absl::Status Import(const SourceModel& source, const ImportOptions& options, ir::Module& module,
                    ir::Builder& builder) {
  if (absl::StartsWith(source.contents.bytes, kFileMagic))
    return InvalidFile(source.Name(), " is already compiled; run it with vmrun");
  const bool is_tflite = IsTflite(source);
  if (!is_tflite) {
    VMEXE_RETURN_IF_ERROR(RefuseUnfrozen(source));
    VMEXE_RETURN_IF_ERROR(RefuseForeign(source.Name(), source.contents.bytes));
  }
  if (!is_tflite && IsRelay(source)) return ImportRelay(source, options, module, builder);
  if (!options.parameters.empty()) return Unsupported("--params applies to Relay text only");
  if (is_tflite) return ImportTflite(source, options, module, builder);
  if (IsGraphDef(source)) return ImportGraphDef(source, options, module, builder);
  return (IsPaddle(source) ? ImportPaddle : ImportOnnx)(source, options, module, builder);
}

}  // namespace

absl::StatusOr<ir::Module> CompileToIr(const SourceModel& source, const CompileOptions& options) {
  if (options.precision != ir::Precision::kFloat32 && !options.optimize) {
    return Unsupported("a lower precision is an optimization, and cannot be had with -O0");
  }
  ir::Module module;
  const auto new_builder = [&] {
    return options.optimize ? std::make_unique<ir::SimplifyingBuilder>(module)
                            : std::make_unique<ir::Builder>(module);
  };
  VMEXE_RETURN_IF_ERROR(Import(source, options.import, module, *new_builder()));
  if (options.optimize)
    VMEXE_RETURN_IF_ERROR(ir::Optimize(module, options.precision, options.progress));
  return module;
}

absl::StatusOr<Program> Assemble(const ir::Module& module) {
  Program program = GenerateCode(module);
  VMEXE_RETURN_IF_ERROR(Verify(program));
  return program;
}

absl::Status WriteExecutable(const Program& program, const std::string& path,
                             const SourceModel& source) {
  if (std::error_code error; std::filesystem::equivalent(path, source.path, error)) {
    return IoError("'", path, "' is the model itself; name another output");
  }
  return WriteFile(path, SerializedProgram(program).pieces());
}

absl::StatusOr<std::vector<NamedTensor>> ReadParameters(const std::string& path) {
  VMEXE_ASSIGN_OR_RETURN(const FileContents file, ReadFile(path));
  if (!IsNpz(file.bytes)) return InvalidFile("'", path, "' is not a .npz file");
  absl::StatusOr<std::vector<NamedTensor>> arrays = ParseNpz(file.bytes);
  if (!arrays.ok()) return WithContext(arrays.status(), absl::StrCat("'", path, "'"));
  return arrays;
}

}  // namespace vmexe
