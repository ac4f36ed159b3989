// The tiles of Multiply, for any arithmetic on 32-bit words. Such an arithmetic has:
//
//     kWidest            how many vectors wide a tile may be
//     Factor             a vector of words, made ready for multiplying
//     Left, Right        which make one of a vector from A or from B
//     MulAdd, Add        on sums, which are held as floats whatever they are
//
// Highway's include guard toggles with the target.
#if defined(VMEXE_KERNELS_SIMD_TILES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VMEXE_KERNELS_SIMD_TILES_INL_H_
#undef VMEXE_KERNELS_SIMD_TILES_INL_H_
#else
#define VMEXE_KERNELS_SIMD_TILES_INL_H_
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "base/tensor.h"
#include "kernels/simd/microkernel.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {

inline constexpr int kMaxRows = 8;  // More would run out of registers for their addresses.
inline constexpr int kMaxVectors = 8;
inline constexpr int kUsualVectors = kRegisters / 8;

// So deep a slab of B stays in L2 while all the rows of a block pass over it.
inline constexpr int64_t kMaxDepth = 1280;
// Larger weights are taken not to be in L2 yet.
inline constexpr int64_t kMaxCachedFloats = 32 * 1024;

// A tile needs registers for its sums, one row of B and one element of A. Wide
// tiles serve only one or two rows, where narrow ones would wait on latency.
template <typename Arithmetic>
constexpr int MaxRows(int vectors) {
  constexpr int kFactor = sizeof(typename Arithmetic::Factor) / sizeof(Vec);
  if (vectors > Arithmetic::kWidest) return 0;
  return std::clamp((kRegisters + 1 - kFactor * (2 + vectors)) / vectors, 1,
                    vectors > kUsualVectors ? 2 : kMaxRows);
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

template <typename Arithmetic, int kRows, int kVectors>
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
      for (int j = 0; j < kVectors; ++j)
        sums[i * kVectors + j] = Arithmetic::Add(sums[i * kVectors + j], load(addend, j));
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
      if constexpr (kVectors >= 3 && kRows > 2) {
        __builtin_prefetch(upcoming, 0, 2);
        __builtin_prefetch(upcoming + kPanelWidth, 0, 2);
        upcoming += slab.upcoming_step;
      }
      typename Arithmetic::Factor weights[kVectors];
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j)
        weights[j] = Arithmetic::Right(Whole::Load(b[j] + k * kPanelWidth));
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const auto element = Arithmetic::Left(Splat(a[i][k]));
#pragma GCC unroll 8
        for (int j = 0; j < kVectors; ++j) {
          sums[i * kVectors + j] = Arithmetic::MulAdd(element, weights[j], sums[i * kVectors + j]);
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

template <typename Arithmetic, int kRows, int kVectors>
void MultiplyTiles(const BlockProduct& p, Slab& slab, int64_t row, int64_t tiles) {
  const float* upcoming = slab.upcoming;
  for (; tiles > 0; --tiles, row += kRows)
    MultiplyTile<Arithmetic, kRows, kVectors>(p, slab, row, upcoming);
  slab.upcoming = upcoming;
}

using TilesFn = void (*)(const BlockProduct&, Slab&, int64_t, int64_t);

template <typename Arithmetic, int kRows, int kVectors>
constexpr TilesFn TilesIfTheyFit() {
  if constexpr (kRows <= MaxRows<Arithmetic>(kVectors))
    return &MultiplyTiles<Arithmetic, kRows, kVectors>;
  return nullptr;
}

template <typename Arithmetic, int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{TilesIfTheyFit<Arithmetic, kIndex % kMaxRows + 1, kIndex / kMaxRows + 1>()...};
}

template <typename Arithmetic>
TilesFn Tiles(int rows, int vectors) {
  static constexpr auto kTable =
      TileTable<Arithmetic>(std::make_integer_sequence<int, kMaxRows * kMaxVectors>());
  return kTable[(vectors - 1) * kMaxRows + rows - 1];
}

template <typename Arithmetic>
void MultiplySlab(const BlockProduct& p, Slab& slab, int vectors) {
  const int rows = static_cast<int>(EvenPart(p.rows, MaxRows<Arithmetic>(vectors)));
  if (rows == p.rows) return Tiles<Arithmetic>(rows, vectors)(p, slab, 0, 1);
  const int64_t tiles = DivideRoundingUp(p.rows, rows);
  const int64_t short_tiles = tiles * rows - p.rows;
  Tiles<Arithmetic>(rows, vectors)(p, slab, 0, tiles - short_tiles);
  if (short_tiles > 0)
    Tiles<Arithmetic>(rows - 1, vectors)(p, slab, (tiles - short_tiles) * rows, short_tiles);
}

template <typename Arithmetic>
void MultiplyBlock(const BlockProduct& p) {
  int max_vectors = kUsualVectors;
  // Weights that come from memory arrive soonest in few streams.
  const bool streams =
      p.b.depth * (p.end_column - p.first_column + p.other_columns) > kMaxCachedFloats;
  while (!streams && max_vectors < Arithmetic::kWidest &&
         MaxRows<Arithmetic>(max_vectors + 1) >= p.rows)
    ++max_vectors;
  const int64_t depth = p.segments * p.segment_length;
  Slab slab;
  slab.first_segment = slab.first_offset = 0;
  slab.bias = p.bias;
  slab.addend = p.finish.residual;
  for (int64_t done = 0;;) {
    slab.depth = EvenPart(depth - done, kMaxDepth);
    slab.activation = done + slab.depth == depth ? p.finish.activation : Activation();
    for (slab.column = p.first_column; slab.column < p.end_column;) {
      const int vectors = static_cast<int>(
          EvenPart(DivideRoundingUp(p.end_column - slab.column, kLanes), max_vectors));
      for (int j = 0; j < vectors; ++j) {
        const int64_t column = slab.column + j * kLanes;
        slab.b[j] = p.b.data + (column - column % kPanelWidth) * p.b.depth + column % kPanelWidth;
      }
      slab.last_lanes = std::min(kLanes, p.end_column - slab.column - (vectors - 1) * kLanes);
      const bool prefetches = streams && slab.depth == p.b.depth;
      slab.upcoming = slab.b[0] + (prefetches ? vectors * kLanes * p.b.depth : 0);
      slab.upcoming_step =
          prefetches
              ? std::min(2 * kPanelWidth,
                         DivideRoundingUp(vectors * kLanes * MaxRows<Arithmetic>(vectors), p.rows))
              : 0;
      MultiplySlab<Arithmetic>(p, slab, vectors);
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

}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
