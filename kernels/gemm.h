// Cuts matrix products into blocks that suit the caches and the threads.
#ifndef VMEXE_KERNELS_GEMM_H_
#define VMEXE_KERNELS_GEMM_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/chain_runner.h"
#include "kernels/simd/microkernel.h"

namespace vmexe {

// A row of a product, in cycles on a core with two 512-bit multiply-add units.
constexpr double CyclesPerRow(int64_t depth, int64_t columns) {
  return (static_cast<double>(depth) + 8) * static_cast<double>(RoundUp(columns, kPanelWidth)) / 32;
}

struct GemmBlock {
  int64_t matrix;
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t end_column;
  int worker;
};

// A stack of products with one dense output, [matrices, rows, groups * columns].
// Every block covers all groups.
class GemmTiling {
 public:
  static constexpr int64_t kMaxBlockRows = 192;

  struct Sizes {
    int64_t matrices = 1;
    int64_t rows = 0;
    int64_t depth = 0;
    int64_t columns = 0;
    int64_t groups = 1;
  };
  GemmTiling(const Sizes& sizes, int threads);

  int workers() const { return workers_; }
  int64_t block_rows() const { return block_rows_; }

  // Applies the epilogue, if any, to each block while it is still in cache.
  void Run(absl::FunctionRef<void(const GemmBlock&)> multiply, const ChainRunner* epilogue) const;

 private:
  void Finish(const GemmBlock& block, const ChainRunner& epilogue) const;

  Sizes sizes_;
  int workers_;
  int64_t column_parts_ = 1;
  int64_t block_rows_;
};

// Multiply for a row-major A, and any number of rows. `a` and the
// segments are filled in here; a `segment_length` of 0 stands for the depth of B.
void MultiplyRows(const float* a, int64_t a_stride, const BlockProduct& whole);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_GEMM_H_
