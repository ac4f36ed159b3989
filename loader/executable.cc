#include "loader/executable.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "bytecode/file_format.h"
#include "bytecode/verifier.h"
#include "kernels/simd/limit.h"
#include "loader/foreign_files.h"

namespace vmexe {
namespace {

std::string ShellWord(const std::string& text) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("/._-+", c); };
  if (std::ranges::all_of(text, plain)) return text;
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

}  // namespace

absl::StatusOr<Executable::Ptr> Executable::Load(const std::string& path) {
  VMEXE_ASSIGN_OR_RETURN(const FileContents contents, ReadFile(path, Paging::kAtOnceAndWatched));
  VMEXE_RETURN_IF_ERROR(RefuseForeign(absl::StrCat("'", path, "'"), contents.bytes));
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

Executable::Executable(Program program, FileContents file)
    : program_(std::move(program)), file_(std::move(file)) {
  if (file_.mapping == nullptr) return;
  header_ = std::string(file_.bytes.substr(0, sizeof(FileHeader)));
  intact_version_ = file_.mapping->first_version();
}

absl::Status Executable::CheckMapping() const {
  const std::optional<int64_t> version = file_.mapping->Version();
  if (version == intact_version_.load()) return absl::OkStatus();
  if (version && version != damaged_version_.load()) {
    const bool is_intact = absl::StartsWith(file_.bytes, header_) && CheckSums(file_.bytes).ok();
    (is_intact ? intact_version_ : damaged_version_) = *version;
    if (is_intact) return absl::OkStatus();
  }
  return InvalidFile(
      "the model's file was written to after it was loaded; load it again, and replace such files "
      "by renaming");
}

}  // namespace vmexe
