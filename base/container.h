// The limits that control groups put on this process. Each is read once.
#ifndef VMEXE_BASE_CONTAINER_H_
#define VMEXE_BASE_CONTAINER_H_

#include <cstdint>

namespace vmexe {

// In cores, rounded up. INT64_MAX if there is none.
int64_t CpuQuota();

// In bytes: the container's limit or the machine's memory, whichever is less.
int64_t AvailableMemory();

// So much fits anywhere, which spares small jobs reading the limits.
inline constexpr int64_t kSurelyAvailableMemory = 4 << 20;

inline bool FitsMemory(int64_t bytes) {
  return bytes <= kSurelyAvailableMemory || bytes <= AvailableMemory();
}

}  // namespace vmexe

#endif  // VMEXE_BASE_CONTAINER_H_
