#include "kernels/gemm.h"

#include <algorithm>

#include "kernels/parallel.h"

namespace vmexe {
namespace {

// A multiple of every tile height that the microkernels prefer.
constexpr int64_t kRowGrain = 24;

// Inputs and outputs of a block of small rows stay in L1 for the epilogue.
constexpr int64_t kL1Floats = 6 * 1024;

// Weights larger than this leave L2 between blocks, so blocks must be tall
// enough to pay for fetching them again, yet fit L2 beside a slab of them.
constexpr int64_t kL2Floats = 128 * 1024;

}  // namespace

GemmTiling::GemmTiling(const Sizes& sizes, int threads) : sizes_(sizes) {
  const int64_t all_rows = sizes.matrices * sizes.rows;
  // Below a few rows, the time goes into reading the weights.
  const auto passes = static_cast<double>(std::max<int64_t>(all_rows, 4) * sizes.groups);
  workers_ =
      threads == 1 ? 1 : WorkersFor(threads, passes * CyclesPerRow(sizes.depth, sizes.columns));
  // Each thread reads all of one operand, which had better be the smaller.
  if (workers_ > 1 && sizes.groups == 1 &&
      (all_rows < workers_ * kRowGrain || all_rows * 2 < sizes.columns)) {
    column_parts_ = std::min<int64_t>(workers_, DivideRoundingUp(sizes.columns, kPanelWidth));
  }
  if (sizes.rows <= 2 * kRowGrain) {
    block_rows_ = sizes.rows;
  } else if (sizes.depth * sizes.columns > kL2Floats) {
    block_rows_ = 4 * kRowGrain;
  } else {
    const int64_t fitting = kL1Floats / (sizes.depth + sizes.columns * sizes.groups);
    block_rows_ = std::clamp(fitting - fitting % kRowGrain, 2 * kRowGrain, kMaxBlockRows);
  }
}

void GemmTiling::Run(absl::FunctionRef<void(const GemmBlock&)> multiply,
                     const ChainRunner* epilogue) const {
  const int64_t panels = DivideRoundingUp(sizes_.columns, kPanelWidth);
  // An item is one row of one part of the columns of one matrix.
  const auto run_items = [&](int64_t item, int64_t end, int worker) {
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
        block.first_column = panels * part / column_parts_ * kPanelWidth;
        block.end_column =
            std::min(panels * (part + 1) / column_parts_ * kPanelWidth, sizes_.columns);
      }
      int64_t left = std::min(end - item, sizes_.rows - block.first_row);
      for (item += left; left > 0; left -= block.rows, block.first_row += block.rows) {
        // The last two blocks share what is left, so that neither is a sliver.
        block.rows = left <= block_rows_ ? left : left < 2 * block_rows_ ? left / 2 : block_rows_;
        multiply(block);
        if (epilogue != nullptr) Finish(block, *epilogue);
      }
    }
  };
  ParallelFor(workers_, column_parts_ * sizes_.matrices * sizes_.rows, kMinCyclesPerThread,
              run_items);
}

void GemmTiling::Finish(const GemmBlock& block, const ChainRunner& epilogue) const {
  const int64_t width = sizes_.groups * sizes_.columns;
  const int64_t first = (block.matrix * sizes_.rows + block.first_row) * width;
  if (column_parts_ == 1) return epilogue.Run(first, first + block.rows * width);
  for (int64_t row = 0; row < block.rows; ++row) {
    epilogue.Run(first + row * width + block.first_column, first + row * width + block.end_column);
  }
}

void MultiplyRows(const float* a, int64_t a_stride, const BlockProduct& whole) {
  BlockProduct product = whole;
  const float* rows[GemmTiling::kMaxBlockRows];
  product.a = rows;
  if (product.segment_length == 0) product.segment_length = product.b.depth;
  for (int64_t left = product.rows;;) {
    product.rows = std::min(left, GemmTiling::kMaxBlockRows);
    for (int64_t row = 0; row < product.rows; ++row) rows[row] = a + row * a_stride;
    Multiply(product);
    left -= product.rows;
    if (left == 0) return;
    a += product.rows * a_stride;
    product.out += product.rows * product.out_stride;
    product.initial += product.rows * product.initial_stride;
  }
}

}  // namespace vmexe
