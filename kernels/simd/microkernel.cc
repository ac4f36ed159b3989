#include "kernels/simd/microkernel.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/tensor.h"
#include "kernels/simd/narrow_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/microkernel.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

constexpr int kMaxRows = 8;  // More would run out of registers for their addresses.
constexpr int kMaxVectors = 8;
constexpr int kUsualVectors = kRegisters / 8;
// So many that are left over go together, since a single vector waits on its loads.
constexpr int kLastVectors = std::max(kUsualVectors, 3);

// Weights that come from memory arrive soonest in few streams: those of four panels.
constexpr int kStreamedVectors = std::min<int>(4 * kPanelWidth / kLanes, kMaxVectors);

// So deep a slab of B stays in L2 while all the rows of a block pass over it.
constexpr int64_t kMaxDepth = 1280;
// Larger weights are taken not to be in L2 yet.
constexpr int64_t kMaxCachedFloats = 32 * 1024;

// A tile needs registers for its sums, one element of A, and a row of B unless that is used once.
// Wide tiles serve only one or two rows, where narrow ones would wait on latency.
constexpr int MaxRows(int vectors) {
  return std::clamp((kRegisters - 1 - vectors) / vectors, 1, vectors > kLastVectors ? 2 : kMaxRows);
}

// The part of a block's product that is one pass over a slab of B.
struct Slab {
  const float* b[kMaxVectors];  // Row 0 of each vector of columns.
  int64_t column;
  int64_t last_lanes;  // In the last vector.
  int64_t first_segment;
  int64_t first_offset;
  int64_t depth;
  // Only the first slab adds the bias, and only the last activates. Later ones add to the output.
  const float* bias;
  const float* addend;
  Activation activation;
  // The weights that come next are fetched meanwhile: so many floats for each step of a tile.
  const float* upcoming;
  int64_t upcoming_step;
};

template <int kRows, int kVectors>
HWY_INLINE void MultiplyTile(const BlockProduct& p, const Slab& slab, int64_t row,
                             const float*& upcoming) {
  const Partial last(slab.last_lanes);
  const auto load = [&](const float* from, int j) VMEXE_SIMD_LAMBDA {
    return j + 1 < kVectors ? Whole::Load(from + j * kLanes) : last.Load(from + j * kLanes);
  };
  const int64_t out_stride = p.out_stride;
  Vec sums[kRows * kVectors];
#pragma GCC unroll 8
  for (int j = 0; j < kVectors; ++j) {
    const Vec bias = slab.bias != nullptr ? load(slab.bias + slab.column, j) : hn::Zero(kFloats);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) sums[i * kVectors + j] = bias;
  }
  if (slab.addend != nullptr) {
    const float* addend = slab.addend + row * out_stride + slab.column;
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i, addend = Opaque(addend + out_stride)) {
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i * kVectors + j] += load(addend, j);
    }
  }

  // The stores at the end would each wait for their line.
  if constexpr (kRows > 2) {
    const float* line = p.out + row * out_stride + slab.column;
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i, line = Opaque(line + out_stride)) {
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) __builtin_prefetch(line + j * kLanes, 1);
    }
  }

  int64_t offset = slab.first_offset;
  for (int64_t segment = slab.first_segment, left = slab.depth; left > 0; ++segment, offset = 0) {
    const int64_t end = std::min(p.segment_length, offset + left);
    left -= end - offset;
    const int64_t depth =
        p.segment_depths != nullptr ? p.segment_depths[segment] : segment * p.segment_length;
    const float* a[kRows];
    const float* b[kVectors];
    if (p.table != nullptr) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) a[i] = p.table[segment * p.rows + row + i];
    } else {
      a[0] = p.a + row * p.a_stride;
#pragma GCC unroll 8
      for (int i = 1; i < kRows; ++i) a[i] = Opaque(a[i - 1] + p.a_stride);
    }
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) b[j] = slab.b[j] + depth * kPanelWidth;
    for (int64_t k = offset; k < end; ++k) {
      if constexpr (kVectors > kUsualVectors / 2 && kRows > 2) {
        __builtin_prefetch(upcoming, 0, 2);
        if constexpr (kLanes == kPanelWidth) __builtin_prefetch(upcoming + kPanelWidth, 0, 2);
        upcoming += slab.upcoming_step;
      }
      Vec weights[kVectors];
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) weights[j] = Whole::Load(b[j] + k * kPanelWidth);
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const Vec element = Splat(a[i][k]);
#pragma GCC unroll 8
        for (int j = 0; j < kVectors; ++j) {
          sums[i * kVectors + j] = hn::MulAdd(element, weights[j], sums[i * kVectors + j]);
        }
      }
    }
  }

  Activate<kRows * kVectors>(slab.activation, sums);
  float* out = p.out + row * out_stride + slab.column;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i, out = Opaque(out + out_stride)) {
#pragma GCC unroll 8
    for (int j = 0; j + 1 < kVectors; ++j) Whole::Store(sums[i * kVectors + j], out + j * kLanes);
    last.Store(sums[(i + 1) * kVectors - 1], out + (kVectors - 1) * kLanes);
  }
}

