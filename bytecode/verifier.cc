#include "bytecode/verifier.h"

#include <algorithm>
#include <vector>

#include "base/hash_tables.h"

namespace vmexe {
namespace {

absl::Status Check(bool condition, const char* complaint) {
  return condition ? absl::OkStatus() : InvalidFile(complaint);
}

class FunctionVerifier {
 public:
  FunctionVerifier(const Program& program, const Function& function)
      : program_(program), function_(function) {}

  absl::Status VerifyHeader() const {
    VMEXE_RETURN_IF_ERROR(Check(std::ssize(function_.tensor_registers) <= kMaxRegisters &&
                                    function_.num_integer_registers >= 0 &&
                                    function_.num_integer_registers <= kMaxRegisters,
                                "it has too many registers"));
    const auto leaves = [](Opcode opcode) {
      return opcode == Opcode::kReturn || opcode == Opcode::kTailCall || opcode == Opcode::kJump;
    };
    VMEXE_RETURN_IF_ERROR(Check(!function_.code.empty() && leaves(function_.code.back().opcode),
                                "control runs off its end"));
    return VerifyDestinations(function_.parameters);
  }

  // The headers of all functions must have been verified.
  absl::Status VerifyCode() const {
    for (size_t i = 0; i < function_.code.size(); ++i) {
      const absl::Status status = VerifyInstruction(function_.code[i]);
      if (!status.ok()) return WithContext(status, absl::StrCat("instruction ", i));
    }
    return absl::OkStatus();
  }

  std::vector<RegisterType> TypesOf(const Operands& operands) const {
    std::vector<RegisterType> types;
    types.reserve(operands.size());
    for (const Operand& operand : operands) {
      types.emplace_back();
      if (operand.bank == Bank::kTensor) types.back() = function_.tensor_registers[operand.index];
      if (operand.bank == Bank::kConstant) types.back() = program_.constants[operand.index].dtype;
    }
    return types;
  }

 private:
  bool Exists(const Operand& operand) const {
    const auto below = [&](int64_t count) { return operand.index >= 0 && operand.index < count; };
    if (operand.bank == Bank::kTensor) return below(std::ssize(function_.tensor_registers));
    if (operand.last_use) return false;
    if (operand.bank == Bank::kConstant) return below(std::ssize(program_.constants));
    if (operand.bank == Bank::kInteger) return below(function_.num_integer_registers);
    return operand.bank == Bank::kLiteral || operand.bank == Bank::kNone;
  }

  absl::Status VerifyDestinations(const Operands& operands) const {
    HashSet<std::pair<Bank, int64_t>> seen;
    for (const Operand& operand : operands) {
      VMEXE_RETURN_IF_ERROR(Check(
          (operand.bank == Bank::kTensor || operand.bank == Bank::kInteger) && Exists(operand),
          "a destination is not a register"));
      if (operands.size() > 1) {
        VMEXE_RETURN_IF_ERROR(
            Check(seen.emplace(operand.bank, operand.index).second, "a register is written twice"));
      }
    }
    return absl::OkStatus();
  }

  absl::Status VerifyInstruction(const Instruction& instruction) const {
    const bool invokes = instruction.opcode == Opcode::kInvoke;
    for (int i = 0; i < std::ssize(instruction.inputs); ++i) {
      const Operand& input = instruction.inputs[i];
      VMEXE_RETURN_IF_ERROR(Check(Exists(input) && (invokes || input.bank != Bank::kNone),
                                  "an operand does not exist"));
      if (input.bank == Bank::kConstant &&
          program_.constants[input.index].layout != Layout::kRowMajor) {
        VMEXE_RETURN_IF_ERROR(
            Check(invokes && instruction.op != nullptr && instruction.op->TakesPacked(i),
                  "packed weights are used as a plain tensor"));
      }
    }
    VMEXE_RETURN_IF_ERROR(VerifyDestinations(instruction.outputs));
    if (invokes) return VerifyInvoke(instruction);
    return Check(FitsOpcode(instruction), "the operands do not fit the opcode");
  }

