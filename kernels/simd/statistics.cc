#include "kernels/simd/statistics.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/statistics.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

// Without kKeepsNan, the maximum of numbers among which is NaN is arbitrary.
template <Reduction kKind, bool kKeepsNan = true>
struct Reducer {
  static HWY_INLINE Vec Identity() {
    if (kKind == Reduction::kMin) return Splat(kInfinity);
    if (kKind == Reduction::kMax) return Splat(-kInfinity);
    return Splat(kKind == Reduction::kProduct ? 1.0f : 0.0f);
  }
  static HWY_INLINE Vec Combine(Vec a, Vec b) {
    if (kKind == Reduction::kMin) return Smaller(a, b);
    if (kKind == Reduction::kMax) return kKeepsNan ? Larger(a, b) : hn::Max(a, b);
    return kKind == Reduction::kProduct ? a * b : a + b;
  }

  // Combines load(0) to load(count - 1), in four chains to hide latency.
  template <typename Loader>
  static HWY_INLINE Vec Fold(int64_t count, const Loader& load) {
    Vec a = Identity();
    Vec b = a;
    Vec c = a;
    Vec d = a;
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
      a = Combine(a, load(i));
      b = Combine(b, load(i + 1));
      c = Combine(c, load(i + 2));
      d = Combine(d, load(i + 3));
    }
    for (; i < count; ++i) a = Combine(a, load(i));
    return Combine(Combine(a, b), Combine(c, d));
  }

  // Reduces term(offset, access) over the vectors of a row.
  template <typename Term>
  static HWY_INLINE float Over(int64_t length, const Term& term) {
    Vec total = Fold(length / kLanes,
                     [&](int64_t i) VMEXE_SIMD_LAMBDA { return term(i * kLanes, Whole()); });
    if (const int64_t rest = length % kLanes; rest != 0) {
      const Partial access(rest);
      total = Combine(total, access.Or(term(length - rest, access), Identity()));
    }
    if (kKind == Reduction::kSum) return SumOf(total);
    if (kKind == Reduction::kMax && hn::AllFalse(kFloats, hn::IsNaN(total))) return MaxOf(total);
    float lanes[kLanes];
    Whole::Store(total, lanes);
    return hn::GetLane(Fold(kLanes, [&](int64_t i) VMEXE_SIMD_LAMBDA { return Splat(lanes[i]); }));
  }

  static HWY_INLINE float Row(const float* row, int64_t length) {
    return Over(length,
                [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA { return access.Load(row + i); });
  }

  static void Rows(const float* in, int64_t rows, int64_t length, float* out) {
    for (int64_t row = 0; row < rows; ++row) out[row] = Row(in + row * length, length);
  }

  // Long rows are read a few at a time, as streams that the hardware can follow.
  static void Columns(const float* in, int64_t rows, int64_t row_stride, int64_t columns,
                      float* out) {
    const int64_t band = row_stride > 64 && rows > 32 ? 16 : rows;
    for (int64_t first = 0; first < rows; first += band, in += band * row_stride) {
      ForEachVector(columns, [&](int64_t column, auto access) VMEXE_SIMD_LAMBDA {
        const Vec total = Fold(std::min(band, rows - first), [&](int64_t row) VMEXE_SIMD_LAMBDA {
          return access.Load(in + row * row_stride + column);
        });
        access.Store(first == 0 ? total : Combine(access.Load(out + column), total), out + column);
      });
    }
  }
};

using Sum = Reducer<Reduction::kSum>;
// In a softmax, NaN spreads through the sum anyway.
using Peak = Reducer<Reduction::kMax, /*kKeepsNan=*/false>;

template <typename Visitor>
HWY_INLINE auto VisitReducer(Reduction kind, const Visitor& visit) {
  if (kind == Reduction::kProduct) return visit(Reducer<Reduction::kProduct>());
  if (kind == Reduction::kMin) return visit(Reducer<Reduction::kMin>());
  return kind == Reduction::kMax ? visit(Reducer<Reduction::kMax>()) : visit(Sum());
}

