#include "base/dtype.h"

#include <limits>
#include <utility>

namespace vmexe {

const char* Name(DType dtype) {
  constexpr const char* kNames[kNumDTypes] = {"bool",
                                              "int8",
                                              "int16",
                                              "int32",
                                              "int64",
                                              "uint8",
                                              "uint16",
                                              "uint32",
                                              "uint64",
                                              "float16",
                                              "bfloat16",
                                              "float32",
                                              "float64",
                                              "float8_e4m3fn",
                                              "float8_e4m3fnuz",
                                              "float8_e5m2",
                                              "float8_e5m2fnuz",
                                              "float8_e8m0fnu",
                                              "float6_e2m3fn",
                                              "float6_e3m2fn",
                                              "float4_e2m1fn",
                                              "int4",
                                              "uint4",
                                              "int2",
                                              "uint2"};
  return kNames[std::to_underlying(dtype)];
}

std::optional<DType> DTypeNamed(absl::string_view name) {
  for (int i = 0; i < kNumDTypes; ++i) {
    if (name == Name(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  return std::nullopt;
}

IntegerRange RangeOf(DType dtype) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  if (dtype == DType::kBool) return {0, 1};
  if (dtype == DType::kUint64) return {0, kMax};
  const int64_t signed_max = kMax >> (64 - 8 * SizeOf(dtype));
  if (IsUnsigned(dtype)) return {0, 2 * signed_max + 1};
  return {-signed_max - 1, signed_max};
}

}  // namespace vmexe
