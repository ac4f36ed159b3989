// The processor's own limit, which the kernels are measured against.
#ifndef VMEXE_BENCH_PEAK_H_
#define VMEXE_BENCH_PEAK_H_

namespace vmexe {

// The most float32 operations a second that one core reaches on multiply-adds
// between registers. Measured on the first call.
double PeakFlops();

}  // namespace vmexe

#endif  // VMEXE_BENCH_PEAK_H_
