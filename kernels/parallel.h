// Spreading a kernel's work over threads.
#ifndef VMEXE_KERNELS_PARALLEL_H_
#define VMEXE_KERNELS_PARALLEL_H_

#include <algorithm>
#include <cstdint>

#include "kernels/team.h"
#include "kernels/watch.h"

namespace vmexe {

// Work is counted in cycles of one core, roughly. Handing a job to another core and
// collecting it costs 1,000 to 10,000, the more the farther apart the cores' caches are.
inline constexpr double kMinCyclesPerThread = 6000;

// What it costs to pass bytes through a core, from and to its L2 cache.
constexpr double CyclesToMove(int64_t bytes) { return static_cast<double>(bytes) * 0.04; }

inline int WorkersFor(int threads, double cycles) {
  return static_cast<int>(std::clamp<double>(cycles / kMinCyclesPerThread, 1, threads));
}

// Calls body(begin, end, worker) once for each worker, on ranges that cover [0, count). The body
// must not throw, its results must not depend on where the ranges are cut, and it needs a Lookout
// if it can take long.
template <typename Body>
void ShareOut(int workers, int64_t count, const Body& body) {
  if (workers > 1 && count > 1) {
    RunOnTeam(static_cast<int>(std::min<int64_t>(workers, count)), count, body);
  } else if (count > 0) {
    body(int64_t{0}, count, 0);
  }
}

void ShareOutInSlices(int workers, int64_t count, double cycles_per_item, RangeBody body);

// The same on as many of `threads` as pay, and with the lookout built in: a worker may get its
// range in several slices, and no more of them once the run has to stop.
template <typename Body>
void ParallelFor(int threads, int64_t count, double cycles_per_item, const Body& body) {
  const double cycles = cycles_per_item * static_cast<double>(count);
  const int workers = threads == 1 ? 1 : WorkersFor(threads, cycles);
  if (cycles > 2 * Lookout::kCyclesBetweenLooks) {
    ShareOutInSlices(workers, count, cycles_per_item, body);
  } else {
    ShareOut(workers, count, body);
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_PARALLEL_H_
