#include "bytecode/disassembler.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace vmexe {
namespace {

constexpr int kMaxWrittenElements = 8;

bool IsWrittenOut(const TensorView& constant) {
  return constant.rank() <= 1 && constant.count() <= kMaxWrittenElements;
}

std::string OperandString(const Program& program, const Operand& operand) {
  switch (operand.bank) {
    case Bank::kTensor: return absl::StrCat("t", operand.index, operand.last_use ? "^" : "");
    case Bank::kInteger: return absl::StrCat("i", operand.index);
    case Bank::kLiteral: return absl::StrCat(operand.index);
    case Bank::kConstant: {
      const TensorView& constant = program.constants[operand.index];
      return IsWrittenOut(constant) ? ValuesString(constant, kMaxWrittenElements)
                                    : absl::StrCat("c", operand.index);
    }
    case Bank::kNone: break;
  }
  return "_";
}

std::string Join(const Program& program, const Operands& operands) {
  return absl::StrJoin(operands, ", ", [&](std::string* out, const Operand& operand) {
    out->append(OperandString(program, operand));
  });
}

std::string Action(const Program& program, const Instruction& instruction) {
  const char* name = Name(instruction.opcode);
  const std::string inputs = Join(program, instruction.inputs);
  switch (instruction.opcode) {
    case Opcode::kInvoke: {
      const std::string attributes = ToString(instruction.op->write_attrs(instruction.attrs.get()));
      return absl::StrCat(instruction.op->name, "(", inputs, ")", attributes.empty() ? "" : " ",
                          attributes);
    }
    case Opcode::kCompute:
      return absl::StrCat(Name(static_cast<DimOp>(instruction.immediate)), " ", inputs);
    case Opcode::kSize:
    case Opcode::kElement:
    case Opcode::kJumpUnless: return absl::StrCat(name, " ", inputs, ", ", instruction.immediate);
    case Opcode::kJump: return absl::StrCat(name, " ", instruction.immediate);
    case Opcode::kCall:
    case Opcode::kTailCall:
      return absl::StrCat(name, " @", program.functions[instruction.immediate].name, "(", inputs,
                          ")");
    default: return absl::StrCat(name, " ", inputs);
  }
}

}  // namespace

std::string Disassemble(const Program& program, const Instruction& instruction) {
  return absl::StrCat(Join(program, instruction.outputs), instruction.outputs.empty() ? "" : " = ",
                      Action(program, instruction));
}

std::string Disassemble(const Program& program) {
  std::string text;
  for (size_t i = 0; i < program.constants.size(); ++i) {
    const TensorView& constant = program.constants[i];
    if (IsWrittenOut(constant)) continue;
    absl::StrAppend(&text, "c", i, ": ", TypeString(constant),
                    constant.layout == Layout::kPanels16 ? " panels16\n" : "\n");
  }
  for (const Function& function : program.functions) {
    absl::StrAppend(&text, text.empty() ? "" : "\n", "@", function.name, "(",
                    Join(program, function.parameters), "):\n");
    for (size_t i = 0; i < function.code.size(); ++i) {
      absl::StrAppendFormat(&text, "%5d  %s\n", i, Disassemble(program, function.code[i]));
    }
  }
  return text;
}

}  // namespace vmexe
