// Conversions of half-precision floats, which are held as their bits.
#ifndef VMEXE_BASE_HALF_H_
#define VMEXE_BASE_HALF_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace vmexe {

inline float Bfloat16ToFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

// Rounds to nearest, ties to even.
inline uint16_t FloatToBfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) return static_cast<uint16_t>(bits >> 16 | 0x40);
  return static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

inline float Float16ToFloat(uint16_t bits) {
  const uint32_t shifted = (bits & 0x7FFFu) << 13;
  // Scaling rebiases the exponent and normalizes subnormals in one step.
  const auto scaled = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112f);
  const uint32_t special = shifted >= 0x7C00u << 13 ? 0x7F800000 : 0;
  return std::bit_cast<float>(scaled | special | (bits & 0x8000u) << 16);
}

// Rounds to nearest, ties to even. It has no branches, so that loops over it are vectorized.
inline uint16_t FloatToFloat16(float value) {
  const auto bits = [](float number) { return std::bit_cast<int32_t>(number); };
  const int32_t magnitude = bits(std::abs(value));
  // The last place of 0.5 is that of the subnormal results.
  const int32_t subnormal = bits(std::abs(value) + 0.5f) - bits(0.5f);
  const int32_t rebiased = std::min(magnitude, bits(65536.0f)) - (112 << 23);
  const int32_t normal = (rebiased + 0xFFF + (rebiased >> 13 & 1)) >> 13;
  const int32_t number = magnitude < bits(0x1p-14f) ? subnormal : normal;
  return static_cast<uint16_t>((bits(value) >> 16 & 0x8000) |
                               (magnitude > bits(INFINITY) ? 0x7E00 : number));
}

}  // namespace vmexe

#endif  // VMEXE_BASE_HALF_H_
