// Times every operator call.
#ifndef VMEXE_VM_PROFILER_H_
#define VMEXE_VM_PROFILER_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "base/hash_tables.h"
#include "vm/observer.h"

namespace vmexe {

class Profiler final : public Observer {
 public:
  // Later calls count in the summary only, so a long loop cannot fill memory.
  static constexpr size_t kMaxEvents = 200'000;

  void Before(const Function& function, const Instruction& instruction,
              Registers registers) override;
  void After(const Instruction& instruction, Registers registers) override;

  // A table of time per operator, largest first.
  std::string Summary() const;
  // The calls in Chrome's trace event format, which Perfetto opens.
  std::string TraceJson() const;

 private:
  using Clock = std::chrono::steady_clock;
  using Microseconds = std::chrono::duration<double, std::micro>;

  struct Event {
    const Instruction* instruction;
    Microseconds start;
    Microseconds duration;
    TensorView result;     // Its type only.
    std::string operands;  // Their types.
  };
  struct Total {
    int64_t calls = 0;
    Microseconds time{0};
  };

  Clock::time_point created_ = Clock::now();
  Clock::time_point started_;
  std::string operands_;
  std::vector<Event> events_;
  HashMap<const Operator*, Total> totals_;
};

}  // namespace vmexe

#endif  // VMEXE_VM_PROFILER_H_
