#include "kernels/gemm.h"

#include <algorithm>

#include "kernels/parallel.h"

namespace vmexe {
namespace {

// Inputs and outputs of a block of small rows stay in L1 for the epilogue.
constexpr int64_t kL1Floats = 6 * 1024;

// Weights larger than this leave L2 between blocks, so blocks must be tall
// enough to pay for fetching them again, yet fit L2 beside a slab of them.
constexpr int64_t kL2Floats = 128 * 1024;

// A run can stop only between blocks.
constexpr double kMaxBlockCycles = 2e7;

}  // namespace

GemmTiling::GemmTiling(const Sizes& sizes, const Multiplier& multiplier, int threads,
                       int64_t max_block_rows)
    : sizes_(sizes), column_grain_(multiplier.pairs() ? kPairedColumns : kColumnGrain) {
  const int64_t all_rows = sizes.matrices * sizes.rows;
  // Below a few rows, the time goes into reading the weights.
  const auto passes = static_cast<double>(std::max<int64_t>(all_rows, 4) * sizes.groups);
  workers_ = threads == 1 ? 1
                          : WorkersFor(threads, sizes.eagerness * passes *
                                                    CyclesPerRow(sizes.depth, sizes.columns));
  // Each thread reads all of one operand, which had better be the smaller.
  if (workers_ > 1 && sizes.groups == 1 &&
      (all_rows < workers_ * kRowGrain || all_rows * 2 < sizes.columns ||
       (all_rows <= kMaxBlockRows && sizes.depth * sizes.columns > kL2Floats))) {
    column_parts_ = std::min<int64_t>(workers_, DivideRoundingUp(sizes.columns, column_grain_));
  }
  const double block_cycles =
      static_cast<double>(std::clamp(sizes.rows, kRowGrain, max_block_rows)) *
      CyclesPerRow(sizes.depth, sizes.columns);
  if (block_cycles > kMaxBlockCycles && sizes.groups == 1) {
    column_parts_ =
        std::min(RoundUp(static_cast<int64_t>(block_cycles / kMaxBlockCycles) + 1, column_parts_),
                 DivideRoundingUp(sizes.columns, column_grain_));
  }
  if (sizes.rows <= 2 * kRowGrain) {
    block_rows_ = sizes.rows;
  } else if (multiplier.pairs() || sizes.depth * sizes.columns > kL2Floats) {
    block_rows_ = max_block_rows;
  } else {
    const int64_t fitting =
        kL1Floats / (std::min(sizes.depth, sizes.fresh_words) + sizes.columns * sizes.groups);
    block_rows_ = std::clamp(fitting - fitting % kRowGrain, 2 * kRowGrain, max_block_rows);
  }
}

void GemmTiling::Run(absl::FunctionRef<void(const GemmBlock&)> multiply,
                     const Epilogue* epilogue) const {
  const int64_t grains = DivideRoundingUp(sizes_.columns, column_grain_);
  const double cycles_per_row = CyclesPerRow(sizes_.depth, sizes_.groups * sizes_.columns);
  // An item is one row of one part of the columns of one matrix.
  const auto run_items = [&](int64_t item, int64_t end, int worker) {
    Lookout lookout;
    while (item < end) {
      GemmBlock block = {.matrix = 0,
                         .first_row = item,
                         .rows = 0,
                         .first_column = 0,
                         .end_column = sizes_.columns,
                         .worker = worker};
      if (item >= sizes_.rows) {
        block.first_row = item % sizes_.rows;
        block.matrix = item / sizes_.rows % sizes_.matrices;
      }
      if (column_parts_ > 1) {
        const int64_t part = item / (sizes_.rows * sizes_.matrices);
        block.first_column = grains * part / column_parts_ * column_grain_;
        block.end_column =
            std::min(grains * (part + 1) / column_parts_ * column_grain_, sizes_.columns);
      }
      int64_t left = std::min(end - item, sizes_.rows - block.first_row);
      for (item += left; left > 0; left -= block.rows, block.first_row += block.rows) {
        // The last two blocks share what is left, so that neither is a sliver.
        block.rows = left <= block_rows_ ? left : left < 2 * block_rows_ ? left / 2 : block_rows_;
        multiply(block);
        if (epilogue != nullptr && epilogue->has_rest()) RunRest(block, *epilogue);
        if (lookout.MustStopAfter(static_cast<double>(block.rows) * cycles_per_row)) return;
      }
    }
  };
  ShareOut(workers_, column_parts_ * sizes_.matrices * sizes_.rows, run_items);
}

void GemmTiling::RunRest(const GemmBlock& block, const Epilogue& epilogue) const {
  const int64_t width = sizes_.groups * sizes_.columns;
  const int64_t first = (block.matrix * sizes_.rows + block.first_row) * width;
  if (column_parts_ == 1) return epilogue.RunRest(first, first + block.rows * width);
  for (int64_t row = 0; row < block.rows; ++row) {
    epilogue.RunRest(first + row * width + block.first_column,
                     first + row * width + block.end_column);
  }
}

}  // namespace vmexe
