// Writes each instruction as it runs, with what it produced.
#ifndef VMEXE_VM_TRACER_H_
#define VMEXE_VM_TRACER_H_

#include <ostream>

#include "vm/observer.h"

namespace vmexe {

class Tracer final : public Observer {
 public:
  Tracer(const Program& program, std::ostream& out) : program_(program), out_(out) {}

  void Before(const Function& function, const Instruction& instruction,
              Registers registers) override;
  void After(const Instruction& instruction, Registers registers) override;

 private:
  const Program& program_;
  std::ostream& out_;
};

}  // namespace vmexe

#endif  // VMEXE_VM_TRACER_H_
