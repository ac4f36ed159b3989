#include "vm/tracer.h"

#include "absl/strings/str_format.h"
#include "bytecode/disassembler.h"

namespace vmexe {

void Tracer::Before(const Function& function, const Instruction& instruction,
                    Registers /*registers*/) {
  out_ << absl::StrFormat("@%s %4d  %s\n", function.name, &instruction - function.code.data(),
                          Disassemble(program_, instruction));
}

void Tracer::After(const Instruction& instruction, Registers registers) {
  for (const Operand& output : instruction.outputs) {
    if (output.bank == Bank::kInteger) {
      out_ << absl::StrFormat("%14s i%d: %d\n", "->", output.index,
                              registers.integers[output.index]);
    } else {
      out_ << absl::StrFormat("%14s t%d: %s\n", "->", output.index,
                              TypeString(registers.tensors[output.index]));
    }
  }
}

}  // namespace vmexe
