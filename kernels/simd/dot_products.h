// Matrix products of 32-bit words, each of which holds four bytes or two bfloat16s.
#ifndef VMEXE_KERNELS_SIMD_DOT_PRODUCTS_H_
#define VMEXE_KERNELS_SIMD_DOT_PRODUCTS_H_

#include "kernels/simd/microkernel.h"

namespace vmexe {

// Where one word of the depth lies in a row of A, and in a panel of B.
struct DotStep {
  int64_t in_a;
  int64_t in_b;
};

// out = finish(bias + A * B). The pointers are to floats, whatever the words hold.
struct DotProduct {
  // A row of A is a list of equally long segments, which lie at these offsets from its start.
  const float* const* starts = nullptr;
  int64_t rows = 0;
  const int64_t* offsets = nullptr;
  int64_t segments = 1;
  int64_t segment_length = 0;

  Panels b = {};
  int64_t columns = 0;
  bool streams = false;  // B is too large to be in cache, so what follows it is fetched meanwhile.

  // For a product of bytes.
  DotStep* steps = nullptr;        // Scratch: one for each row of B.
  uint8_t byte_bound = UINT8_MAX;  // Positive, and no byte of A is larger.

  const float* bias = nullptr;  // May be null.
  float* out = nullptr;
  int64_t out_stride = 0;
  Finish finish;
};

void MultiplyBfloat16s(const DotProduct& product);

// The bytes of A are unsigned, less kByteOffset, and those of B signed. The bias and the output
// are int32, and there is no finish.
void MultiplyBytes(const DotProduct& product);
// Sums each row of A, as MultiplyBytes sees it. `ones` has a word for each row of B, with 1 in the
// bytes that count and 0 in those that fill up a word.
void SumBytes(const DotProduct& product, const float* ones, int32_t* sums);
// Without VNNI, small bytes are multiplied faster. This looks at A only where that pays.
uint8_t ByteBound(const DotProduct& product);
#ifdef __aarch64__
inline constexpr int32_t kByteOffset = 128;  // Arm multiplies signed by signed.
#else
inline constexpr int32_t kByteOffset = 0;
#endif

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_DOT_PRODUCTS_H_
