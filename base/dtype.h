// Element types.
#ifndef VMEXE_BASE_DTYPE_H_
#define VMEXE_BASE_DTYPE_H_

#include <cstdint>
#include <optional>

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
};
inline constexpr int kNumDTypes = 13;

const char* Name(DType dtype);
std::optional<DType> DTypeNamed(absl::string_view name);

constexpr int SizeOf(DType dtype) {
  constexpr uint8_t kSizes[kNumDTypes] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(dtype)];
}
constexpr bool IsInteger(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kUint64; }
constexpr bool IsUnsigned(DType dtype) { return dtype >= DType::kUint8 && dtype <= DType::kUint64; }
constexpr bool IsFloat(DType dtype) { return dtype >= DType::kFloat16; }

// Half-precision floats can be moved and cast, but C++ has no type for them.
constexpr bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBfloat16; }

// The values of an integer or bool type, as far as int64 reaches.
struct IntegerRange {
  int64_t min;
  int64_t max;
};
IntegerRange RangeOf(DType dtype);

// Calls `visit` with a zero of the C++ type that holds `dtype`. Bools come as
// uint8_t, and half-precision floats as their uint16_t bits.
template <typename Visitor>
decltype(auto) VisitDType(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::kInt8: return visit(int8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kInt64: return visit(int64_t{});
    case DType::kBool:
    case DType::kUint8: return visit(uint8_t{});
    case DType::kFloat16:
    case DType::kBfloat16:
    case DType::kUint16: return visit(uint16_t{});
    case DType::kUint32: return visit(uint32_t{});
    case DType::kUint64: return visit(uint64_t{});
    case DType::kFloat64: return visit(double{});
    case DType::kFloat32: break;
  }
  return visit(float{});
}

}  // namespace vmexe

#endif  // VMEXE_BASE_DTYPE_H_
