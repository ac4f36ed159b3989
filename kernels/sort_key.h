// Integers that sort as numbers do.
#ifndef VMEXE_KERNELS_SORT_KEY_H_
#define VMEXE_KERNELS_SORT_KEY_H_

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace vmexe {

// NaN is above everything, and -0 equals 0.
template <typename T>
uint64_t SortKey(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    if (std::isnan(value)) return std::numeric_limits<Bits>::max();
    const auto bits = std::bit_cast<Bits>(value + T{0});
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? uint64_t{1} << 63 : 0);
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SORT_KEY_H_
