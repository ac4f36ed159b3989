// Showing AddressSanitizer the bounds of the pool's buffers.
#ifndef VMEXE_VM_POISON_H_
#define VMEXE_VM_POISON_H_

#include "absl/base/config.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include "sanitizer/asan_interface.h"
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

namespace vmexe {

// It sees the bounds of a temporary only if that is from the pool.
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
inline constexpr bool kChecksBounds = true;
#else
inline constexpr bool kChecksBounds = false;
#endif

}  // namespace vmexe

#endif  // VMEXE_VM_POISON_H_
