#include "kernels/scalar_steps.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/half.h"
#include "base/narrow.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

template <auto kFunction, typename In>
void UnaryStep(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const In* in = arguments[0].row<const In>(row);
    auto* to = out.row<decltype(kFunction(*in))>(row);
    if (arguments[0].repeats) {
      std::fill_n(to, columns, kFunction(*in));
    } else {
      for (int64_t i = 0; i < columns; ++i) to[i] = kFunction(in[i]);
    }
  }
}

template <auto kFunction, typename T>
void BinaryStep(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const T* a = arguments[0].row<const T>(row);
    const T* b = arguments[1].row<const T>(row);
    const T first_a = *a;
    const T first_b = *b;
    auto* to = out.row<decltype(kFunction(*a, *b))>(row);
    if (arguments[0].repeats && arguments[1].repeats) {
      std::fill_n(to, columns, kFunction(first_a, first_b));
    } else if (arguments[0].repeats) {
      for (int64_t i = 0; i < columns; ++i) to[i] = kFunction(first_a, b[i]);
    } else if (arguments[1].repeats) {
      for (int64_t i = 0; i < columns; ++i) to[i] = kFunction(a[i], first_b);
    } else {
      for (int64_t i = 0; i < columns; ++i) to[i] = kFunction(a[i], b[i]);
    }
  }
}

template <auto kFunction, typename T>
void TernaryStep(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns) {
  const int64_t steps[] = {!arguments[0].repeats, !arguments[1].repeats, !arguments[2].repeats};
  for (int64_t row = 0; row < rows; ++row) {
    const T* a = arguments[0].row<const T>(row);
    const T* b = arguments[1].row<const T>(row);
    const T* c = arguments[2].row<const T>(row);
    T* to = out.row<T>(row);
    for (int64_t i = 0; i < columns; ++i) {
      to[i] = kFunction(a[i * steps[0]], b[i * steps[1]], c[i * steps[2]]);
    }
  }
}

template <Fn kFn, typename... T>
auto Function(T... arguments) {
  return ApplyFunction<kFn>(arguments...);
}

template <StepFn kStep>
void InVectors(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns) {
  Vectorized<kStep>(arguments, out, rows, columns);
}

template <bool kFirstRepeats, bool kSecondRepeats, typename T>
void Choose(const uint8_t* conditions, const T* a, const T* b, int64_t count, T* out) {
  const T first_a = *a;
  const T first_b = *b;
  for (int64_t i = 0; i < count; ++i) {
    const T if_true = kFirstRepeats ? first_a : a[i];
    const T if_false = kSecondRepeats ? first_b : b[i];
    out[i] = conditions[i] != 0 ? if_true : if_false;
  }
}

template <typename T>
void WhereStep(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const auto* conditions = arguments[0].row<const uint8_t>(row);
    const T* a = arguments[1].row<const T>(row);
    const T* b = arguments[2].row<const T>(row);
    T* to = out.row<T>(row);
    if (arguments[0].repeats) {
      const T* chosen = *conditions != 0 ? a : b;
      if (arguments[*conditions != 0 ? 1 : 2].repeats) {
        std::fill_n(to, columns, T{*chosen});
      } else {
        std::memmove(to, chosen, columns * sizeof(T));
      }
    } else if (arguments[1].repeats) {
      arguments[2].repeats ? Choose<true, true>(conditions, a, b, columns, to)
                           : Choose<true, false>(conditions, a, b, columns, to);
    } else {
      arguments[2].repeats ? Choose<false, true>(conditions, a, b, columns, to)
                           : Choose<false, false>(conditions, a, b, columns, to);
    }
  }
}

