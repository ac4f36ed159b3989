#include "kernels/simd/extensions.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace vmexe {
namespace {

Extensions Detect() {
  Extensions found;
#if defined(__x86_64__)
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return found;
  found.avx512_vnni = (c & bit_AVX512VNNI) != 0;
  if (a < 1) return found;
  __cpuid_count(7, 1, a, b, c, d);
  found.avx_vnni = (a & bit_AVXVNNI) != 0;
  found.avx512_bfloat16 = (a & bit_AVX512BF16) != 0;
#elif defined(__aarch64__)
  found.neon_dot_product = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return found;
}

}  // namespace

const Extensions& CpuExtensions() {
  static const Extensions found = Detect();
  return found;
}

}  // namespace vmexe
