// A verified program. It never changes, so any number of threads may share it.
#ifndef VMEXE_LOADER_EXECUTABLE_H_
#define VMEXE_LOADER_EXECUTABLE_H_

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

 private:
  Executable(Program program, FileContents file)
      : program_(std::move(program)), file_(std::move(file)) {}

  Program program_;
  FileContents file_;
};

}  // namespace vmexe

#endif  // VMEXE_LOADER_EXECUTABLE_H_
