// The meaning of vmrun's --input and --output arguments.
#ifndef VMEXE_TOOLS_TENSOR_ARGUMENTS_H_
#define VMEXE_TOOLS_TENSOR_ARGUMENTS_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/program.h"
#include "loader/file.h"
#include "vm/pool.h"

namespace vmexe {

// One tensor for each port. Arguments without a name fill the remaining ports in
// order, and a lone .npz fills them all.
absl::StatusOr<std::vector<HostTensor>> ReadInputs(const std::vector<Port>& ports,
                                                   const std::vector<std::string>& arguments);

struct OutputFile {
  static constexpr int kAll = -1;  // As a .npz.

  int port;
  std::string path;
};

// Resolved before the run, so that a mistake costs no time.
absl::StatusOr<std::vector<OutputFile>> PlanOutputs(const std::vector<Port>& ports,
                                                    const std::vector<std::string>& arguments);

absl::StatusOr<PendingFile> WriteOutput(const OutputFile& file, const std::vector<Port>& ports,
                                        absl::Span<const Output> outputs);

}  // namespace vmexe

#endif  // VMEXE_TOOLS_TENSOR_ARGUMENTS_H_
