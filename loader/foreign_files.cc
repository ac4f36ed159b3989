#include "loader/foreign_files.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace vmexe {
namespace {

const char* KindOfForeign(absl::string_view bytes) {
  const absl::string_view head = bytes.substr(0, 512);
  const absl::string_view text =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(head, "\xEF\xBB\xBF"));
  if (bytes.empty()) return "empty";
  if (absl::StartsWith(text, "version https://git-lfs"))
    return "a Git LFS pointer; `git lfs pull` fetches the file itself";
  for (const absl::string_view start : {"<!doctype", "<html", "<head", "<?xml"}) {
    if (absl::StartsWithIgnoreCase(text, start))
      return "an HTML or XML page, such as a failed download leaves";
  }
  constexpr absl::string_view kOldPyTorchMagic = "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46";
  const bool is_zip = absl::StartsWith(head, "PK\x03\x04");
  if ((is_zip && absl::StrContains(head, "/data")) || absl::StartsWith(head, kOldPyTorchMagic))
    return "a PyTorch checkpoint; export the model with torch.onnx.export";
  if (head.size() > 10 && head.substr(4, 6) == absl::string_view("\0\0\0\0{\"", 6))
    return "a safetensors file, which holds weights but no graph; export the model to ONNX";
  if (absl::StartsWith(head, "GGUF")) return "a GGUF file, which holds weights but no graph";
  if (absl::StartsWith(head, "\x93NUMPY")) return "a NumPy array";
  if (is_zip || absl::StartsWith(head, "\x1F\x8B\x08")) return "an archive; unpack it first";
  return nullptr;
}

}  // namespace

absl::Status RefuseForeign(absl::string_view name, absl::string_view bytes) {
  const char* kind = KindOfForeign(bytes);
  return kind != nullptr ? InvalidFile(name, " is not a model, but ", kind) : absl::OkStatus();
}

// ONNX has no magic number, but writers put the small ir_version field first.
bool LooksLikeOnnx(absl::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\x08' && bytes[1] > 0 && bytes[1] < 32;
}

}  // namespace vmexe
