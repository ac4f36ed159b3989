// What becomes of the sums of a quantized product.
#ifndef VMEXE_KERNELS_SIMD_SCALING_H_
#define VMEXE_KERNELS_SIMD_SCALING_H_

#include <cstdint>

#include "base/shape.h"
#include "shape_funcs/quantized.h"

namespace vmexe {

// Sums are scaled in chunks, which may read so far past the last sum or parameter.
inline constexpr int64_t kSpareSums = 64;

// How int32 sums become results. QuantizedAttrs says what the parameters mean.
struct Scaling {
  enum class Kind : uint8_t {
    kNone,
    kToFloats,
    kToBytes,
    kRescale,
    kRescaleDown,       // No exponent is outside [-31, -1].
    kRescaleRectified,  // Nor is `low` below the zero point.
  };

  // How far apart rows of so many sums must be.
  int64_t SumStride(int64_t columns) const {
    return fold > 1 && columns == channels ? columns : RoundUp(columns, 16);
  }

  Kind kind = Kind::kNone;
  int64_t channels = 0;
  // So many short rows are scaled as one, and each array holds the channels as many times.
  int64_t fold = 1;
  const float* scales = nullptr;
  const float* shifts = nullptr;
  const int32_t* multipliers = nullptr;
  const int32_t* exponents = nullptr;
  ByteRange range;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_SCALING_H_