  absl::Status VerifyInvoke(const Instruction& instruction) const {
    VMEXE_RETURN_IF_ERROR(
        Check(instruction.op != nullptr && instruction.attrs != nullptr, "it names no operator"));
    absl::InlinedVector<int64_t, 4> written;
    for (const Operand& output : instruction.outputs) written.push_back(output.index);
    std::ranges::sort(written);
    for (const Operand& input : instruction.inputs) {
      VMEXE_RETURN_IF_ERROR(Check(!input.is_integer(), "an operator is given an integer register"));
      VMEXE_RETURN_IF_ERROR(
          Check(input.bank != Bank::kTensor ||
                    !std::binary_search(written.begin(), written.end(), input.index),
                "an operator's result replaces its operand"));
    }
    const auto results =
        instruction.op->ResultTypes(instruction.attrs.get(), TypesOf(instruction.inputs),
                                    static_cast<int>(instruction.outputs.size()));
    if (!results.ok()) return WithContext(results.status(), instruction.op->name);
    const std::vector<RegisterType> declared = TypesOf(instruction.outputs);
    return Check(std::equal(declared.begin(), declared.end(), results->begin()),
                 "a result's register has another dtype");
  }

  bool FitsOpcode(const Instruction& instruction) const {
    const std::vector<RegisterType> in = TypesOf(instruction.inputs);
    const std::vector<RegisterType> out = TypesOf(instruction.outputs);
    const auto integers = [](const std::vector<RegisterType>& types, size_t count) {
      return types.size() == count &&
             std::ranges::none_of(types, [](RegisterType type) { return type.has_value(); });
    };
    const auto one_countable_tensor = [](const std::vector<RegisterType>& types) {
      return types.size() == 1 && types[0] && IsIntegerOrBool(*types[0]);
    };
    const auto below = [&](size_t count) {
      return static_cast<uint64_t>(instruction.immediate) < count;
    };
    switch (instruction.opcode) {
      case Opcode::kMove: return in == out;
      case Opcode::kRelease:
        return out.empty() && std::ranges::all_of(instruction.inputs, [](const Operand& input) {
                 return input.last_use;
               });
      case Opcode::kSize: return in.size() == 1 && in[0] && integers(out, 1) && below(kMaxRank);
      case Opcode::kElement:
        return one_countable_tensor(in) && integers(out, 1) && below(kMaxElements);
      case Opcode::kCompute: return integers(in, 2) && integers(out, 1) && below(kNumDimOps);
      case Opcode::kPackScalar: return integers(in, 1) && one_countable_tensor(out);
      case Opcode::kPackVector: return integers(in, in.size()) && one_countable_tensor(out);
      case Opcode::kJump: return in.empty() && out.empty() && below(function_.code.size());
      case Opcode::kJumpUnless:
        return integers(in, 1) && out.empty() && below(function_.code.size());
      case Opcode::kCall:
        return below(program_.functions.size()) && FitsCall(instruction.immediate, in, out);
      case Opcode::kTailCall:
        return below(program_.functions.size()) && out.empty() &&
               FitsCall(instruction.immediate, in, function_.results);
      case Opcode::kReturn: return in == function_.results && out.empty();
      default: return false;
    }
  }

  bool FitsCall(int64_t index, const std::vector<RegisterType>& arguments,
                const std::vector<RegisterType>& results) const {
    const Function& callee = program_.functions[index];
    return arguments == FunctionVerifier(program_, callee).TypesOf(callee.parameters) &&
           results == callee.results;
  }

  const Program& program_;
  const Function& function_;
};

bool RolesFit(const std::vector<Port>& ports) {
  using enum Port::Role;
  Port::Role previous = kTensor;
  for (const Port& port : ports) {
    if (port.role > kIndex || (port.role == kIndex) != (previous == kElements)) return false;
    if (port.role == kIndex && port.dtype != DType::kInt64) return false;
    if (port.role == kPresence && (port.dtype != DType::kBool || previous == kPresence))
      return false;
    previous = port.role;
  }
  return previous == kTensor || previous == kIndex;
}

bool PortsMatch(const std::vector<Port>& ports, const std::vector<RegisterType>& types) {
  return RolesFit(ports) &&
         std::ranges::equal(ports, types, [](const Port& port, RegisterType type) {
           return type == port.dtype && (!port.shape || port.shape->size() <= kMaxRank);
         });
}

}  // namespace

absl::Status Verify(const Program& program) {
  VMEXE_RETURN_IF_ERROR(Check(!program.functions.empty(), "the program has no function"));
  for (const auto stage : {&FunctionVerifier::VerifyHeader, &FunctionVerifier::VerifyCode}) {
    for (const Function& function : program.functions) {
      const absl::Status status = (FunctionVerifier(program, function).*stage)();
      if (!status.ok()) return InvalidFile("function '", function.name, "': ", status.message());
    }
  }
  const Function& entry = program.functions[0];
  return Check(
      PortsMatch(program.inputs, FunctionVerifier(program, entry).TypesOf(entry.parameters)) &&
          PortsMatch(program.outputs, entry.results),
      "the inputs and outputs do not match the entry function");
}

}  // namespace vmexe
