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
  static absl::StatusOr<Ptr> FromProgram(Program program);

  const Program& program() const { return program_; }

 private:
  explicit Executable(Program program) : program_(std::move(program)) {}

  Program program_;
};

}  // namespace vmexe

#endif  // VMEXE_LOADER_EXECUTABLE_H_
