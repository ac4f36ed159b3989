// Element types.
#ifndef VMEXE_BASE_DTYPE_H_
#define VMEXE_BASE_DTYPE_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/string_view.h"

namespace vmexe {

// The numbers are those of the C API's vmexe_dtype. Files store names.
enum class DType : uint8_t {
  kBool,  // One byte; anything but 0 is true.
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  // The narrow types take a byte each, and can only be moved and cast.
  kFloat8E4M3Fn,
  kFloat8E4M3Fnuz,
  kFloat8E5M2,
  kFloat8E5M2Fnuz,
  kFloat8E8M0Fnu,
  kFloat6E2M3Fn,
  kFloat6E3M2Fn,
  kFloat4E2M1Fn,
  kInt4,
  kUint4,
  kInt2,
  kUint2,
};
inline constexpr int kNumDTypes = static_cast<int>(DType::kUint2) + 1;

const char* Name(DType dtype);
std::optional<DType> DTypeNamed(absl::string_view name);

constexpr int SizeOf(DType dtype) {
  constexpr uint8_t kSizes[kNumDTypes] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8,
                                          1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  return kSizes[std::to_underlying(dtype)];
}
constexpr bool IsInteger(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kUint64; }
constexpr bool IsUnsigned(DType dtype) { return dtype >= DType::kUint8 && dtype <= DType::kUint64; }
constexpr bool IsByte(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUint8; }
constexpr bool IsIntegerOrBool(DType dtype) { return dtype <= DType::kUint64; }
constexpr bool IsFloat(DType dtype) { return dtype >= DType::kFloat16 && dtype <= DType::kFloat64; }
constexpr bool IsNarrow(DType dtype) { return dtype > DType::kFloat64; }
constexpr bool IsNarrowInteger(DType dtype) { return dtype >= DType::kInt4; }

// Half-precision floats can be moved and cast, but C++ has no type for them.
constexpr bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBfloat16; }

// Whether kernels do arithmetic on it.
constexpr bool IsNumber(DType dtype) {
  return IsInteger(dtype) || (IsFloat(dtype) && !IsHalf(dtype));
}

// The values of an integer or bool type, as far as int64 reaches.
struct IntegerRange {
  int64_t min;
  int64_t max;
};
IntegerRange RangeOf(DType dtype);

// Calls `visit` with a zero of the C++ type that holds `dtype`. Bools and
// narrow types come as uint8_t, and half-precision floats as their uint16_t bits.
template <typename Visitor>
decltype(auto) VisitDType(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::kInt8: return visit(int8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kInt64: return visit(int64_t{});

    case DType::kFloat16:
    case DType::kBfloat16:
    case DType::kUint16: return visit(uint16_t{});
    case DType::kUint32: return visit(uint32_t{});
    case DType::kUint64: return visit(uint64_t{});
    case DType::kFloat64: return visit(double{});
    case DType::kFloat32: return visit(float{});
    default: return visit(uint8_t{});
  }
}

// The same with the unsigned integer of an element's size.
template <typename Visitor>
decltype(auto) VisitBits(int element_size, Visitor&& visit) {
  if (element_size == 4) return visit(uint32_t{});
  if (element_size == 8) return visit(uint64_t{});
  return element_size == 2 ? visit(uint16_t{}) : visit(uint8_t{});
}

// The same for a type that is float32 or float64.
template <typename Visitor>
decltype(auto) VisitReal(DType dtype, Visitor&& visit) {
  return dtype == DType::kFloat64 ? visit(double{}) : visit(float{});
}

}  // namespace vmexe

#endif  // VMEXE_BASE_DTYPE_H_
