// Instructions that Highway 1.0.3 has no target for.
#ifndef VMEXE_KERNELS_SIMD_EXTENSIONS_H_
#define VMEXE_KERNELS_SIMD_EXTENSIONS_H_

namespace vmexe {

struct Extensions {
  bool avx512_vnni = false;
  bool avx512_bfloat16 = false;
  bool avx_vnni = false;
  bool neon_dot_product = false;
};

// Those of this CPU.
const Extensions& CpuExtensions();

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_EXTENSIONS_H_
