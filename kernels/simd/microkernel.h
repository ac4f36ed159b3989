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

  // These point at column 0, of the block's first row.
  const float* bias = nullptr;  // May be null.
  float* out = nullptr;
  int64_t out_stride = 0;
  Finish finish;
};

void Multiply(const BlockProduct& product);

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
