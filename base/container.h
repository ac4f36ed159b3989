// The limits that control groups put on this process. Each is read once.
#ifndef VMEXE_BASE_CONTAINER_H_
#define VMEXE_BASE_CONTAINER_H_

#include <cstdint>

namespace vmexe {

// In cores, rounded up. INT64_MAX if there is none.
int64_t CpuQuota();

// In bytes: the container's limit or the machine's memory, whichever is less.
int64_t AvailableMemory();

}  // namespace vmexe

#endif  // VMEXE_BASE_CONTAINER_H_
