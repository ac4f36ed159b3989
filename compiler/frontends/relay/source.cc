#include "compiler/frontends/relay/source.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/strip.h"

namespace vmexe {
namespace relay {
namespace {

// Of a very long line, this much is shown on each side of the caret.
constexpr size_t kContextBytes = 100;

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

Source::Source(std::string path, absl::string_view bytes)
    : path_(std::move(path)),
      name_(std::filesystem::path(path_).filename()),
      text_(absl::StripPrefix(bytes, "\xEF\xBB\xBF")),
      line_starts_{0} {
  for (size_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '\n' || (text_[i] == '\r' && text_.substr(i + 1, 1) != "\n")) {
      line_starts_.push_back(i + 1);
    }
    if (IsContinuation(text_[i])) continuation_bytes_.push_back(i);
  }
}

size_t Source::LineOf(size_t offset) const {
  return std::upper_bound(line_starts_.begin(), line_starts_.end(), offset) - line_starts_.begin() -
         1;
}

std::string Source::LineAndColumn(size_t offset) const {
  const auto characters_before = [&](size_t end) {
    return end - (std::lower_bound(continuation_bytes_.begin(), continuation_bytes_.end(), end) -
                  continuation_bytes_.begin());
  };
  const size_t line = LineOf(offset);
  return absl::StrCat(":", line + 1, ":",
                      characters_before(offset) - characters_before(line_starts_[line]) + 1);
}

std::string Source::Position(size_t offset) const { return path_ + LineAndColumn(offset); }
std::string Source::Origin(size_t offset) const { return name_ + LineAndColumn(offset); }

absl::Status Source::At(size_t offset, const absl::Status& error) const {
  if (error.ok()) return error;
  size_t first = std::max(line_starts_[LineOf(offset)], offset - std::min(offset, kContextBytes));
  size_t end =
      std::min({text_.find_first_of("\r\n", offset), text_.size(), offset + kContextBytes});
  while (first < offset && IsContinuation(text_[first])) ++first;
  while (end > offset && end < text_.size() && IsContinuation(text_[end])) --end;
  std::string caret;
  for (char byte : text_.substr(first, offset - first)) {
    if (!IsContinuation(byte)) caret += byte == '\t' ? '\t' : ' ';
  }
  return {error.code(), absl::StrCat(Position(offset), ": ", error.message(), "\n",
                                     text_.substr(first, end - first), "\n", caret, "^")};
}

}  // namespace relay
}  // namespace vmexe
