#include "vm/watch.h"

namespace vmexe {

Watch::Watch(const Limits& limits) : limits_(limits) {
  if (limits_.time) start_ = std::chrono::steady_clock::now();
  if (!is_idle()) tick_ = Tick();
}

absl::Status Watch::Check() {
  if (limits_.time && std::chrono::steady_clock::now() - start_ > *limits_.time) {
    return Cancelled("the run passed its time limit");
  }
  if (limits_.is_cancelled != nullptr && limits_.is_cancelled(limits_.data) != 0) {
    return Cancelled("the run was cancelled");
  }
  tick_ = Tick();
  return absl::OkStatus();
}

}  // namespace vmexe
