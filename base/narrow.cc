#include "base/narrow.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace vmexe {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// What a format has beside finite numbers.
enum class Specials : uint8_t {
  kNone,
  kNanOnTop,         // The code above the largest number.
  kNanForMinusZero,  // So there is only one zero.
  kIeee,
};

struct FloatFormat {
  int sign() const { return 1 << (exponent_bits + mantissa_bits); }
  int largest_code() const {
    if (specials == Specials::kIeee) return sign() - (1 << mantissa_bits) - 1;
    return sign() - (specials == Specials::kNanOnTop ? 2 : 1);
  }

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;
};

FloatFormat FormatOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat8E4M3Fn: return {4, 3, 7, Specials::kNanOnTop};
    case DType::kFloat8E4M3Fnuz: return {4, 3, 8, Specials::kNanForMinusZero};
    case DType::kFloat8E5M2: return {5, 2, 15, Specials::kIeee};
    case DType::kFloat8E5M2Fnuz: return {5, 2, 16, Specials::kNanForMinusZero};
    case DType::kFloat6E2M3Fn: return {2, 3, 1, Specials::kNone};
    case DType::kFloat6E3M2Fn: return {3, 2, 3, Specials::kNone};
    default: return {2, 1, 1, Specials::kNone};
  }
}

bool IsSigned(DType integer) { return integer == DType::kInt4 || integer == DType::kInt2; }

float Decode(const FloatFormat& format, int bits) {
  const int code = bits & (format.sign() - 1);
  const bool negative = (bits & format.sign()) != 0;
  if (format.specials == Specials::kNanForMinusZero && negative && code == 0) return kNan;
  const int exponent = std::max(code >> format.mantissa_bits, 1);
  float magnitude = std::ldexp(static_cast<float>(code - ((exponent - 1) << format.mantissa_bits)),
                               exponent - format.bias - format.mantissa_bits);
  if (code > format.largest_code()) {
    const bool infinite = format.specials == Specials::kIeee && code == format.largest_code() + 1;
    magnitude = infinite ? std::numeric_limits<float>::infinity() : kNan;
  }
  return negative ? -magnitude : magnitude;
}

int Encode(const FloatFormat& format, float value) {
  const int sign = std::signbit(value) ? format.sign() : 0;
  if (std::isnan(value)) {
    if (format.specials == Specials::kNone) return sign ^ format.sign();
    return format.specials == Specials::kNanForMinusZero ? format.sign()
                                                         : sign | (format.sign() - 1);
  }
  const float magnitude = std::min(std::abs(value), 0x1p20f);
  const int exponent = std::ilogb(std::max(magnitude, std::ldexp(1.0f, 1 - format.bias)));
  // A mantissa that rounds up carries into the exponent by itself.
  const int code =
      ((exponent + format.bias - 1) << format.mantissa_bits) +
      static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent)));
  if (format.specials == Specials::kNanForMinusZero) {
    return code > format.largest_code() ? format.sign() : code == 0 ? 0 : sign | code;
  }
  return sign | std::min(code, format.largest_code() + (format.specials != Specials::kNone));
}

}  // namespace

int BitsOf(DType narrow) {
  if (IsNarrowInteger(narrow)) return narrow <= DType::kUint4 ? 4 : 2;
  if (narrow == DType::kFloat8E8M0Fnu) return 8;
  const FloatFormat format = FormatOf(narrow);
  return 1 + format.exponent_bits + format.mantissa_bits;
}

float NarrowToFloat(DType dtype, uint8_t bits) {
  if (IsNarrowInteger(dtype)) {
    const int values = 1 << BitsOf(dtype);
    const int low = bits % values;
    return static_cast<float>(IsSigned(dtype) && low >= values / 2 ? low - values : low);
  }
  if (dtype == DType::kFloat8E8M0Fnu) return bits == 0xFF ? kNan : std::ldexp(1.0f, bits - 127);
  return Decode(FormatOf(dtype), bits);
}

uint8_t FloatToNarrow(DType dtype, float value) {
  if (IsNarrowInteger(dtype)) {
    const float above = LargestOf(dtype) + 1;
    const bool fits = value < above && value > (IsSigned(dtype) ? -above : 0) - 1;
    const int whole = fits ? static_cast<int>(value) : 0;
    return static_cast<uint8_t>(whole & ((1 << BitsOf(dtype)) - 1));
  }
  if (dtype == DType::kFloat8E8M0Fnu)
    return static_cast<uint8_t>(std::bit_cast<uint32_t>(value) >> 23);
  return static_cast<uint8_t>(Encode(FormatOf(dtype), value));
}

float LargestOf(DType narrow) {
  if (IsNarrowInteger(narrow))
    return static_cast<float>((1 << (BitsOf(narrow) - IsSigned(narrow))) - 1);
  if (narrow == DType::kFloat8E8M0Fnu) return 0x1p127f;
  return Decode(FormatOf(narrow), FormatOf(narrow).largest_code());
}

}  // namespace vmexe
