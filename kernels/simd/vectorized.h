// Plain loops that the compiler vectorizes, once for each width of vector. It suits loops over any
// element type, for which Highway would need a version each.
#ifndef VMEXE_KERNELS_SIMD_VECTORIZED_H_
#define VMEXE_KERNELS_SIMD_VECTORIZED_H_

#include <cstdint>
#include <type_traits>

namespace vmexe {

// Of the SIMD target in use.
int VectorBytes();

#ifdef __x86_64__
template <auto kLoop, typename... Arguments>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512dq,avx512bw,bmi,bmi2")]] auto WithAvx512(
    Arguments... arguments) {
  return kLoop(arguments...);
}

template <auto kLoop, typename... Arguments>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2")]] auto WithAvx2(Arguments... arguments) {
  return kLoop(arguments...);
}
#endif

// Calls kLoop, with all that it calls inlined. Each width gives the same bits.
template <auto kLoop, typename... Arguments>
auto Vectorized(Arguments... arguments) {
#ifdef __x86_64__
  const int bytes = VectorBytes();
  if (bytes == 64) return WithAvx512<kLoop>(arguments...);
  if (bytes == 32) return WithAvx2<kLoop>(arguments...);
#endif
  return kLoop(arguments...);
}

// The same if T is a type that real models compute in. The others are not worth the code.
template <typename T, auto kLoop, typename... Arguments>
auto VectorizedFor(Arguments... arguments) {
  if constexpr (sizeof(T) >= 4 ? std::is_signed_v<T> : std::is_same_v<T, uint8_t>) {
    return Vectorized<kLoop>(arguments...);
  } else {
    return kLoop(arguments...);
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_VECTORIZED_H_
