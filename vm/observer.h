// The one hook into a run, for tracing and profiling.
#ifndef VMEXE_VM_OBSERVER_H_
#define VMEXE_VM_OBSERVER_H_

#include <cstdint>

#include "bytecode/program.h"
#include "vm/pool.h"

namespace vmexe {

// The registers of the running function.
struct Registers {
  const Tensor& TensorAt(const Operand& operand) const {
    return (operand.bank == Bank::kTensor ? tensors : constants)[operand.index];
  }

  const Tensor* constants;
  Tensor* tensors;
  int64_t* integers;
};

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void Before(const Function& function, const Instruction& instruction,
                      Registers registers) = 0;
  // Only for an instruction that succeeded and did not transfer control.
  virtual void After(const Instruction& instruction, Registers registers) = 0;
};

}  // namespace vmexe

#endif  // VMEXE_VM_OBSERVER_H_
