// Elementwise functions on single numbers, defined for every input.
#ifndef VMEXE_KERNELS_SCALAR_MATH_H_
#define VMEXE_KERNELS_SCALAR_MATH_H_

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "shape_funcs/chain.h"

namespace vmexe {

// Integers wrap around.
template <typename T>
auto Wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>(value);
  } else {
    return value;
  }
}

template <typename T>
bool IsNan(T value) {
  return std::is_floating_point_v<T> && std::isnan(value);
}

template <typename T>
bool IsNegative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

// Floats truncate toward zero and saturate, and NaN gives 0.
template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr auto kLow = static_cast<From>(std::numeric_limits<To>::min());
    constexpr auto kHigh = static_cast<From>(std::numeric_limits<To>::max());
    const From inside = value < kHigh ? std::max(value, kLow) : 0;
    return value >= kHigh ? std::numeric_limits<To>::max() : static_cast<To>(inside);
  }
  return static_cast<To>(value);
}

template <typename T>
T Divide(T a, T b) {
  if constexpr (std::is_integral_v<T> && sizeof(T) < 8) {
    // Doubles give the exact quotient of these, and can be divided in vectors.
    const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);  // That may overflow.
    const auto divisor = static_cast<T>(b + (b == 0) + 2 * negates);
    const auto quotient = static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor));
    return static_cast<T>(Wrapping(quotient) * Wrapping((b != 0) - 2 * negates));
  } else if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(-Wrapping(a));
  }
  return static_cast<T>(a / b);
}

template <typename T>
T Remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return b == 0 ? 0 : static_cast<T>(Wrapping(a) - Wrapping(Divide(a, b)) * Wrapping(b));
  } else {
    return std::fmod(a, b);
  }
}

template <typename T>
T Power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (IsNegative(exponent)) {
      return base == 1 || base == static_cast<T>(-1) ? (exponent % 2 == 0 ? 1 : base) : 0;
    }
    auto result = Wrapping(T{1});
    for (auto factor = Wrapping(base); exponent != 0; exponent /= 2, factor *= factor) {
      if (exponent % 2 != 0) result *= factor;
    }
    return static_cast<T>(result);
  } else {
    return std::pow(base, exponent);
  }
}

// The functions from kReciprocal to kRoundAway.
template <typename T>
T FloatFunction(Fn fn, T x) {
  switch (fn) {
    case Fn::kReciprocal: return 1 / x;
    case Fn::kSqrt: return std::sqrt(x);
    case Fn::kExp: return std::exp(x);
    case Fn::kLog: return std::log(x);
    case Fn::kSin: return std::sin(x);
    case Fn::kCos: return std::cos(x);
    case Fn::kExpm1: return std::expm1(x);
    case Fn::kLog1p: return std::log1p(x);
    case Fn::kTan: return std::tan(x);
    case Fn::kAsin: return std::asin(x);
    case Fn::kAcos: return std::acos(x);
    case Fn::kAtan: return std::atan(x);
    case Fn::kSinh: return std::sinh(x);
    case Fn::kCosh: return std::cosh(x);
    case Fn::kAsinh: return std::asinh(x);
    case Fn::kAcosh: return std::acosh(x);
    case Fn::kAtanh: return std::atanh(x);
    case Fn::kTanh: return std::tanh(x);
    case Fn::kErf: return std::erf(x);
    case Fn::kSigmoid: return 1 / (1 + std::exp(-x));
    case Fn::kSoftplus: return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
    case Fn::kHardSwish: return x * std::min<T>(std::max<T>(x / 6 + T{0.5}, 0), 1);
    case Fn::kGelu: return x / 2 * (1 + std::erf(x / std::sqrt(T{2})));
    case Fn::kGeluTanh:
      return static_cast<T>(x / 2 *
                            (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))));
    case Fn::kFloor: return std::floor(x);
    case Fn::kCeil: return std::ceil(x);
    case Fn::kRoundAway: return std::round(x);
    default: return std::nearbyint(x);
  }
}

