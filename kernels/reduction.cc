#include "kernels/reduction.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "kernels/chain_runner.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/short_rows.h"
#include "kernels/simd/statistics.h"
#include "kernels/simd/transpose.h"
#include "kernels/simd/vectorized.h"

namespace vmexe {
namespace {

// The columns of an inner axis that one item of work covers.
constexpr int64_t kColumnBlock = 1024;

template <typename T>
T IdentityOf(Reduction kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == Reduction::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (kind == Reduction::kMax) {
    return Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
  }
  return kind == Reduction::kProduct ? 1 : 0;
}

template <Fn kFn, typename T>
void FoldRows(const T* in, int64_t rows, int64_t length, T identity, T* out) {
  for (int64_t row = 0; row < rows; ++row, in += length) {
    T total = identity;
    for (int64_t i = 0; i < length; ++i) total = ApplyFunction<kFn>(total, in[i]);
    out[row] = total;
  }
}

template <Fn kFn, typename T>
void FoldColumns(const T* in, int64_t rows, int64_t row_stride, int64_t columns, T* out) {
  std::copy_n(in, columns, out);
  for (int64_t row = 1; row < rows; ++row) {
    for (int64_t i = 0; i < columns; ++i)
      out[i] = ApplyFunction<kFn>(out[i], in[row * row_stride + i]);
  }
}

template <typename Visitor>
void VisitFunction(Reduction kind, const Visitor& visit) {
  if (kind == Reduction::kMin) return visit.template operator()<Fn::kMin>();
  if (kind == Reduction::kMax) return visit.template operator()<Fn::kMax>();
  if (kind == Reduction::kProduct) return visit.template operator()<Fn::kMultiply>();
  visit.template operator()<Fn::kAdd>();
}

// These two stand beside the SIMD routines of their names, for the other types.

template <typename T>
void ReduceRows(Reduction kind, const T* in, int64_t rows, int64_t length, T* out) {
  VisitFunction(kind, [&]<Fn kFn>() {
    VectorizedFor<T, FoldRows<kFn, T>>(in, rows, length, IdentityOf<T>(kind), out);
  });
}

template <typename T>
void ReduceColumns(Reduction kind, const T* in, int64_t rows, int64_t row_stride, int64_t columns,
                   T* out) {
  VisitFunction(kind, [&]<Fn kFn>() {
    VectorizedFor<T, FoldColumns<kFn, T>>(in, rows, row_stride, columns, out);
  });
}

using vmexe::ReduceColumns;
using vmexe::ReduceRows;

template <typename T>
void ReduceWholeRows(Reduction kind, const T* in, const AxisSplit& split, T* out, int threads) {
  const double cycles =
      (HasShortRows(split) ? 1 : 10) + CyclesToMove(split.length * int64_t{sizeof(T)});
  ParallelFor(threads, split.outer, cycles, [&](int64_t row, int64_t end, int /*worker*/) {
    if (!HasShortRows(split))
      return ReduceRows(kind, in + row * split.length, end - row, split.length, out + row);
    ForShortRowsAsColumns(
        in, split.length, row, end, [&](const T* columns, int64_t first, int64_t count) {
          ReduceColumns(kind, columns, split.length, kShortRowBand, count, out + first);
        });
  });
}

// Reduces the middle axis. A long axis is cut into chunks whose results are
// reduced in turn, which feeds threads and keeps rounding error small. The cuts
// depend on the shape alone.
template <typename T>
absl::Status ReduceAxis(Reduction kind, const T* in, const AxisSplit& split, T* out,
                        const KernelContext& k) {
  const int64_t chunk = split.inner == 1 ? 8192 : 128;
  const int64_t chunks = split.length <= chunk ? 1 : DivideRoundingUp(split.length, chunk);
  if (split.inner == 1 && chunks == 1) {
    ReduceWholeRows(kind, in, split, out, k.threads);
    return absl::OkStatus();
  }
  T* partial = out;
  if (chunks > 1) {
    VMEXE_ASSIGN_OR_RETURN(partial, k.Scratch<T>(split.outer * chunks * split.inner));
  }
  const int64_t blocks = DivideRoundingUp(split.inner, kColumnBlock);
  const double cycles = 10 + CyclesToMove(std::min(split.length, chunk) *
                                          std::min(split.inner, kColumnBlock) * int64_t{sizeof(T)});
  ParallelFor(k.threads, split.outer * chunks * blocks, cycles,
              [&](int64_t begin, int64_t end, int /*worker*/) {
                for (int64_t item = begin; item < end; ++item) {
                  const int64_t result_row = blocks == 1 ? item : item / blocks;
                  const int64_t outer = chunks == 1 ? result_row : result_row / chunks;
                  const int64_t column = (item - result_row * blocks) * kColumnBlock;
                  const int64_t first = (result_row - outer * chunks) * chunk;
                  const T* block = in + (outer * split.length + first) * split.inner + column;
                  const int64_t length = std::min(chunk, split.length - first);
                  T* results = partial + result_row * split.inner + column;
                  split.inner == 1
                      ? ReduceRows(kind, block, 1, length, results)
                      : ReduceColumns(kind, block, length, split.inner,
                                      std::min(kColumnBlock, split.inner - column), results);
                }
              });
  return chunks == 1 ? absl::OkStatus()
                     : ReduceAxis<T>(kind, partial, {split.outer, chunks, split.inner}, out, k);
}

// Reduces each run of neighbouring axes in turn, from the innermost.
template <typename T>
absl::Status Reduce(Reduction kind, const KernelContext& k) {
  const Shape& shape = k.input(0).shape;
  const int64_t count = k.output().count();
  const T* in = k.input(0).as<T>();
  T* out = k.output().as<T>();
  if (shape.count() == 0) std::fill_n(out, count, IdentityOf<T>(kind));
  if (shape.count() == count) std::copy_n(in, count, out);
  int64_t inner = 1;
  for (int axis = shape.rank(); shape.Count(0, axis) * inner > count;) {
    for (; !k.mapping.axes[axis - 1]; --axis) inner *= shape[axis - 1];
    int64_t length = 1;
    for (; axis > 0 && (k.mapping.axes[axis - 1] || shape[axis - 1] == 1); --axis) {
      length *= shape[axis - 1];
    }
    const AxisSplit split(shape.Count(0, axis), length, inner);
    T* result = out;
    if (split.outer * inner > count) {
      VMEXE_ASSIGN_OR_RETURN(result, k.Scratch<T>(split.outer * inner));
    }
    VMEXE_RETURN_IF_ERROR(ReduceAxis(kind, in, split, result, k));
    in = result;
  }
  if (kind == Reduction::kMean) {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, T,
                                    std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;
    const int64_t terms = shape.count() / count;
    const auto divisor = static_cast<Wide>(terms);
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<T>(Divide<Wide>(out[i], divisor));
  }
  return absl::OkStatus();
}

void NormalizeRow(const double* in, int64_t length, float epsilon, bool center, double* out) {
  const auto count = static_cast<double>(length);
  const double mean = center ? std::accumulate(in, in + length, 0.0) / count : 0;
  double squares = 0;
  for (int64_t i = 0; i < length; ++i) squares += (in[i] - mean) * (in[i] - mean);
  const double deviation = std::sqrt(squares / count + epsilon);
  for (int64_t i = 0; i < length; ++i) out[i] = (in[i] - mean) / deviation;
}

}  // namespace

absl::Status ReduceKernel(const ReduceAttrs& attrs, const KernelContext& k) {
  return VisitDType(k.input(0).dtype, [&]<typename T>(T) { return Reduce<T>(attrs.kind, k); });
}

absl::Status NormalizeKernel(const NormalizeAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const int64_t length = x.shape.CountFrom(WrapAxis(attrs.axis, x.rank()));
  const int64_t rows_in_l1 = DivideRoundingUp(2048, length);
  const ChainRunner epilogue(attrs.epilogue, k, 1);
  const double cycles = 40 + static_cast<double>(length) * (0.25 + epilogue.cycles_per_element());
  ParallelFor(k.threads, x.count() / length, cycles, [&](int64_t row, int64_t end, int /*worker*/) {
    while (row < end) {
      const int64_t first = row;
      for (; row < std::min(end, first + rows_in_l1); ++row) {
        VisitReal(x.dtype, [&]<typename T>(T) {
          NormalizeRow(x.as<T>() + row * length, length, attrs.epsilon, attrs.center,
                       k.output().as<T>() + row * length);
        });
      }
      epilogue.Run(first * length, row * length);
    }
  });
  return absl::OkStatus();
}

}  // namespace vmexe
