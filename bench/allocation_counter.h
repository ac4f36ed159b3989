// Counts the calls that this process makes to operator new.
#ifndef VMEXE_BENCH_ALLOCATION_COUNTER_H_
#define VMEXE_BENCH_ALLOCATION_COUNTER_H_

#include <cstdint>

namespace vmexe {

int64_t HeapAllocations();

}  // namespace vmexe

#endif  // VMEXE_BENCH_ALLOCATION_COUNTER_H_