void RowReduction(Reduction kind, const float* in, int64_t rows, int64_t length, float* out) {
  VisitReducer(kind, [&](auto reducer) VMEXE_SIMD_LAMBDA { reducer.Rows(in, rows, length, out); });
}

void ColumnReduction(Reduction kind, const float* in, int64_t rows, int64_t row_stride,
                     int64_t columns, float* out) {
  VisitReducer(kind, [&](auto reducer) VMEXE_SIMD_LAMBDA {
    reducer.Columns(in, rows, row_stride, columns, out);
  });
}

// `sum` and `each` go over the lines that are worked on together, and call their
// argument with an offset and an access. The lanes hold one line, or else one each.
template <bool kOneLine, typename Summer, typename Walker>
HWY_INLINE void SoftmaxOf(const float* in, Vec largest, bool log, const Summer& sum,
                          const Walker& each, float* out) {
  const Vec one = Splat(1.0f);
  if (!log) {
    const Vec scale = one / sum([&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
                        const Vec exponential =
                            Exp</*kExtremes=*/false>(access.Load(in + i) - largest);
                        access.Store(exponential, out + i);
                        return exponential;
                      });
    return each([&](int64_t i, auto access)
                    VMEXE_SIMD_LAMBDA { access.Store(access.Load(out + i) * scale, out + i); });
  }
  // The terms that are 1 are counted apart, so that a logarithm near 0 keeps its digits.
  Vec ones = hn::Zero(kFloats);
  const Vec others = sum([&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    const Vec shifted = access.Or(access.Load(in + i) - largest, one);
    const auto is_largest = hn::Eq(shifted, hn::Zero(kFloats));
    ones = hn::IfThenElse(is_largest, ones + one, ones);
    return hn::IfThenZeroElse(is_largest, Exp</*kExtremes=*/false>(shifted));
  });
  const Vec logarithm = Log1p((kOneLine ? Splat(SumOf(ones)) : ones) - one + others);
  each([&](int64_t i, auto access)
           VMEXE_SIMD_LAMBDA { access.Store(access.Load(in + i) - largest - logarithm, out + i); });
}

void RowSoftmax(const float* in, int64_t length, bool log, float* out) {
  SoftmaxOf</*kOneLine=*/true>(
      in, Splat(Peak::Row(in, length)), log,
      [&](const auto& term) VMEXE_SIMD_LAMBDA {
        return Splat(Sum::Over(length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
          __builtin_prefetch(in + length + i, 0, 2);  // The next row comes while this one computes.
          return term(i, access);
        }));
      },
      [&](const auto& body) VMEXE_SIMD_LAMBDA { ForEachVector(length, body); }, out);
}

// Each step goes over all rows, so that their latencies overlap.
void RowsScaledSoftmax(const Scores scores, float scale, const float* mask, int64_t mask_row_stride,
                       int64_t mask_column_stride, float* factors) {
  float largest[Scores::kMaxRows];
  for (int64_t r = 0; r < scores.rows; ++r) {
    float* row = scores.data + r * scores.stride;
    const float* shifts = mask != nullptr ? mask + r * mask_row_stride : nullptr;
    const bool varies = shifts != nullptr && mask_column_stride != 0;
    const Vec shift = Splat(shifts != nullptr ? *shifts : 0.0f);
    Vec most = Splat(-kInfinity);
    ForEachVector(scores.length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      const Vec x = access.Or(
          hn::MulAdd(Whole::Load(row + i), Splat(scale), varies ? access.Load(shifts + i) : shift),
          Splat(-kInfinity));
      most = hn::Max(most, x);
      Whole::Store(x, row + i);
    });
    largest[r] = MaxOf(most);
  }

  for (int64_t r = 0; r < scores.rows; ++r) {
    float* row = scores.data + r * scores.stride;
    Vec sum = hn::Zero(kFloats);
    for (int64_t i = 0; i < scores.length; i += kLanes) {
      const Vec weight = Exp2OfNonPositive((Whole::Load(row + i) - Splat(largest[r])) *
                                           Splat(std::numbers::log2e_v<float>));
      sum += weight;
      Whole::Store(weight, row + i);
    }
    factors[r] = 1 / SumOf(sum);
  }
}

