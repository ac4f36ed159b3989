// One line on a terminal that says how far a long job has got.

#ifndef VMEXE_TOOLS_PROGRESS_LINE_H_
#define VMEXE_TOOLS_PROGRESS_LINE_H_

#include <chrono>

namespace vmexe {

// Stays silent for a short job, and when standard error is not a terminal.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  void Show(const char* stage, double done);
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point next_update_ = Clock::now() + std::chrono::milliseconds(500);
  const char* stage_ = nullptr;  // That is on show.
};

}  // namespace vmexe

#endif  // VMEXE_TOOLS_PROGRESS_LINE_H_
