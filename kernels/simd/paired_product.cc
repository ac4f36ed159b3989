#include "kernels/simd/paired_product.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/paired_product.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

constexpr int kVectors = kPairedColumns / kLanes;
constexpr int kMaxRows = 5;
constexpr int64_t kMaxThird = kMaxPairedDepth / 3;

// Squared norms outside these bounds may have overflowed or vanished.
constexpr float kLeastSquare = 0x1p-100f;
constexpr float kGreatestSquare = 0x1p100f;
// Results carry an error of about 2^-24. A row is kept if one of them is at least this.
constexpr float kLeastResult = 0x1p-7f;

// A part of the depth, as three thirds of which the last may be short. Every other
// pair has the signs of its second elements flipped, so that their sums stay small.
struct Part {
  int64_t begin;
  int64_t length;
  int64_t third;
};

struct alignas(kAlignment) ScaledRow {
  float thirds[3][kMaxThird];
  float pair_sum;
  float norm;  // NaN if the row cannot be scaled.
};

struct ScaledColumns {
  Vec steps[kMaxThird][3][kVectors];
  Vec pair_sums[kVectors];
  Vec norms[kVectors];
};
static_assert(sizeof(ScaledColumns) + sizeof(ScaledRow) == PairingFloats(1) * sizeof(float));

// Powers of two, which scale without rounding: one near the root of `square`, and its inverse.
HWY_INLINE Vec NearRoot(Vec square) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::ShiftRight<24>(hn::BitCast(kInts, square)) +
                                                hn::Set(kInts, 64)));
}
HWY_INLINE Vec Inverse(Vec power) {
  return hn::BitCast(kFloats, hn::Set(kInts, 254 << 23) - hn::BitCast(kInts, power));
}

// The part of a row of A in one piece, which is copied to `spare` if it is not so already.
HWY_INLINE const float* RowPart(const BlockProduct& p, int64_t row, Part part,
                                int64_t first_segment, float* spare) {
  if (p.table == nullptr) return p.a + row * p.a_stride + part.begin;
  for (int64_t segment = first_segment, done = 0; done < part.length; ++segment) {
    const int64_t offset = part.begin + done - segment * p.segment_length;
    const int64_t count = std::min(p.segment_length - offset, part.length - done);
    const float* from = p.table[segment * p.rows + row] + offset;
    if (count == part.length) return from;
    ForEachVector(count, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      Whole::Store(access.Load(from + i), spare + done + i);
    });
    done += count;
  }
  return spare;
}

HWY_INLINE void ScaleRow(const float* from, Part part, ScaledRow& row) {
  const Vec signs = hn::OddEven(Splat(-1.0f), Splat(1.0f));
  const auto load = [&](int64_t i, int third) VMEXE_SIMD_LAMBDA {
    const int64_t first = third * part.third + i;
    return Partial(std::clamp<int64_t>(std::min(part.third - i, part.length - first), 0, kLanes))
        .Load(from + first);
  };
  Vec squares[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};
  ForEachVector(part.length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    const Vec x = access.Load(from + i);
    squares[0] = hn::MulAdd(x, x, squares[0]);
    std::swap(squares[0], squares[1]);
  });
  const float square = SumOf(squares[0] + squares[1]);
  const Vec norm = NearRoot(Splat(square));
  const Vec scale = Inverse(norm);
  Vec pair_sum = hn::Zero(kFloats);
  for (int64_t i = 0; i < part.third; i += kLanes) {
    const Vec first = load(i, 0) * scale;
    const Vec second = load(i, 1) * (scale * signs);
    pair_sum = hn::MulAdd(first, second, pair_sum);
    Whole::Store(first, row.thirds[0] + i);
    Whole::Store(second, row.thirds[1] + i);
    Whole::Store(load(i, 2) * scale, row.thirds[2] + i);
  }
  const bool is_scalable = square >= kLeastSquare && square <= kGreatestSquare;
  row.pair_sum = is_scalable ? SumOf(pair_sum) : std::numeric_limits<float>::quiet_NaN();
  row.norm = hn::GetLane(norm);
}

