// A verified program. It never changes, so any number of threads may share it.
#ifndef VMEXE_LOADER_EXECUTABLE_H_
#define VMEXE_LOADER_EXECUTABLE_H_

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "base/status.h"
#include "bytecode/program.h"
#include "loader/file.h"

namespace vmexe {

class Executable {
 public:
  using Ptr = std::shared_ptr<const Executable>;

  // The weights stay mapped from the file.
  static absl::StatusOr<Ptr> Load(const std::string& path);
  static absl::StatusOr<Ptr> FromContents(const FileContents& contents);
  static absl::StatusOr<Ptr> FromProgram(Program program, FileContents file = {});

  const Program& program() const { return program_; }
  absl::string_view bytes() const { return file_.bytes; }  // Of the file that it came from.

  // An error once its mapped file has been written to, unless that left the same bytes.
  absl::Status CheckFile() const {
    return file_.mapping == nullptr ? absl::OkStatus() : CheckMapping();
  }

 private:
  Executable(Program program, FileContents file);
  absl::Status CheckMapping() const;

  Program program_;
  FileContents file_;
  // Of a mapped file. The header has the checksums of the rest.
  std::string header_;
  mutable std::atomic<int64_t> intact_version_ = 0;
  mutable std::atomic<int64_t> damaged_version_ = -1;
};

}  // namespace vmexe

#endif  // VMEXE_LOADER_EXECUTABLE_H_
