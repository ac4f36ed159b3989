// Integers that sort as numbers do.
#ifndef VMEXE_KERNELS_SORT_KEY_H_
#define VMEXE_KERNELS_SORT_KEY_H_

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace vmexe {

template <typename T>
using KeyOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// NaN is above everything, and -0 equals 0.
template <typename T>
KeyOf<T> SortKey(T value) {
  using Key = KeyOf<T>;
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<std::make_signed_t<Key>>(value + T{0});
    const Key key = bits ^ ((bits >> (8 * sizeof(Key) - 1)) | kSign);
    return std::isnan(value) ? std::numeric_limits<Key>::max() : key;
  } else {
    return static_cast<Key>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SORT_KEY_H_
