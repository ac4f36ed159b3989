// The one matrix product that matmul, convolution and recurrent cells share.
#ifndef VMEXE_KERNELS_SIMD_MICROKERNEL_H_
#define VMEXE_KERNELS_SIMD_MICROKERNEL_H_

#include <cstdint>

#include "kernels/finish.h"

namespace vmexe {

// A multiple of every tile height that the microkernels prefer.
inline constexpr int64_t kRowGrain = 24;
inline constexpr int64_t kColumnGrain = 32;

// A matrix in Layout::kPanels16.
struct Panels {
  const float* data;
  int64_t depth;  // Its rows.
};

// out = finish(bias + A * B), for a block of rows of A and a range of columns of B.
//
// A row of A is a list of equally long segments anywhere in memory, which lets a
// convolution read its windows where they lie. A result does not depend on how the rows are
// cut into blocks, nor on how the columns are cut at multiples of kColumnGrain.
struct BlockProduct {
  // Either a table [segments][rows], or the first of rows that are `a_stride` apart.
  const float* const* table = nullptr;
  const float* a = nullptr;
  int64_t a_stride = 0;
  int64_t rows = 0;
  int64_t segments = 1;
  int64_t segment_length = 0;

  Panels b = {};
  // The row of B at which each segment starts. If null, they follow each other.
  const int64_t* segment_depths = nullptr;
  int64_t first_column = 0;  // A multiple of kPanelWidth.
  int64_t end_column = 0;
  int64_t other_columns = 0;  // Those of B that the caller multiplies before and after.

  // These point at column 0, of the block's first row.
  const float* bias = nullptr;  // May be null.
  float* out = nullptr;
  int64_t out_stride = 0;
  Finish finish;
};

void Multiply(const BlockProduct& product);

// The same, where each float of A and B is really a word of two bfloat16s.
void MultiplyBfloat16s(const BlockProduct& product);

// The same for words of four bytes: unsigned in A, less kByteOffset, and signed in B. The bias
// and the output are really int32, and there is no finish.
void MultiplyBytes(const BlockProduct& product);
#ifdef __aarch64__
inline constexpr int32_t kByteOffset = 128;  // Arm multiplies signed by signed.
#else
inline constexpr int32_t kByteOffset = 0;
#endif

// The product with a row-major A. A `segment_length` of 0 stands for the depth of B.
inline BlockProduct WithRows(const float* a, int64_t a_stride, BlockProduct product) {
  product.a = a;
  product.a_stride = a_stride;
  if (product.segment_length == 0) product.segment_length = product.b.depth;
  return product;
}
inline void MultiplyRows(const float* a, int64_t a_stride, const BlockProduct& product) {
  Multiply(WithRows(a, a_stride, product));
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_MICROKERNEL_H_
