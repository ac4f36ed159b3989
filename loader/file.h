// Whole files, in and out.
#ifndef VMEXE_LOADER_FILE_H_
#define VMEXE_LOADER_FILE_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/status.h"

namespace vmexe {

// A mapped file shows whatever is later written into it, and faults where it is cut.
class MappedFile {
 public:
  // Takes over the mapping, and the descriptor unless that is -1.
  MappedFile(int descriptor, absl::string_view bytes, int64_t version)
      : descriptor_(descriptor), bytes_(bytes), first_version_(version) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  // A number that every write changes, or nothing while the file has another size.
  std::optional<int64_t> Version() const;
  int64_t first_version() const { return first_version_; }

 private:
  int descriptor_;
  absl::string_view bytes_;
  int64_t first_version_;
};

struct FileContents {
  // A private copy of `bytes`.
  static FileContents CopyOf(absl::string_view bytes);

  // Once the result's owner is gone, its pages of a mapped file leave memory.
  FileContents Part(size_t offset, size_t length) const;

  absl::string_view bytes;  // Aligned to kAlignment, unless it is a part.
  std::shared_ptr<const void> owner;
  const MappedFile* mapping = nullptr;  // If it is one. The owner keeps it alive.
};

// Maps a large regular file, and reads anything else, such as a pipe.
enum class Paging {
  kAtOnce,
  kOnDemand,
  kAtOnceAndWatched,  // Its Version can be asked for, which keeps a descriptor open.
};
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
