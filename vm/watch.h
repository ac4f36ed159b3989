// Decides whether a run has to stop.
#ifndef VMEXE_VM_WATCH_H_
#define VMEXE_VM_WATCH_H_

#include <chrono>
#include <ctime>
#include <optional>

#include "base/status.h"

namespace vmexe {

class Watch {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Limits {
    std::optional<Seconds> time;
    int (*is_cancelled)(void* data) = nullptr;
    void* data = nullptr;
  };

  explicit Watch(const Limits& limits);

  bool is_idle() const { return !limits_.time && limits_.is_cancelled == nullptr; }

  // Cheap enough for each operator: it looks at the limits once in a tick of the system's timer.
  bool IsDue() const { return Tick() != tick_; }
  absl::Status Check();

 private:
  static int64_t Tick() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }

  Limits limits_;
  std::chrono::steady_clock::time_point start_;
  int64_t tick_ = 0;
};

}  // namespace vmexe

#endif  // VMEXE_VM_WATCH_H_
