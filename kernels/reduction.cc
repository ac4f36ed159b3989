#include "kernels/reduction.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "kernels/chain_runner.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/statistics.h"

namespace vmexe {
namespace {

// The columns of an inner axis that one item of work covers.
constexpr int64_t kColumnBlock = 256;

template <typename T>
T IdentityOf(Reduction kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == Reduction::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (kind == Reduction::kMax) {
    return Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
  }
  return kind == Reduction::kProduct ? 1 : 0;
}

template <typename T>
T Combine(Reduction kind, T a, T b) {
  if (kind == Reduction::kMin) return ApplyFunction<Fn::kMin>(a, b);
  if (kind == Reduction::kMax) return ApplyFunction<Fn::kMax>(a, b);
  return kind == Reduction::kProduct ? ApplyFunction<Fn::kMultiply>(a, b)
                                     : ApplyFunction<Fn::kAdd>(a, b);
}

template <typename T>
void ReduceBlock(Reduction kind, const T* in, int64_t rows, int64_t row_stride, int64_t columns,
                 T* out) {
  if constexpr (std::is_same_v<T, float>) {
    if (row_stride == 1) {
      *out = ReduceRow(kind, in, rows);
    } else {
      ReduceColumns(kind, in, rows, row_stride, columns, out);
    }
  } else {
    std::fill_n(out, columns, IdentityOf<T>(kind));
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; ++i) {
        out[i] = Combine(kind, out[i], in[row * row_stride + i]);
      }
    }
  }
}

// Reduces the middle axis. A long axis is cut into chunks whose results are
// reduced in turn, which feeds threads and keeps rounding error small. The cuts
// depend on the shape alone.
template <typename T>
absl::Status ReduceAxis(Reduction kind, const T* in, const AxisSplit& split, T* out,
                        const KernelContext& k) {
  const int64_t chunk = split.inner == 1 ? 8192 : 128;
  const int64_t chunks = split.length <= chunk ? 1 : DivideRoundingUp(split.length, chunk);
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
                  ReduceBlock(kind, in + (outer * split.length + first) * split.inner + column,
                              std::min(chunk, split.length - first), split.inner,
                              std::min(kColumnBlock, split.inner - column),
                              partial + result_row * split.inner + column);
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

void SoftmaxOfDoubles(const double* in, int64_t length, int64_t stride, bool log, double* out) {
  int64_t top = 0;
  for (int64_t i = 1; i < length; ++i) top = in[i * stride] > in[top * stride] ? i : top;
  const double largest = in[top * stride];
  // Apart from the largest term, which is 1, so that a logarithm near 0 keeps its digits.
  double others = largest * 0;
  for (int64_t i = 0; i < length; ++i) others += i != top ? std::exp(in[i * stride] - largest) : 0;
  for (int64_t i = 0; i < length; ++i) {
    const double shifted = in[i * stride] - largest;
    out[i * stride] = log ? shifted - std::log1p(others) : std::exp(shifted) / (1 + others);
  }
}

// Rows that would leave most of a vector empty are turned into columns.
constexpr int64_t kMaxShortRow = 12;

void SoftmaxOfShortRows(const AxisSplit& split, bool log, const KernelContext& k) {
  const int64_t length = split.length;
  ParallelFor(k.threads, split.outer, 3 * static_cast<double>(length),
              [&](int64_t row, int64_t end, int /*worker*/) {
                alignas(kAlignment) float columns[kMaxShortRow * kColumnBlock];
                for (; row < end; row += kColumnBlock) {
                  const int64_t rows = std::min(kColumnBlock, end - row);
                  const float* in = k.input(0).floats() + row * length;
                  float* out = k.output().floats() + row * length;
                  for (int64_t j = 0; j < length; ++j) {
                    for (int64_t i = 0; i < rows; ++i)
                      columns[j * kColumnBlock + i] = in[i * length + j];
                  }
                  SoftmaxColumns(columns, length, kColumnBlock, rows, log, columns);
                  for (int64_t j = 0; j < length; ++j) {
                    for (int64_t i = 0; i < rows; ++i)
                      out[i * length + j] = columns[j * kColumnBlock + i];
                  }
                }
              });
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

absl::Status SoftmaxKernel(const SoftmaxAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const AxisSplit split(x.shape, WrapAxis(attrs.axis, x.rank()));
  if (x.dtype == DType::kFloat64) {
    ParallelFor(k.threads, split.outer * split.inner, 40 * static_cast<double>(split.length),
                [&](int64_t line, int64_t end, int /*worker*/) {
                  for (; line < end; ++line) {
                    const int64_t first =
                        line / split.inner * split.length * split.inner + line % split.inner;
                    SoftmaxOfDoubles(x.as<double>() + first, split.length, split.inner, attrs.log,
                                     k.output().as<double>() + first);
                  }
                });
    return absl::OkStatus();
  }
  if (split.inner == 1 && split.length <= kMaxShortRow && split.outer >= kMaxShortRow) {
    SoftmaxOfShortRows(split, attrs.log, k);
    return absl::OkStatus();
  }
  const int64_t blocks = DivideRoundingUp(split.inner, kColumnBlock);
  const auto cycles = static_cast<double>(40 + split.length * std::min(split.inner, kColumnBlock));
  ParallelFor(k.threads, split.outer * blocks, cycles,
              [&](int64_t begin, int64_t end, int /*worker*/) {
                for (int64_t item = begin; item < end; ++item) {
                  if (split.inner == 1) {
                    SoftmaxRow(x.floats() + item * split.length, split.length, attrs.log,
                               k.output().floats() + item * split.length);
                    continue;
                  }
                  const int64_t column = item % blocks * kColumnBlock;
                  const int64_t first = item / blocks * split.length * split.inner + column;
                  SoftmaxColumns(x.floats() + first, split.length, split.inner,
                                 std::min(kColumnBlock, split.inner - column), attrs.log,
                                 k.output().floats() + first);
                }
              });
  return absl::OkStatus();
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
