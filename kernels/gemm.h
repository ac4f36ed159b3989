// Cuts matrix products into blocks that suit the caches and the threads.
#ifndef VMEXE_KERNELS_GEMM_H_
#define VMEXE_KERNELS_GEMM_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/epilogue.h"
#include "kernels/multiplier.h"
#include "kernels/simd/microkernel.h"

namespace vmexe {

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
  static constexpr int64_t kMaxBlockRows = kMaxPairedRows;

  struct Sizes {
    int64_t matrices = 1;
    int64_t rows = 0;
    int64_t depth = 0;
    int64_t columns = 0;
    int64_t groups = 1;
    // What each further row adds to the input that is read, if that is less than `depth`.
    int64_t fresh_words = kMaxElements;
    // Above 1 if a further thread pays sooner than for floats.
    double eagerness = 1;
  };
  GemmTiling(const Sizes& sizes, const Multiplier& multiplier, int threads,
             int64_t max_block_rows = kMaxBlockRows);

  int workers() const { return workers_; }
  int64_t block_rows() const { return block_rows_; }

  // Applies the rest of the epilogue, if any, to each block while it is still in cache.
  void Run(absl::FunctionRef<void(const GemmBlock&)> multiply, const Epilogue* epilogue) const;

 private:
  void RunRest(const GemmBlock& block, const Epilogue& epilogue) const;

  Sizes sizes_;
  int workers_;
  int64_t column_grain_;
  int64_t column_parts_ = 1;
  int64_t block_rows_;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_GEMM_H_
