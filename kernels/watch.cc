#include "kernels/watch.h"

#include <utility>

namespace vmexe {
namespace {

thread_local Watch* current_watch = nullptr;

}  // namespace

Watch::Watch(const Limits& limits) : limits_(limits), outer_(std::exchange(current_watch, this)) {
  if (limits_.time) start_ = std::chrono::steady_clock::now();
  if (!is_idle()) tick_ = Tick();
}

Watch::Watch(const Watch* leader) : leader_(leader), outer_(std::exchange(current_watch, this)) {}

Watch::~Watch() { current_watch = outer_; }

Watch* Watch::Current() { return current_watch; }

void Watch::Look() {
  if (has_stopped()) return;
  if (limits_.time && std::chrono::steady_clock::now() - start_ > *limits_.time) {
    reason_ = "the run passed its time limit";
  } else if (limits_.is_cancelled != nullptr && limits_.is_cancelled(limits_.data) != 0) {
    reason_ = "the run was cancelled";
  }
  tick_ = Tick();
}

bool Lookout::Look() {
  if (current_watch != nullptr && current_watch->MustStop()) return true;
  cycles_ = 0;
  return false;
}

}  // namespace vmexe
