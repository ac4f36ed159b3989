// The checks that let the VM trust a program.
#ifndef VMEXE_BYTECODE_VERIFIER_H_
#define VMEXE_BYTECODE_VERIFIER_H_

#include "base/status.h"
#include "bytecode/program.h"

namespace vmexe {

inline constexpr int64_t kMaxRegisters = 1 << 20;  // In each bank of a function.

// After this, every register, constant, function and jump target exists, every
// operand has a dtype and layout that its instruction takes, and control cannot
// run off the end of a function. Shapes are checked as the program runs. Nothing
// is promised about termination.
absl::Status Verify(const Program& program);

}  // namespace vmexe

#endif  // VMEXE_BYTECODE_VERIFIER_H_
