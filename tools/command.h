// What vmc and vmrun share: parsing, error reports and exit statuses.
#ifndef VMEXE_TOOLS_COMMAND_H_
#define VMEXE_TOOLS_COMMAND_H_

#include "CLI/CLI.hpp"

#include "absl/functional/function_ref.h"
#include "base/status.h"

namespace vmexe {

// Lets `declare` add its options, parses, and calls `run`. Returns the exit
// status: 0, 1 for a failure, or 2 for wrong usage.
int RunCommand(const char* name, int argc, char** argv, absl::FunctionRef<void(CLI::App&)> declare,
               absl::FunctionRef<absl::Status()> run);

}  // namespace vmexe

#endif  // VMEXE_TOOLS_COMMAND_H_
