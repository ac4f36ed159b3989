#include "kernels/parallel.h"

#include <omp.h>

#include <cinttypes>
#include <cstdio>

#include "base/shape.h"

namespace vmexe {
namespace {

// Under cgroup v2 the file holds "QUOTA PERIOD", or "max PERIOD" for no limit.
int64_t CpuQuota() {
  int64_t quota = 0;
  int64_t period = 0;
  // A stream would take longer to set up than a small model does to load.
  if (std::FILE* file = std::fopen("/sys/fs/cgroup/cpu.max", "re")) {
    if (std::fscanf(file, "%" SCNd64 " %" SCNd64, &quota, &period) != 2) quota = 0;
    std::fclose(file);
  }
  return quota > 0 && period > 0 ? DivideRoundingUp(quota, period) : kMaxThreads;
}

}  // namespace

int DefaultThreadCount() {
  return static_cast<int>(std::min<int64_t>({omp_get_max_threads(), CpuQuota(), kMaxThreads}));
}

void RunOnWorkers(int workers, int64_t count, absl::FunctionRef<void(int64_t, int64_t, int)> body) {
  // Equal, ordered ranges keep each part of a tensor in one core's cache from
  // one operator to the next.
#pragma omp parallel num_threads(workers)
  {
    const int granted = omp_get_num_threads();
    const int worker = omp_get_thread_num();
    body(count * worker / granted, count * (worker + 1) / granted, worker);
  }
}

}  // namespace vmexe
