// Decides whether a run has to stop.
#ifndef VMEXE_KERNELS_WATCH_H_
#define VMEXE_KERNELS_WATCH_H_

#include <atomic>
#include <chrono>
#include <ctime>
#include <optional>

#include "base/status.h"

namespace vmexe {

// While it exists, it is the watch of the thread that made it.
class Watch {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Limits {
    std::optional<Seconds> time;
    int (*is_cancelled)(void* data) = nullptr;
    void* data = nullptr;
  };

  explicit Watch(const Limits& limits);
  // For a helper: it stops when the watch of another thread does, if there is one.
  explicit Watch(const Watch* leader);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // Null outside a run.
  static Watch* Current();

  bool is_idle() const { return !limits_.time && limits_.is_cancelled == nullptr; }

  // Cheap enough for each operator: it looks at the limits once in a tick of the system's timer.
  bool MustStop() {
    if (!is_idle() && Tick() != tick_) Look();
    return has_stopped() || (leader_ != nullptr && leader_->has_stopped());
  }
  bool has_stopped() const { return reason_.load(std::memory_order_relaxed) != nullptr; }
  absl::Status status() const { return Cancelled(reason_.load()); }

 private:
  static int64_t Tick() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }
  void Look();

  Limits limits_;
  const Watch* leader_ = nullptr;
  Watch* outer_;
  std::chrono::steady_clock::time_point start_;
  int64_t tick_ = 0;
  std::atomic<const char*> reason_ = nullptr;
};

// For a kernel's long loops. One that is told to stop may leave anything in its outputs, which
// the VM then drops, but must not read what it left unwritten as an index or a count.
class Lookout {
 public:
  static constexpr double kCyclesBetweenLooks = 1e6;

  bool MustStopAfter(double cycles) {
    cycles_ += cycles;
    return cycles_ >= kCyclesBetweenLooks && Look();
  }

 private:
  bool Look();

  double cycles_ = 0;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WATCH_H_
