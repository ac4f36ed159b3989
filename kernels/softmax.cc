// The kernel of softmax, which has a way for each shape of its lines.

#include <algorithm>
#include <cmath>

#include "kernels/parallel.h"
#include "kernels/reduction.h"
#include "kernels/short_rows.h"
#include "kernels/simd/statistics.h"

namespace vmexe {
namespace {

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

class Softmax {
 public:
  Softmax(const SoftmaxAttrs& attrs, const KernelContext& k)
      : k_(k),
        split_(k.input(0).shape, WrapAxis(attrs.axis, k.input(0).rank())),
        log_(attrs.log),
        in_(k.input(0).floats()),
        out_(k.output().floats()) {}

  absl::Status Run() const {
    if (k_.input(0).dtype == DType::kFloat64) {
      OfDoubles();
    } else if (split_.inner == 1) {
      HasShortRows(split_) ? OfShortRows() : OfRows();
    } else if (split_.length >= (split_.inner < 8 ? 64 : 512)) {
      return OfLongColumns();
    } else {
      OfColumns();
    }
    return absl::OkStatus();
  }

 private:
  // Calls body(offset, columns, worker) for blocks of so many columns, or fewer.
  template <typename Body>
  void ForEachBlock(int64_t width, double cycles_per_element, const Body& body) const {
    const int64_t blocks = DivideRoundingUp(split_.inner, width);
    const auto elements = static_cast<double>(split_.length * std::min(split_.inner, width));
    ParallelFor(k_.threads, split_.outer * blocks, 40 + cycles_per_element * elements,
                [&](int64_t item, int64_t end, int worker) {
                  for (; item < end; ++item) {
                    const int64_t outer = blocks == 1 ? item : item / blocks;
                    const int64_t column = (item - outer * blocks) * width;
                    body(outer * split_.length * split_.inner + column,
                         std::min(width, split_.inner - column), worker);
                  }
                });
  }

  void OfDoubles() const {
    ForEachBlock(1, 40, [&](int64_t first, int64_t /*columns*/, int /*worker*/) {
      SoftmaxOfDoubles(k_.input(0).as<double>() + first, split_.length, split_.inner, log_,
                       k_.output().as<double>() + first);
    });
  }

  void OfRows() const {
    ForEachBlock(1, 1, [&](int64_t first, int64_t /*columns*/, int /*worker*/) {
      SoftmaxRow(in_ + first, split_.length, log_, out_ + first);
    });
  }

  void OfColumns() const {
    ForEachBlock(256, 1, [&](int64_t first, int64_t columns, int /*worker*/) {
      SoftmaxColumns(in_ + first, split_.length, split_.inner, columns, log_, out_ + first);
    });
  }

  void OfShortRows() const {
    const int64_t length = split_.length;
    const auto of_band = [&](float* columns, int64_t first, int64_t rows) {
      SoftmaxColumns(columns, length, kShortRowBand, rows, log_, columns);
      TransposeMatrix(columns, kShortRowBand, length, rows, out_ + first * length, length);
    };
    ParallelFor(k_.threads, split_.outer, 2 * static_cast<double>(length),
                [&](int64_t begin, int64_t end, int /*worker*/) {
                  ForShortRowsAsColumns(in_, length, begin, end, of_band);
                });
  }

  // As rows, which take whole vectors and stay in cache.
  absl::Status OfLongColumns() const {
    constexpr int64_t kWidth = 64;
    const int64_t stride =
        RoundUp(split_.length, 32) + 16;  // Spreads the rows over a cache's sets.
    VMEXE_ASSIGN_OR_RETURN(
        const PerWorker<float> scratch,
        k_.ScratchPerWorker<float>(stride * std::min(split_.inner, kWidth), k_.threads));
    ForEachBlock(kWidth, 2, [&](int64_t first, int64_t columns, int worker) {
      float* rows = scratch[worker];
      TransposeMatrix(in_ + first, split_.inner, split_.length, columns, rows, stride);
      for (int64_t i = 0; i < columns; ++i)
        SoftmaxRow(rows + i * stride, split_.length, log_, rows + i * stride);
      TransposeMatrix(rows, stride, columns, split_.length, out_ + first, split_.inner);
    });
    return absl::OkStatus();
  }

  const KernelContext& k_;
  AxisSplit split_;
  bool log_;
  const float* in_;
  float* out_;
};

}  // namespace

absl::Status SoftmaxKernel(const SoftmaxAttrs& attrs, const KernelContext& k) {
  return Softmax(attrs, k).Run();
}

}  // namespace vmexe
