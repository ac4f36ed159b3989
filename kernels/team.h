// The process's one OpenMP team, which all runs share.
#ifndef VMEXE_KERNELS_TEAM_H_
#define VMEXE_KERNELS_TEAM_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace vmexe {

inline constexpr int kMaxThreads = 1024;

// Honours CPU affinity, the container's quota and OMP_NUM_THREADS.
int DefaultThreadCount();

// While it exists, a run has a claim to its share of the cores.
class CoreClaim {
 public:
  CoreClaim();
  CoreClaim(const CoreClaim&) = delete;
  CoreClaim& operator=(const CoreClaim&) = delete;
  ~CoreClaim();

  // How many of the `threads` that it wants a run should use just now.
  static int Share(int threads);
};

using RangeBody = absl::FunctionRef<void(int64_t begin, int64_t end, int worker)>;

// Cuts [0, count) into one range for each worker. The caller does the first, and any that no
// helper is free for.
void RunOnTeam(int workers, int64_t count, RangeBody body);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_TEAM_H_
