// The one matrix product that matmul, convolution and recurrent cells share.
#ifndef VMEXE_KERNELS_SIMD_MICROKERNEL_H_
#define VMEXE_KERNELS_SIMD_MICROKERNEL_H_

#include <cstdint>

namespace vmexe {

// A matrix in Layout::kPanels16.
struct Panels {
  const float* data;
  int64_t depth;  // Its rows.
};

// out = initial + A * B, for a block of rows of A and a range of columns of B.
//
// A row of A is a list of equally long segments anywhere in memory, which lets a
// convolution read its windows where they lie. Each sum runs in order of depth,
// so a result does not depend on how the work was cut into blocks.
struct BlockProduct {
  const float* const* a = nullptr;  // [segments][rows]
  int64_t rows = 0;
  int64_t segments = 1;
  int64_t segment_length = 0;

  Panels b = {};
  // The row of B at which each segment starts. If null, they follow each other.
  const int64_t* segment_depths = nullptr;
  int64_t first_column = 0;  // A multiple of kPanelWidth.
  int64_t end_column = 0;

  // Both point at column 0 of the block's first row.
  const float* initial = nullptr;  // Zeros, if null.
  int64_t initial_stride = 0;      // 0 for a bias.
  float* out = nullptr;
  int64_t out_stride = 0;
};

void Multiply(const BlockProduct& product);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_MICROKERNEL_H_
