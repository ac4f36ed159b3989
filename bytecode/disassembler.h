// Verified programs as text.
#ifndef VMEXE_BYTECODE_DISASSEMBLER_H_
#define VMEXE_BYTECODE_DISASSEMBLER_H_

#include <string>

#include "bytecode/program.h"

namespace vmexe {

// Tensor registers are t0, t1, ..., with "^" at a last use. Integer registers
// are i0, i1, ..., and constants c0, c1, ...; short ones are written out.
std::string Disassemble(const Program& program, const Instruction& instruction);
std::string Disassemble(const Program& program);

}  // namespace vmexe

#endif  // VMEXE_BYTECODE_DISASSEMBLER_H_
