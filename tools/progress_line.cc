#include "tools/progress_line.h"

#include <unistd.h>

#include <iostream>

namespace vmexe {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

void ProgressLine::Show(const char* stage, double done) {
  const bool is_due = Clock::now() >= next_update_ || (stage_ != nullptr && stage != stage_);
  if (!is_due || isatty(STDERR_FILENO) == 0) return;
  next_update_ = Clock::now() + std::chrono::milliseconds(100);
  stage_ = stage;
  std::cerr << kEraseLine << stage << ": " << static_cast<int>(100 * done) << "%";
}

void ProgressLine::Clear() {
  if (stage_ != nullptr) std::cerr << kEraseLine;
  stage_ = nullptr;
}

}  // namespace vmexe
