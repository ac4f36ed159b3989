// Whole files, in and out.
#ifndef VMEXE_LOADER_FILE_H_
#define VMEXE_LOADER_FILE_H_

#include <memory>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/status.h"

namespace vmexe {

struct FileContents {
  // A private copy of `bytes`.
  static FileContents CopyOf(absl::string_view bytes);

  // Once the result's owner is gone, its pages of a mapped file leave memory.
  FileContents Part(size_t offset, size_t length) const;

  absl::string_view bytes;  // Aligned to kAlignment, unless it is a part.
  std::shared_ptr<const void> owner;
  bool is_mapped = false;
};

// Maps a regular file, and reads anything else, such as a pipe.
enum class Paging { kAtOnce, kOnDemand };
absl::StatusOr<FileContents> ReadFile(const std::string& path, Paging paging = Paging::kAtOnce);

// A file that is written beside its path and takes that path only on Commit, so
// that a failure leaves whatever was there. Devices and pipes, which cannot be
// replaced, are written directly.
class PendingFile {
 public:
  static absl::StatusOr<PendingFile> Write(const std::string& path,
                                           absl::Span<const absl::string_view> pieces);

  PendingFile(PendingFile&& other) noexcept;
  PendingFile& operator=(PendingFile&& other) = delete;
  ~PendingFile();

  absl::Status Commit();

 private:
  PendingFile() = default;

  std::string path_;
  std::string temporary_;  // Empty when there is nothing to commit or remove.
};

absl::Status WriteFile(const std::string& path, absl::Span<const absl::string_view> pieces);

}  // namespace vmexe

#endif  // VMEXE_LOADER_FILE_H_
