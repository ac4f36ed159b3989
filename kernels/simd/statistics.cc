#include "kernels/simd/statistics.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/statistics.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

template <Reduction kKind>
struct Reducer {
  static HWY_INLINE Vec Identity() {
    if (kKind == Reduction::kMin) return Splat(kInfinity);
    if (kKind == Reduction::kMax) return Splat(-kInfinity);
    return Splat(kKind == Reduction::kProduct ? 1.0f : 0.0f);
  }
  static HWY_INLINE Vec Combine(Vec a, Vec b) {
    if (kKind == Reduction::kMin) return Smaller(a, b);
    if (kKind == Reduction::kMax) return Larger(a, b);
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

  static float Row(const float* row, int64_t length) {
    return Over(length,
                [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA { return access.Load(row + i); });
  }

  static void Columns(const float* in, int64_t rows, int64_t row_stride, int64_t columns,
                      float* out) {
    ForEachVector(columns, [&](int64_t column, auto access) VMEXE_SIMD_LAMBDA {
      access.Store(
          Fold(rows, [&](int64_t row)
                         VMEXE_SIMD_LAMBDA { return access.Load(in + row * row_stride + column); }),
          out + column);
    });
  }
};

using Sum = Reducer<Reduction::kSum>;
using Maximum = Reducer<Reduction::kMax>;

template <typename Visitor>
HWY_INLINE auto VisitReducer(Reduction kind, const Visitor& visit) {
  if (kind == Reduction::kProduct) return visit(Reducer<Reduction::kProduct>());
  if (kind == Reduction::kMin) return visit(Reducer<Reduction::kMin>());
  return kind == Reduction::kMax ? visit(Maximum()) : visit(Sum());
}

float RowReduction(Reduction kind, const float* row, int64_t length) {
  return VisitReducer(kind,
                      [&](auto reducer) VMEXE_SIMD_LAMBDA { return reducer.Row(row, length); });
}

void ColumnReduction(Reduction kind, const float* in, int64_t rows, int64_t row_stride,
                     int64_t columns, float* out) {
  VisitReducer(kind, [&](auto reducer) VMEXE_SIMD_LAMBDA {
    reducer.Columns(in, rows, row_stride, columns, out);
  });
}

// The first pass of softmax stores what the second will scale or shift.
template <typename Access>
HWY_INLINE Vec StoreExponential(Vec shifted, bool log, Access access, float* out) {
  const Vec exponential = Exp(shifted);
  access.Store(log ? shifted : exponential, out);
  return exponential;
}
HWY_INLINE Vec Correction(Vec sum, bool log) { return log ? Log(sum) : Splat(1.0f) / sum; }
template <typename Access>
HWY_INLINE void Correct(Vec correction, bool log, Access access, float* out) {
  access.Store(log ? access.Load(out) - correction : access.Load(out) * correction, out);
}

void RowSoftmax(const float* in, int64_t length, bool log, float* out) {
  const Vec largest = Splat(Maximum::Row(in, length));
  const float sum = Sum::Over(length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    return StoreExponential(access.Load(in + i) - largest, log, access, out + i);
  });
  const Vec correction = Correction(Splat(sum), log);
  ForEachVector(length, [&](int64_t i, auto access)
                            VMEXE_SIMD_LAMBDA { Correct(correction, log, access, out + i); });
}

void ColumnSoftmax(const float* in, int64_t rows, int64_t row_stride, int64_t columns, bool log,
                   float* out) {
  ForEachVector(columns, [&](int64_t column, auto access) VMEXE_SIMD_LAMBDA {
    const Vec largest = Maximum::Fold(rows, [&](int64_t row) VMEXE_SIMD_LAMBDA {
      return access.Load(in + row * row_stride + column);
    });
    const Vec sum = Sum::Fold(rows, [&](int64_t row) VMEXE_SIMD_LAMBDA {
      const int64_t i = row * row_stride + column;
      return StoreExponential(access.Load(in + i) - largest, log, access, out + i);
    });
    const Vec correction = Correction(sum, log);
    for (int64_t row = 0; row < rows; ++row) {
      Correct(correction, log, access, out + row * row_stride + column);
    }
  });
}

// Two passes, because E[x^2] - E[x]^2 cancels when the mean is large.
void RowNormalization(const float* in, int64_t length, float epsilon, bool center, float* out) {
  const auto count = static_cast<float>(length);
  const Vec mean = Splat(center ? Sum::Row(in, length) / count : 0.0f);
  const float squares = Sum::Over(length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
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
float ReduceRow(Reduction kind, const float* row, int64_t length) {
  return HWY_DYNAMIC_DISPATCH(RowReduction)(kind, row, length);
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