template <int kRows, int kVectors>
void MultiplyTiles(const BlockProduct& p, Slab& slab, int64_t row, int64_t tiles) {
  const float* upcoming = slab.upcoming;
  for (; tiles > 0; --tiles, row += kRows) MultiplyTile<kRows, kVectors>(p, slab, row, upcoming);
  slab.upcoming = upcoming;
}

using TilesFn = void (*)(const BlockProduct&, Slab&, int64_t, int64_t);

template <int kRows, int kVectors>
constexpr TilesFn TilesIfTheyFit() {
  if constexpr (kRows <= MaxRows(kVectors)) return &MultiplyTiles<kRows, kVectors>;
  return nullptr;
}

template <int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{TilesIfTheyFit<kIndex % kMaxRows + 1, kIndex / kMaxRows + 1>()...};
}

TilesFn Tiles(int rows, int vectors) {
  static constexpr auto kTable =
      TileTable(std::make_integer_sequence<int, kMaxRows * kMaxVectors>());
  return kTable[(vectors - 1) * kMaxRows + rows - 1];
}

void MultiplySlab(const BlockProduct& p, Slab& slab, int vectors) {
  const int rows = static_cast<int>(EvenPart(p.rows, MaxRows(vectors)));
  if (rows == p.rows) return Tiles(rows, vectors)(p, slab, 0, 1);
  const int64_t tiles = DivideRoundingUp(p.rows, rows);
  const int64_t short_tiles = tiles * rows - p.rows;
  Tiles(rows, vectors)(p, slab, 0, tiles - short_tiles);
  if (short_tiles > 0) Tiles(rows - 1, vectors)(p, slab, (tiles - short_tiles) * rows, short_tiles);
}

void MultiplyBlock(const BlockProduct& p) {
  const bool streams = p.b.depth * (p.end_column - p.first_column) > kMaxCachedFloats;
  const int widest = streams ? kStreamedVectors : kMaxVectors;
  int max_vectors = kUsualVectors;
  while (max_vectors < widest && MaxRows(max_vectors + 2) >= p.rows) max_vectors += 2;
  const int64_t depth = p.segments * p.segment_length;
  Slab slab;
  slab.first_segment = slab.first_offset = 0;
  slab.bias = p.bias;
  slab.addend = p.finish.residual;
  for (int64_t done = 0;;) {
    slab.depth = EvenPart(depth - done, kMaxDepth);
    slab.activation = done + slab.depth == depth ? p.finish.activation : Activation();
    for (slab.column = p.first_column; slab.column < p.end_column;) {
      const int64_t left = DivideRoundingUp(p.end_column - slab.column, kLanes);
      const int vectors =
          static_cast<int>(left <= kLastVectors ? left : EvenPart(left, max_vectors));
      for (int j = 0; j < vectors; ++j) {
        const int64_t column = slab.column + j * kLanes;
        slab.b[j] = p.b.data + (column - column % kPanelWidth) * p.b.depth + column % kPanelWidth;
      }
      slab.last_lanes = std::min(kLanes, p.end_column - slab.column - (vectors - 1) * kLanes);
      const bool prefetches = streams && slab.depth == p.b.depth;
      slab.upcoming = slab.b[0] + (prefetches ? vectors * kLanes * p.b.depth : 0);
      slab.upcoming_step =
          prefetches ? std::min(2 * kPanelWidth,
                                DivideRoundingUp(vectors * kLanes * MaxRows(vectors), p.rows))
                     : 0;
      MultiplySlab(p, slab, vectors);
      slab.column += vectors * kLanes;
    }
    done += slab.depth;
    if (done == depth) return;
    slab.first_segment = done / p.segment_length;
    slab.first_offset = done % p.segment_length;
    slab.bias = nullptr;
    slab.addend = p.out;
  }
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(MultiplyBlock);
void Multiply(const BlockProduct& product) {
  if (product.end_column > kMaxNarrowColumns || !MultiplyNarrow(product))
    HWY_DYNAMIC_DISPATCH(MultiplyBlock)(product);
}

}  // namespace vmexe
#endif
