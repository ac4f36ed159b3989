#include "compiler/frontends/formats.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"

namespace vmexe {
namespace {

namespace fs = std::filesystem;

absl::Status Unfrozen(absl::string_view name, absl::string_view kind) {
  return Unsupported(name, " is a ", kind, ". ", kHowToFreeze);
}

absl::StatusOr<std::string> ModelIn(const fs::path& folder) {
  std::error_code error;
  const std::string name = absl::StrCat("'", folder.string(), "'");
  if (fs::exists(folder / "saved_model.pb", error)) return Unfrozen(name, "TensorFlow SavedModel");
  if (fs::exists(folder / "checkpoint", error)) return Unfrozen(name, "TensorFlow checkpoint");
  std::vector<std::string> found;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const auto has_sibling = [&](const char* extension) {
      return fs::exists(fs::path(path).replace_extension(extension), error);
    };
    // Paddle 3 can write both forms of one program.
    const bool is_program = path.extension() == ".json"
                                ? has_sibling(".pdiparams") || path.stem() == "inference"
                                : path.extension() == ".pdmodel" && !has_sibling(".json");
    if (is_program || path.filename() == "__model__") found.push_back(path);
  }
  if (found.size() == 1) return found[0];
  std::ranges::sort(found);
  if (!found.empty())
    return InvalidFile(name, " holds several Paddle models; name one of ",
                       absl::StrJoin(found, ", "));
  return InvalidFile(name,
                     " is a folder without a Paddle model: a .pdmodel, a .json beside its "
                     ".pdiparams, or __model__");
}

}  // namespace

int FirstInnerTag(absl::string_view bytes) {
  if (!absl::StartsWith(bytes, "\n")) return 0;
  size_t end = 1;  // Of the length.
  while (end < bytes.size() && (bytes[end] & 0x80) != 0) ++end;
  return end + 1 < bytes.size() ? static_cast<uint8_t>(bytes[end + 1]) : 0;
}

absl::Status RefuseUnfrozen(const SourceModel& source) {
  const absl::string_view bytes = source.contents.bytes;
  const fs::path path = source.path;
  constexpr absl::string_view kTableMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
  const bool is_archive =
      absl::StartsWith(bytes, "PK\x03\x04") &&
      (path.extension() == ".keras" ||
       absl::StartsWith(bytes.substr(std::min<size_t>(30, bytes.size())), "metadata.json"));
  if (absl::StartsWith(bytes, "\x89HDF") || is_archive)
    return Unfrozen(source.Name(), "Keras file");
  // Version 1 and then a graph. An ONNX model of that version would be too old to load.
  if (absl::StartsWith(bytes, "\x08\x01\x12"))
    return Unfrozen(source.Name(), "TensorFlow SavedModel");
  if (absl::EndsWith(bytes, kTableMagic) || absl::StartsWith(bytes, "model_checkpoint_path") ||
      path.extension() == ".meta" || absl::StartsWith(path.extension().string(), ".data-")) {
    return Unfrozen(source.Name(), "TensorFlow checkpoint");
  }
  if (absl::StartsWith(bytes, "node {"))
    return Unsupported(source.Name(),
                       " is a TensorFlow graph as text; write it with as_text=False");
  return absl::OkStatus();
}

absl::StatusOr<SourceModel> OpenModel(const std::string& path) {
  SourceModel source = {{}, path};
  if (std::error_code error; fs::is_directory(path, error)) {
    VMEXE_ASSIGN_OR_RETURN(source.path, ModelIn(path));
  }
  VMEXE_ASSIGN_OR_RETURN(source.contents, ReadFile(source.path));
  return source;
}

}  // namespace vmexe