void RowsScaling(const Scores rows, const float* factors) {
  for (int64_t r = 0; r < rows.rows; ++r) {
    float* row = rows.data + r * rows.stride;
    ForEachVector(rows.length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      access.Store(access.Load(row + i) * Splat(factors[r]), row + i);
    });
  }
}

void ColumnSoftmax(const float* in, int64_t rows, int64_t row_stride, int64_t columns, bool log,
                   float* out) {
  ForEachVector(columns, [&](int64_t column, auto access) VMEXE_SIMD_LAMBDA {
    const Vec largest = Peak::Fold(rows, [&](int64_t row) VMEXE_SIMD_LAMBDA {
      return access.Load(in + row * row_stride + column);
    });
    const auto sum = [&](const auto& term) VMEXE_SIMD_LAMBDA {
      return Sum::Fold(rows, [&](int64_t row) VMEXE_SIMD_LAMBDA {
        return term(row * row_stride + column, access);
      });
    };
    const auto each = [&](const auto& body) VMEXE_SIMD_LAMBDA {
      for (int64_t row = 0; row < rows; ++row) body(row * row_stride + column, access);
    };
    SoftmaxOf</*kOneLine=*/false>(in, largest, log, sum, each, out);
  });
}

// Two passes, because E[x^2] - E[x]^2 cancels when the mean is large.
void RowNormalization(const float* in, int64_t length, float epsilon, bool center, float* out) {
  const auto count = static_cast<float>(length);
  const Vec mean = Splat(center ? Sum::Row(in, length) / count : 0.0f);
  const float squares = Sum::Over(length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    __builtin_prefetch(in + length + i, 0, 2);
    const Vec deviation = access.Load(in + i) - mean;
    return deviation * deviation;
  });
  const Vec scale = Splat(1 / std::sqrt(squares / count + epsilon));
  ForEachVector(length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    access.Store((access.Load(in + i) - mean) * scale, out + i);
  });
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(RowReduction);
void ReduceRows(Reduction kind, const float* in, int64_t rows, int64_t length, float* out) {
  HWY_DYNAMIC_DISPATCH(RowReduction)(kind, in, rows, length, out);
}

HWY_EXPORT(ColumnReduction);
void ReduceColumns(Reduction kind, const float* in, int64_t rows, int64_t row_stride,
                   int64_t columns, float* out) {
  HWY_DYNAMIC_DISPATCH(ColumnReduction)(kind, in, rows, row_stride, columns, out);
}

HWY_EXPORT(RowSoftmax);
void SoftmaxRow(const float* in, int64_t length, bool log, float* out) {
  HWY_DYNAMIC_DISPATCH(RowSoftmax)(in, length, log, out);
}

HWY_EXPORT(RowsScaledSoftmax);
void ScaledSoftmax(const Scores& scores, float scale, const float* mask, int64_t mask_row_stride,
                   int64_t mask_column_stride, float* factors) {
  HWY_DYNAMIC_DISPATCH(RowsScaledSoftmax)
  (scores, scale, mask, mask_row_stride, mask_column_stride, factors);
}

HWY_EXPORT(RowsScaling);
void ScaleRows(const Scores& rows, const float* factors) {
  HWY_DYNAMIC_DISPATCH(RowsScaling)(rows, factors);
}

HWY_EXPORT(ColumnSoftmax);
void SoftmaxColumns(const float* in, int64_t rows, int64_t row_stride, int64_t columns, bool log,
                    float* out) {
  HWY_DYNAMIC_DISPATCH(ColumnSoftmax)(in, rows, row_stride, columns, log, out);
}

HWY_EXPORT(RowNormalization);
void NormalizeRow(const float* in, int64_t length, float epsilon, bool center, float* out) {
  HWY_DYNAMIC_DISPATCH(RowNormalization)(in, length, epsilon, center, out);
}

}  // namespace vmexe
#endif