// The functions from kBitAnd to kShiftRight.
template <typename T>
T IntegerFunction(Fn fn, T a, T b) {
  const bool too_far = static_cast<uint64_t>(int64_t{0} + b) >= 8 * sizeof(T);
  switch (fn) {
    case Fn::kBitAnd: return a & b;
    case Fn::kBitOr: return a | b;
    case Fn::kBitXor: return a ^ b;
    case Fn::kShiftLeft: return static_cast<T>(too_far ? 0 : Wrapping(a) << b);
    default: return static_cast<T>(too_far ? T{0} - IsNegative(a) : a >> b);
  }
}

// Every function but kWhere, the casts and those of quantization. Bools are uint8_t.
template <Fn kFn, typename T>
auto ApplyFunction(T a, T b = 0, T c = 0) {
  using Result = std::conditional_t<IsPredicate(kFn), uint8_t, T>;
  const auto result = [](auto value) { return static_cast<Result>(value); };
  switch (kFn) {
    case Fn::kNegate: return result(-Wrapping(a));
    case Fn::kAbs:
      if constexpr (std::is_floating_point_v<T>) return result(std::abs(a));
      return result(IsNegative(a) ? 0 - Wrapping(a) : Wrapping(a));
    case Fn::kSign: return IsNan(a) ? result(a) : result((a > 0) - IsNegative(a));
    case Fn::kRelu: return result(IsNegative(a) ? 0 : a);
    case Fn::kIsNan: return result(IsNan(a));
    case Fn::kAdd: return result(Wrapping(a) + Wrapping(b));
    case Fn::kSubtract: return result(Wrapping(a) - Wrapping(b));
    case Fn::kMultiply: return result(Wrapping(a) * Wrapping(b));
    case Fn::kDivide: return result(Divide(a, b));
    case Fn::kRemainder: return result(Remainder(a, b));
    case Fn::kModulo: {
      const T remainder = Remainder(a, b);
      if (std::is_floating_point_v<T> && remainder == 0) return result(std::copysign(0.0, b));
      return result(remainder != 0 && IsNegative(remainder) != IsNegative(b) ? remainder + b
                                                                             : remainder);
    }
    case Fn::kPower: return result(Power(a, b));
    case Fn::kMin: return result(b < a || IsNan(b) ? b : a);
    case Fn::kMax: return result(a < b || IsNan(b) ? b : a);
    case Fn::kLeakyRelu: return IsNegative(a) ? result(Wrapping(a) * Wrapping(b)) : result(a);
    case Fn::kEqual: return result(a == b);
    case Fn::kLess: return result(a < b);
    case Fn::kLessEqual: return result(a <= b);
    case Fn::kClip: return result(std::min(std::max(a, b), c));
    case Fn::kMultiplyAdd: return result(Wrapping(a) * Wrapping(b) + Wrapping(c));
    case Fn::kNot: return result(a == 0);
    case Fn::kAnd: return result((a != 0) & (b != 0));
    case Fn::kOr: return result((a != 0) | (b != 0));
    case Fn::kXor: return result((a != 0) != (b != 0));
    default:
      if constexpr (std::is_floating_point_v<T>) {
        return result(FloatFunction(kFn, a));
      } else {
        return result(IntegerFunction(kFn, a, b));
      }
  }
}

// out += row * matrix, where the matrix is row-major.
template <typename T>
void AddRowProduct(const T* row, const T* matrix, int64_t depth, int64_t columns, int64_t stride,
                   T* out) {
  for (int64_t i = 0; i < depth; ++i, matrix += stride) {
    const T factor = row[i];
    for (int64_t j = 0; j < columns; ++j)
      out[j] = ApplyFunction<Fn::kMultiplyAdd>(factor, matrix[j], out[j]);
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SCALAR_MATH_H_
