// Program text, and errors that point into it.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_SOURCE_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_SOURCE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/status.h"

namespace vmexe {
namespace relay {

class Source {
 public:
  // Skips a UTF-8 byte-order mark. The bytes must outlive this.
  Source(std::string path, absl::string_view bytes);

  absl::string_view text() const { return text_; }

  // "file:line:column", with columns counted in characters.
  std::string Position(size_t offset) const;
  // The same with the file's name alone, for an executable to carry.
  std::string Origin(size_t offset) const;

  // Puts the position before the message, and the line with a caret after it.
  absl::Status At(size_t offset, const absl::Status& error) const;

 private:
  size_t LineOf(size_t offset) const;
  std::string LineAndColumn(size_t offset) const;

  std::string path_;
  std::string name_;
  absl::string_view text_;
  std::vector<size_t> line_starts_;
  std::vector<size_t> continuation_bytes_;  // Of UTF-8; they take no column.
};

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_SOURCE_H_
