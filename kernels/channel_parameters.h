// The operands of a quantized operator, spread out to one for each output channel.
#ifndef VMEXE_KERNELS_CHANNEL_PARAMETERS_H_
#define VMEXE_KERNELS_CHANNEL_PARAMETERS_H_

#include "kernels/kernel_context.h"
#include "kernels/simd/quantized_rows.h"
#include "kernels/simd/vectorized.h"
#include "shape_funcs/quantized.h"

namespace vmexe {

// Bytes take work to scale, and little to pass to another core, so threads pay so much sooner:
// twice with 512-bit vectors, and more with narrower ones.
inline double EagernessOfBytes() { return 128.0 / VectorBytes(); }

// Each array has kSpareSums to spare. Sums wrap around, so they are unsigned here.
struct ChannelParameters {
  static absl::StatusOr<ChannelParameters> Of(const QuantizedAttrs& attrs, const KernelContext& k);

  // The zero point of a row of the input, once that has been made unsigned.
  uint32_t ZeroPoint(int64_t row = 0) const { return zero_points[row] + input_offset; }
  // All four bytes are that zero point.
  uint32_t PaddingWord() const { return (ZeroPoint() & 0xFF) * 0x01010101; }

  int64_t channels;
  const int32_t* zero_points;
  bool per_row;  // Whether there is more than one of those.
  uint32_t input_offset;
  uint32_t* bias;
  uint32_t* weight_zero_points;  // Null if all are 0.
  Scaling scaling;
};

inline const int32_t* Signed(const uint32_t* words) {
  return reinterpret_cast<const int32_t*>(words);
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_CHANNEL_PARAMETERS_H_
