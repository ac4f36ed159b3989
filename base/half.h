// Conversions of half-precision floats, which are held as their bits.
#ifndef VMEXE_BASE_HALF_H_
#define VMEXE_BASE_HALF_H_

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
  const float magnitude = (bits & 0x7C00) == 0x7C00 ? std::bit_cast<float>(shifted | 0x7F800000)
                                                    : std::bit_cast<float>(shifted) * 0x1p112f;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

// Rounds to nearest, ties to even.
inline uint16_t FloatToFloat16(float value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return static_cast<uint16_t>(sign | 0x7E00);
  if (magnitude >= 65520.0f) return static_cast<uint16_t>(sign | 0x7C00);
  if (magnitude < 0x1p-14f) {
    return static_cast<uint16_t>(sign | static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24f)));
  }
  const uint32_t rebiased = std::bit_cast<uint32_t>(magnitude) - (112u << 23);
  return static_cast<uint16_t>(sign | (rebiased + 0xFFF + (rebiased >> 13 & 1)) >> 13);
}

}  // namespace vmexe

#endif  // VMEXE_BASE_HALF_H_
