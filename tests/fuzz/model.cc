// Compiling and running a source model. Its seeds decide which frontend is tested.

#include "compiler/compile.h"
#include "tests/fuzz/fuzzing.h"

namespace vmexe {
namespace {

void CompileAndRun(const FileContents& file) {
  for (const bool optimize : {false, true}) {
    const absl::StatusOr<ir::Module> module = CompileToIr({file}, {.optimize = optimize});
    if (!module.ok()) return;
    absl::StatusOr<Program> program = Assemble(*module);
    if (!program.ok()) return;
    if (const auto executable = Executable::FromProgram(*std::move(program)); executable.ok())
      RunBriefly(*executable);
  }
}

}  // namespace
}  // namespace vmexe

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return vmexe::IgnoringLackOfMemory([&] { vmexe::CompileAndRun(vmexe::FileOf(data, size)); });
}