// Divisions have a form for vectors, which is exact unless the numbers are large.
template <Fn kFn, typename T>
struct ModestDivision {
  static uint8_t IsBeyond(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
      return ((Wrapping(a) + (1 << 30)) | (Wrapping(b) + (1 << 30))) >> 31 != 0;
    } else {
      const bool is_large = !(std::abs(a) < std::abs(b) * 0x1p28f);
      return is_large | std::isinf(b);  // Without a branch.
    }
  }
  static T Of(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
      return ApplyFunction<kFn>(static_cast<int32_t>(a), static_cast<int32_t>(b));
    } else {
      const double quotient = static_cast<int32_t>(double{a} / b);
      return std::copysign(static_cast<T>(a - quotient * b), a);
    }
  }

  static void Step(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns) {
    constexpr int64_t kPiece = 256;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; column += kPiece) {
        const int64_t count = std::min(kPiece, columns - column);
        const Strip piece[] = {arguments[0].From<T>(row, column),
                               arguments[1].From<T>(row, column)};
        std::byte beyond[kPiece];
        InVectors<BinaryStep<IsBeyond, T>>(piece, {beyond, 0, false}, 1, count);
        const StepFn step = std::memchr(beyond, 1, count) == nullptr
                                ? InVectors<BinaryStep<Of, T>>
                                : BinaryStep<Function<kFn, T, T>, T>;
        step(piece, out.From<T>(row, column), 1, count);
      }
    }
  }
};

// What real models do to large tensors, and the SIMD steps leave out.
template <typename T>
constexpr bool IsWorthVectors(Fn fn) {
  using enum Fn;
  if (std::is_same_v<T, float>) return fn == kSign || fn == kIsNan;
  if (std::is_same_v<T, uint8_t>) return TakesOnlyBools(fn);
  if (std::is_same_v<T, int32_t>) return fn == kAbs || (fn >= kDivide && fn <= kModulo);
  if (!std::is_same_v<T, int64_t> && !std::is_same_v<T, double>) return false;
  return fn == kAbs || (fn >= kAdd && fn <= kDivide) || fn == kMin || fn == kMax ||
         (fn >= kEqual && fn <= kLessEqual);
}

template <bool kInVectors, StepFn kStep>
constexpr StepFn InVectorsIf() {
  if constexpr (kInVectors) {
    return &InVectors<kStep>;
  } else {
    return kStep;
  }
}

// Null where no type check lets the pair through, which saves building it.
template <Fn kFn, typename T>
constexpr StepFn FunctionStep() {
  if constexpr (IsCast(kFn) || IsQuantization(kFn) || kFn == Fn::kRescale || kFn == Fn::kWhere ||
                (TakesOnlyIntegers(kFn) && !std::is_integral_v<T>) ||
                (TakesOnlyFloats(kFn) && !std::is_floating_point_v<T>) ||
                (TakesOnlyBools(kFn) && !std::is_same_v<T, uint8_t>)) {
    return nullptr;
  } else if constexpr (std::is_same_v<T, int64_t>
                           ? kFn >= Fn::kDivide && kFn <= Fn::kModulo
                           : std::is_same_v<T, float> && kFn == Fn::kRemainder) {
    return &ModestDivision<kFn, T>::Step;
  } else if constexpr (Arity(kFn) == 1) {
    return InVectorsIf<IsWorthVectors<T>(kFn), UnaryStep<Function<kFn, T>, T>>();
  } else if constexpr (Arity(kFn) == 2) {
    return InVectorsIf<IsWorthVectors<T>(kFn), BinaryStep<Function<kFn, T, T>, T>>();
  } else {
    return &TernaryStep<Function<kFn, T, T, T>, T>;
  }
}

template <typename T, int... kFn>
StepFn FindFunctionStep(Fn fn, std::integer_sequence<int, kFn...> /*all*/) {
  static constexpr std::array<StepFn, kNumFns> kTable = {
      FunctionStep<static_cast<Fn>(kFn), T>()...};
  return kTable[std::to_underlying(fn)];
}

