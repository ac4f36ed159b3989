// Bytecode written by hand, so that the VM is tested without the compiler.
#ifndef VMEXE_TESTS_SUPPORT_ASSEMBLY_H_
#define VMEXE_TESTS_SUPPORT_ASSEMBLY_H_

#include <memory>
#include <utility>
#include <vector>

#include "bytecode/operators.h"
#include "bytecode/program.h"

namespace vmexe {

inline Operand T(int64_t index) { return {Bank::kTensor, false, index}; }
inline Operand Last(int64_t index) { return {Bank::kTensor, true, index}; }
inline Operand C(int64_t index) { return {Bank::kConstant, false, index}; }
inline Operand I(int64_t index) { return {Bank::kInteger, false, index}; }
inline Operand Lit(int64_t value) { return {Bank::kLiteral, false, value}; }

template <typename Attrs>
Instruction Op(const TypedOperator<Attrs>& op, Operands inputs, Operands outputs,
               std::type_identity_t<Attrs> attrs = {}) {
  return {Opcode::kInvoke,    0,   std::move(inputs),
          std::move(outputs), &op, std::make_shared<Attrs>(std::move(attrs))};
}
inline Instruction Op(Fn fn, Operands inputs, Operand output) {
  return Op(ops::kElementwise, std::move(inputs), {output}, {Chain({{fn}})});
}
inline Instruction Op(DimOp op, Operand a, Operand b, Operand output) {
  return {Opcode::kCompute, static_cast<int>(op), {a, b}, {output}};
}
inline Instruction Return(Operands results) { return {Opcode::kReturn, 0, std::move(results)}; }

// A function from one float32 tensor in t0 to another. Registers t0 to t5 are
// float32, t6 and t7 are int64, and there are four integer registers.
inline Function FloatFunction(const char* name, std::vector<Instruction> code) {
  std::vector<DType> registers(6, DType::kFloat32);
  registers.resize(8, DType::kInt64);
  return {name, registers, 4, {T(0)}, {DType::kFloat32}, std::move(code)};
}

inline Program FloatProgram(std::vector<Instruction> code, std::vector<HostTensor> constants = {}) {
  return {{FloatFunction("main", std::move(code))}, std::move(constants), {{"x"}}, {{"y"}}};
}

}  // namespace vmexe

#endif  // VMEXE_TESTS_SUPPORT_ASSEMBLY_H_
