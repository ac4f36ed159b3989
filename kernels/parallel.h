// The one door to OpenMP.
#ifndef VMEXE_KERNELS_PARALLEL_H_
#define VMEXE_KERNELS_PARALLEL_H_

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"

namespace vmexe {

inline constexpr int kMaxThreads = 1024;

// Honours CPU affinity, the cgroup's quota and OMP_NUM_THREADS.
int DefaultThreadCount();

// Work is counted in cycles of one core, roughly. A fork and join costs about
// 2,000, and moving the data to another core's cache costs more.
inline constexpr double kMinCyclesPerThread = 12000;

// What it costs to pass bytes through a core, from and to its L2 cache.
constexpr double CyclesToMove(int64_t bytes) { return static_cast<double>(bytes) * 0.04; }

inline int WorkersFor(int threads, double cycles) {
  return static_cast<int>(std::clamp<double>(cycles / kMinCyclesPerThread, 1, threads));
}

void RunOnWorkers(int workers, int64_t count, absl::FunctionRef<void(int64_t, int64_t, int)> body);

// Calls body(begin, end, worker) on ranges that cover [0, count), each with a
// worker number of its own below `threads`. A kernel's results must not depend
// on where the ranges are cut.
template <typename Body>
void ParallelFor(int threads, int64_t count, double cycles_per_item, const Body& body) {
  const int workers =
      threads == 1 ? 1
                   : static_cast<int>(std::min<int64_t>(
                         WorkersFor(threads, cycles_per_item * static_cast<double>(count)), count));
  if (workers > 1) {
    RunOnWorkers(workers, count, body);
  } else if (count > 0) {
    body(int64_t{0}, count, 0);
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_PARALLEL_H_
