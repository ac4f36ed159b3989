// The loop that executes verified bytecode.
#ifndef VMEXE_VM_INTERPRETER_H_
#define VMEXE_VM_INTERPRETER_H_

#include <cstdint>
#include <vector>

#include "bytecode/program.h"
#include "kernels/watch.h"
#include "vm/invoker.h"
#include "vm/observer.h"
#include "vm/pool.h"

namespace vmexe {

inline constexpr int64_t kMaxCallDepth = 100'000;  // Tail calls do not count.
inline constexpr int64_t kMaxStackRegisters = 1 << 22;

class Interpreter {
 public:
  Interpreter(const Program& program, Pool& pool);

  // Values in transit between frames, in order within each bank. Fill it with
  // the entry function's arguments; after Run it holds the results.
  std::vector<Tensor>& staged_tensors() { return staged_tensors_; }

  absl::Status Run(Watch& watch, Observer* observer);

  // Drops whatever a run has left, as after an error.
  void Reset();

  Invoker& invoker() { return invoker_; }

 private:
  struct Frame {
    const Function* function;
    const Instruction* call;  // In the frame below; null for the entry function.
    size_t first_tensor;
    size_t first_integer;
  };

  absl::Status Execute(const Instruction& instruction);
  absl::Status Invoke(const Instruction& instruction);
  absl::Status Pack(const Instruction& instruction);
  absl::Status Explain(const absl::Status& status, const Instruction& instruction) const;

  absl::Status Enter(const Function& function, const Instruction* call);
  void Leave();
  void Stage(const Operands& sources);
  void Unstage(const Operands& destinations);
  void ReleaseLastUses(const Operands& operands);

  const Tensor& TensorAt(const Operand& operand) const { return registers_.TensorAt(operand); }
  int64_t IntegerAt(const Operand& operand) const {
    return operand.bank == Bank::kLiteral ? operand.index : registers_.integers[operand.index];
  }

  const Program& program_;
  Pool& pool_;
  Invoker invoker_;
  std::vector<Tensor> constants_;

  std::vector<Frame> frames_;
  // These only grow. Tensors above the top frame hold no buffer.
  std::vector<Tensor> tensor_stack_;
  std::vector<int64_t> integer_stack_;
  Registers registers_ = {};

  std::vector<Tensor> staged_tensors_;
  std::vector<int64_t> staged_integers_;
  std::vector<const TensorView*> inputs_;  // Of the current operator.
  std::vector<TensorView*> outputs_;
};

}  // namespace vmexe

#endif  // VMEXE_VM_INTERPRETER_H_