// How a stored element becomes a number, and a number a stored element.
template <typename T>
struct Plain {
  static T Read(T stored) { return stored; }
  template <typename From>
  static T Write(From value) {
    return Convert<T>(value);
  }
};
struct Bool {
  static uint8_t Read(uint8_t stored) { return std::min<uint8_t>(stored, 1); }
  template <typename From>
  static uint8_t Write(From value) {
    return value != 0;
  }
};
template <auto kWiden, auto kNarrow>
struct Half {
  static float Read(uint16_t stored) { return kWiden(stored); }
  template <typename From>
  static uint16_t Write(From value) {
    return kNarrow(static_cast<float>(value));
  }
};

template <typename Visitor>
StepFn VisitEncoding(DType dtype, const Visitor& visit) {
  if (dtype == DType::kBool) return visit(Bool());
  if (dtype == DType::kFloat16) return visit(Half<Float16ToFloat, FloatToFloat16>());
  if (dtype == DType::kBfloat16) return visit(Half<Bfloat16ToFloat, FloatToBfloat16>());
  return VisitDType(dtype, [&]<typename T>(T) { return visit(Plain<T>()); });
}

template <typename From, typename To, typename Stored>
auto Cast(Stored stored) {
  return To::Write(From::Read(stored));
}

template <DType kNarrow>
float Widen(uint8_t bits) {
  static const std::array<float, 256> kValues = [] {
    std::array<float, 256> values;
    for (int code = 0; code < 256; ++code) values[code] = NarrowToFloat(kNarrow, code);
    return values;
  }();
  return kValues[bits];
}

template <DType kNarrow>
uint8_t Narrow(float value) {
  return FloatToNarrow(kNarrow, value);
}

template <int kNumber = kNumDTypes - 1>
StepFn NarrowCastStep(DType from, DType to) {
  constexpr auto kNarrow = static_cast<DType>(kNumber);
  if constexpr (IsNarrow(kNarrow)) {
    if (from == kNarrow) return &UnaryStep<Widen<kNarrow>, uint8_t>;
    return to == kNarrow ? &UnaryStep<Narrow<kNarrow>, float>
                         : NarrowCastStep<kNumber - 1>(from, to);
  }
  return nullptr;
}

template <typename A, typename B>
constexpr bool IsUsualCast() {
  if (std::is_same_v<A, Plain<float>>) return true;
  return std::is_same_v<A, Plain<int64_t>> &&
         (std::is_same_v<B, Plain<int32_t>> || std::is_same_v<B, Bool>);
}

StepFn CastStep(DType from, DType to) {
  if (IsNarrow(from) || IsNarrow(to)) return NarrowCastStep(from, to);
  return VisitEncoding(from, [&]<typename From>(From) {
    using Stored = decltype(From::Write(0));
    return VisitEncoding(to, []<typename To>(To) {
      constexpr bool kIsUsual = IsUsualCast<From, To>() || IsUsualCast<To, From>();
      return InVectorsIf<kIsUsual, UnaryStep<Cast<From, To, Stored>, Stored>>();
    });
  });
}

StepFn CopyStep(DType dtype) {
  return VisitBits(SizeOf(dtype), []<typename T>(T) -> StepFn {
    return &UnaryStep<Cast<Plain<T>, Plain<T>, T>, T>;
  });
}

uint8_t SameTruth(uint8_t a, uint8_t b) { return (a != 0) == (b != 0); }

}  // namespace

StepFn ScalarStep(const Chain::Step& step, DType dtype) {
  if (step.fn == Fn::kCast) return CastStep(dtype, step.cast_to);
  if (step.fn == Fn::kBitCast) return CopyStep(dtype);
  if (step.fn == Fn::kWhere) {
    if (dtype == DType::kFloat64) return &InVectors<WhereStep<double>>;
    return VisitBits(SizeOf(dtype),
                     []<typename T>(T) -> StepFn { return &InVectors<WhereStep<T>>; });
  }
  if (step.fn == Fn::kEqual && dtype == DType::kBool) return &BinaryStep<SameTruth, uint8_t>;
  return VisitDType(dtype, [&]<typename T>(T) {
    return FindFunctionStep<T>(step.fn, std::make_integer_sequence<int, kNumFns>());
  });
}

}  // namespace vmexe