// False if the columns cannot be scaled, or look like whole numbers, whose products must stay
// exact.
bool ScaleColumns(const float* panels, int64_t panel_size, Part part, ScaledColumns& columns) {
  bool are_whole = true;
  // A panel at a time, which is then still in L1 when it is scaled.
  for (int j = 0; j < kVectors; ++j) {
    const auto load = [panel = panels + j * panel_size](int64_t k)
                          VMEXE_SIMD_LAMBDA { return Whole::Load(panel + k * kPanelWidth); };
    Vec squares[4] = {};
    int64_t k = 0;
    for (; k + 4 <= part.length; k += 4) {
      Unrolled<4>([&]<int kI>() VMEXE_SIMD_LAMBDA {
        squares[kI] = hn::MulAdd(load(k + kI), load(k + kI), squares[kI]);
      });
    }
    for (; k < part.length; ++k) squares[0] = hn::MulAdd(load(k), load(k), squares[0]);
    const Vec square = (squares[0] + squares[1]) + (squares[2] + squares[3]);
    if (!hn::AllTrue(kFloats, hn::Le(square, Splat(kGreatestSquare)))) return false;
    are_whole &= hn::AllTrue(kFloats, hn::Eq(square, hn::Round(square)));

    const Vec norm = NearRoot(hn::Max(square, Splat(kLeastSquare)));
    const Vec scale = Inverse(norm);
    Vec signed_scale = scale;
    Vec pair_sum = hn::Zero(kFloats);
    for (k = 0; k < part.third; ++k, signed_scale = hn::Neg(signed_scale)) {
      const Vec first = columns.steps[k][0][j] = load(k) * scale;
      const Vec second = columns.steps[k][1][j] = load(part.third + k) * signed_scale;
      columns.steps[k][2][j] =
          2 * part.third + k < part.length ? load(2 * part.third + k) * scale : hn::Zero(kFloats);
      pair_sum = hn::MulAdd(first, second, pair_sum);
    }
    columns.norms[j] = hn::IfThenElseZero(hn::Gt(square, hn::Zero(kFloats)), norm);
    columns.pair_sums[j] = pair_sum;
  }
  return !are_whole;
}

// One part of the depth, for the columns from `column` on.
struct Pass {
  // Computes some rows of it plainly.
  void RunPlainly(int64_t first_row, int64_t rows, int64_t end_column) const {
    const int64_t first_segment = part.begin / p.segment_length;
    for (int64_t row = first_row; row < first_row + rows; row += p.table != nullptr ? 1 : rows) {
      HWY_ALIGN float spare[kMaxPairedDepth + kLanes];
      MultiplyRows(RowPart(p, row, part, first_segment, spare), p.a_stride,
                   {.rows = p.table != nullptr ? 1 : rows,
                    .segment_length = part.length,
                    .b = {p.b.data + part.begin * kPanelWidth, p.b.depth},
                    .first_column = column,
                    .end_column = end_column,
                    .bias = bias,
                    .out = p.out + row * p.out_stride,
                    .out_stride = p.out_stride,
                    .finish = finish.From(row * p.out_stride)});
    }
  }

  const BlockProduct& p;
  Part part;
  const float* bias;
  Finish finish;
  int64_t column = 0;
};

// `upcoming` is where the next weights start. Each tile fetches some of them.
template <int kRows>
HWY_NOINLINE void MultiplyTile(const Pass& pass, const ScaledRow* rows,
                               const ScaledColumns& columns, int64_t first_row,
                               const float* upcoming) {
  Vec sums[kRows][kVectors];
  const auto for_each_sum = [&](int i, const auto& body) VMEXE_SIMD_LAMBDA {
    Unrolled<kVectors>([&]<int kJ>() VMEXE_SIMD_LAMBDA { body(sums[i][kJ], kJ); });
  };
  Unrolled<kRows>([&]<int kI>() VMEXE_SIMD_LAMBDA {
    for_each_sum(kI, [](Vec& sum, int /*j*/) VMEXE_SIMD_LAMBDA { sum = hn::Zero(kFloats); });
  });
  for (int64_t k = 0, third = pass.part.third; k < third; ++k) {
    __builtin_prefetch(upcoming + k * kPanelWidth, 0, 2);
    Vec weights[2][kVectors];
    const auto load = [&](int which, Vec* to) VMEXE_SIMD_LAMBDA {
      Unrolled<kVectors>([&]<int kJ>()
                             VMEXE_SIMD_LAMBDA { to[kJ] = Pinned(columns.steps[k][which][kJ]); });
    };
    load(0, weights[0]);
    load(1, weights[1]);
    Unrolled<kRows>([&]<int kI>() VMEXE_SIMD_LAMBDA {
      const Vec first = Pinned(Splat(rows[kI].thirds[0][k]));
      const Vec second = Pinned(Splat(rows[kI].thirds[1][k]));
      for_each_sum(kI, [&](Vec& sum, int j) VMEXE_SIMD_LAMBDA {
        sum = hn::MulAdd(first + weights[1][j], second + weights[0][j], sum);
      });
    });
    load(2, weights[0]);
    Unrolled<kRows>([&]<int kI>() VMEXE_SIMD_LAMBDA {
      const Vec element = Pinned(Splat(rows[kI].thirds[2][k]));
      for_each_sum(kI, [&](Vec& sum, int j)
                           VMEXE_SIMD_LAMBDA { sum = hn::MulAdd(element, weights[0][j], sum); });
    });
  }

  const Finish finish = pass.finish;
  const float* const bias = pass.bias;
  float* const out = pass.p.out;
  const int64_t out_stride = pass.p.out_stride;
  const int64_t column = pass.column;
  unsigned doubtful = 0;
  Unrolled<kRows>([&]<int kI>() VMEXE_SIMD_LAMBDA {
    Vec largest = hn::Zero(kFloats);
    for_each_sum(kI, [&](Vec& sum, int j) VMEXE_SIMD_LAMBDA {
      sum -= columns.pair_sums[j] + Splat(rows[kI].pair_sum);
      largest = hn::Max(hn::Abs(sum), largest);
    });
    if (HWY_UNLIKELY(hn::AllFalse(kFloats, hn::Ge(largest, Splat(kLeastResult))))) {
      doubtful |= 1u << kI;
      return;
    }
    const int64_t offset = (first_row + kI) * out_stride + column;
    for_each_sum(kI, [&](Vec& sum, int j) VMEXE_SIMD_LAMBDA {
      sum =
          hn::MulAdd(sum, columns.norms[j] * Splat(rows[kI].norm),
                     bias != nullptr ? Whole::Load(bias + column + j * kLanes) : hn::Zero(kFloats));
      if (finish.residual != nullptr) sum += Whole::Load(finish.residual + offset + j * kLanes);
    });
    Activate<kVectors>(finish.activation, sums[kI]);
    for_each_sum(kI, [&](Vec& sum, int j)
                         VMEXE_SIMD_LAMBDA { Whole::Store(sum, out + offset + j * kLanes); });
  });
  for (; doubtful != 0; doubtful &= doubtful - 1)
    pass.RunPlainly(first_row + std::countr_zero(doubtful), 1, column + kPairedColumns);
}

