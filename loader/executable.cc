#include "loader/executable.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "bytecode/file_format.h"
#include "bytecode/verifier.h"
#include "kernels/simd/limit.h"

namespace vmexe {
namespace {

// ONNX has no magic number, but writers put the small ir_version field first.
bool LooksLikeOnnx(absl::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\x08' && bytes[1] > 0 && bytes[1] < 32;
}

std::string ShellWord(const std::string& text) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("/._-+", c); };
  if (std::all_of(text.begin(), text.end(), plain)) return text;
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

}  // namespace

absl::StatusOr<Executable::Ptr> Executable::Load(const std::string& path) {
  VMEXE_ASSIGN_OR_RETURN(const FileContents contents, ReadFile(path));
  if (LooksLikeOnnx(contents.bytes)) {
    std::filesystem::path output = std::filesystem::path(path).replace_extension(".vmexe");
    if (output == path) output.replace_extension(".compiled.vmexe");
    return InvalidFile("'", path, "' is an ONNX model. Compile it first: vmc ", ShellWord(path),
                       " -o ", ShellWord(output));
  }
  absl::StatusOr<Ptr> executable = FromContents(contents);
  if (!executable.ok()) return WithContext(executable.status(), absl::StrCat("'", path, "'"));
  return executable;
}

absl::StatusOr<Executable::Ptr> Executable::FromContents(const FileContents& contents) {
  VMEXE_ASSIGN_OR_RETURN(Program program, ParseProgram(contents.bytes, contents.owner));
  return FromProgram(std::move(program), contents);
}

absl::StatusOr<Executable::Ptr> Executable::FromProgram(Program program, FileContents file) {
  VMEXE_RETURN_IF_ERROR(ApplySimdLimit());
  VMEXE_RETURN_IF_ERROR(Verify(program));
  return Ptr(new Executable(std::move(program), std::move(file)));
}

}  // namespace vmexe