void MultiplyTiles(const Pass& pass, const ScaledRow* rows, const ScaledColumns& columns,
                   const float* upcoming) {
  constexpr decltype(&MultiplyTile<1>) kTiles[kMaxRows] = {
      MultiplyTile<1>, MultiplyTile<2>, MultiplyTile<3>, MultiplyTile<4>, MultiplyTile<5>};
  const BlockProduct& p = pass.p;
  for (int64_t row = 0, tile = 0; row < p.rows; ++tile) {
    const int64_t left = p.rows - row;
    const int64_t height = left < 3 * kMaxRows ? EvenPart(left, kMaxRows) : kMaxRows;
    // The output is fetched a tile ahead too, as its rows are too far apart for the hardware to
    // guess.
    for (int64_t i = row; i < row + height; ++i) {
      const float* addend = (pass.finish.residual != nullptr ? pass.finish.residual : p.out) +
                            i * p.out_stride + pass.column;
      for (int j = 0; j < kVectors; ++j) __builtin_prefetch(addend + j * kLanes);
    }
    const int64_t piece = tile % (3 * kVectors);
    kTiles[height - 1](
        pass, rows + row, columns, row,
        upcoming +
            (piece % kVectors * p.b.depth + piece / kVectors * pass.part.third) * kPanelWidth);
    row += height;
  }
}

void PairedProduct(const BlockProduct& p, float* scratch) {
  auto& columns = *reinterpret_cast<ScaledColumns*>(scratch);
  auto* rows = reinterpret_cast<ScaledRow*>(&columns + 1);
  const int64_t depth = p.segments * p.segment_length;
  for (int64_t begin = 0, length = 0; begin < depth; begin += length) {
    length = EvenPart(depth - begin, kMaxPairedDepth);
    const Part part = {begin, length, DivideRoundingUp(length, 3)};
    HWY_ALIGN float spare[kMaxPairedDepth + kLanes];
    for (int64_t row = 0, segment = begin / p.segment_length; row < p.rows; ++row) {
      if (p.table == nullptr)
        for (int64_t i = 0; i < length; i += kLanes)
          __builtin_prefetch(p.a + (row + 3) * p.a_stride + begin + i);
      ScaleRow(RowPart(p, row, part, segment, spare), part, rows[row]);
    }

    // Only the first part adds the bias, and only the last activates. Later ones add to the output.
    const Finish finish = {begin + length == depth ? p.finish.activation : Activation(),
                           begin == 0 ? p.finish.residual : p.out};
    Pass pass = {p, part, begin == 0 ? p.bias : nullptr, finish, p.first_column};
    const auto weights_at = [&](int64_t column, int64_t row) {
      return p.b.data + column * p.b.depth + row * kPanelWidth;
    };
    for (; pass.column + kPairedColumns <= p.end_column; pass.column += kPairedColumns) {
      const int64_t next = pass.column + kPairedColumns;
      if (ScaleColumns(weights_at(pass.column, begin), p.b.depth * kPanelWidth, part, columns)) {
        MultiplyTiles(pass, rows, columns,
                      next < p.end_column ? weights_at(next, begin)
                                          : weights_at(p.first_column, begin + length));
      } else {
        pass.RunPlainly(0, p.rows, next);
      }
    }
  }
  BlockProduct rest = p;
  rest.first_column = p.end_column - (p.end_column - p.first_column) % kPairedColumns;
  if (rest.first_column < p.end_column) Multiply(rest);
}

// AMD's cores have two adders beside their two multipliers.
bool Pays() { return __builtin_cpu_is("amd"); }

#else  // With fewer registers, the tiles would be too small.

void PairedProduct(const BlockProduct& p, float* /*scratch*/) { Multiply(p); }
bool Pays() { return false; }

#endif

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Pays);
bool CanPair() { return HWY_DYNAMIC_DISPATCH(Pays)(); }

HWY_EXPORT(PairedProduct);
void MultiplyPaired(const BlockProduct& product, float* scratch) {
  HWY_DYNAMIC_DISPATCH(PairedProduct)(product, scratch);
}

}  // namespace vmexe
#endif
