// Attention, a block of one head's queries at a time, so that the scores stay in cache.

#include "kernels/attention.h"

#include <algorithm>
#include <cmath>

#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/parallel.h"
#include "kernels/simd/few_rows.h"
#include "kernels/simd/statistics.h"

namespace vmexe {
namespace {

using Attrs = AttentionAttrs;

constexpr int64_t kBlockRows = Scores::kMaxRows;
// So few queries would not pay for packing the keys.
constexpr int64_t kMaxUnpackedRows = 2;
// Beside a key whose mask is above kOpen, one whose mask is below kShut weighs exactly 0.
constexpr float kOpen = -1e20f;
constexpr float kShut = -1e30f;

// A tensor as a batch of matrices. An axis that broadcasts has a stride of 0.
struct Matrices {
  Matrices() = default;

  template <typename Stored>
  Matrices(const TensorView& tensor, int rank, const Stored& stored)
      : data(tensor.floats()), rank(rank) {
    for (int axis = 0; axis < rank; ++axis) {
      const int own = stored(axis);
      strides[axis] = own < 0 || tensor.shape[own] == 1 ? 0 : tensor.shape.CountFrom(own + 1);
    }
  }

  float* Matrix(const int64_t* position) const {
    float* matrix = data;
    for (int axis = 0; axis < rank - 2; ++axis) matrix += position[axis] * strides[axis];
    return matrix;
  }
  int64_t row_stride() const { return strides[rank - 2]; }
  int64_t column_stride() const { return strides[rank - 1]; }

  float* data = nullptr;
  int rank = 2;
  int64_t strides[kMaxRank] = {};
};

class Attention {
 public:
  Attention(const Attrs& attrs, const KernelContext& k) : attrs_(attrs), rank_(k.output().rank()) {
    const auto operand = [&](int index) {
      return Matrices(k.input(index), rank_, [&](int axis) { return attrs.Stored(index, axis); });
    };
    const auto result_axis = [&](int axis) {
      return attrs.heads_inside && axis >= rank_ - 3 && axis < rank_ - 1 ? 2 * rank_ - 5 - axis
                                                                         : axis;
    };
    q_ = operand(Attrs::kQueries);
    k_ = operand(Attrs::kKeys);
    v_ = operand(Attrs::kValues);
    out_ = Matrices(k.output(), rank_, result_axis);
    if (const TensorView* mask = k.optional_input(Attrs::kMask)) {
      mask_ = Matrices(*mask, rank_, [&](int axis) { return axis - rank_ + mask->rank(); });
    }
    for (int axis = 0; axis < rank_; ++axis) shape_.push_back(k.output().shape[result_axis(axis)]);
    queries_ = shape_[rank_ - 2];
    depth_ = k.input(Attrs::kQueries).shape.back();
    keys_ = k.input(Attrs::kValues).shape[attrs.Stored(Attrs::kValues, rank_ - 2)];
    score_stride_ = RoundUp(keys_, kPanelWidth);
  }

  absl::Status Run(const KernelContext& k) const {
    const int64_t block_rows = std::min(queries_, kBlockRows);
    const int64_t room =
        score_stride_ * (block_rows + depth_ + RoundUp(shape_.back(), kPanelWidth));
    VMEXE_ASSIGN_OR_RETURN(const PerWorker<float> scratch,
                           k.ScratchPerWorker<float>(room, k.threads));
    const int64_t blocks = DivideRoundingUp(queries_, kBlockRows);
    const int64_t items = shape_.Count(0, rank_ - 2) * blocks;
    ShareOut(WorkersFor(k.threads, static_cast<double>(items) * CyclesOfBlock(block_rows)), items,
             [&](int64_t item, int64_t end, int worker) {
               Lookout lookout;
               for (; item < end && !lookout.MustStopAfter(0); item = RoundUp(item + 1, blocks)) {
                 const int64_t head = item / blocks;
                 RunHead(head, (item - head * blocks) * kBlockRows,
                         std::min((end - head * blocks) * kBlockRows, queries_), scratch[worker],
                         lookout);
               }
             });
    return absl::OkStatus();
  }

 private:
  double CyclesOfBlock(int64_t rows) const {
    return static_cast<double>(rows + 8) * CyclesPerRow(depth_ + shape_.back() + 32, keys_);
  }

  void RunHead(int64_t head, int64_t first_row, int64_t end_row, float* scratch,
               Lookout& lookout) const {
    int64_t position[kMaxRank];
    for (int axis = rank_ - 3; axis >= 0; head /= shape_[axis--])
      position[axis] = head % shape_[axis];
    const float* mask = mask_.data != nullptr ? mask_.Matrix(position) : nullptr;
    const bool takes_dot_products = queries_ <= kMaxUnpackedRows && k_.row_stride() == 1;
    const int64_t width = shape_.back();

    float* const scores = scratch + score_stride_ * (depth_ + RoundUp(width, kPanelWidth));
    const int64_t all_keys = VisibleKeys(mask, first_row, end_row);
    const Panels keys = {scratch, depth_};
    const Panels values = {scratch + score_stride_ * depth_, all_keys};
    if (!takes_dot_products) {
      PackFloats({k_.Matrix(position), k_.row_stride(), k_.column_stride(), depth_, all_keys},
                 scratch);
      PackFloats({v_.Matrix(position), v_.row_stride(), 1, all_keys, width},
                 scratch + score_stride_ * depth_);
    }

    for (int64_t row = first_row; row < end_row; row += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, end_row - row);
      if (lookout.MustStopAfter(CyclesOfBlock(rows))) return;
      const int64_t visible =
          end_row - first_row == rows ? all_keys : VisibleKeys(mask, row, row + rows);
      const float* queries = q_.Matrix(position) + row * q_.row_stride();
      float* out = out_.Matrix(position) + row * out_.row_stride();
      const Scores block = {scores, rows, visible, score_stride_};
      const float* block_mask = mask != nullptr ? mask + row * mask_.row_stride() : nullptr;
      float factors[kBlockRows];
      if (takes_dot_products) {
        MultiplyByTransposed({queries, q_.row_stride(), rows, depth_, k_.Matrix(position),
                              k_.column_stride(), visible, scores, score_stride_});
        Weigh(block, block_mask, factors);
        MultiplyUnpacked({scores, score_stride_, rows, visible, v_.Matrix(position),
                          v_.row_stride(), width, out, out_.row_stride()});
      } else {
        MultiplyRows(queries, q_.row_stride(),
                     {.rows = rows,
                      .b = keys,
                      .end_column = visible,
                      .out = scores,
                      .out_stride = score_stride_});
        Weigh(block, block_mask, factors);
        MultiplyRows(scores, score_stride_,
                     {.rows = rows,
                      .segment_length = visible,
                      .b = values,
                      .end_column = width,
                      .out = out,
                      .out_stride = out_.row_stride()});
      }
      if (visible > 0) ScaleRows({out, rows, width, out_.row_stride()}, factors);
    }
  }

  // How many keys are left without the last ones, which the mask shuts out for all these rows.
  int64_t VisibleKeys(const float* mask, int64_t first_row, int64_t end_row) const {
    if (mask == nullptr || mask_.column_stride() == 0) return keys_;
    if (mask_.row_stride() == 0) end_row = first_row + 1;
    int64_t visible = 0;
    for (int64_t row = end_row - 1; row >= first_row && visible < keys_; --row) {
      const float* entries = mask + row * mask_.row_stride();
      int64_t end = keys_;
      while (end > visible && entries[end - 1] < kShut) --end;
      if (std::none_of(entries, entries + end, [](float entry) { return entry > kOpen; }))
        return keys_;
      visible = end;
    }
    return visible;
  }

  void Weigh(const Scores& scores, const float* mask, float* factors) const {
    if (scores.length == 0) return;
    ScaledSoftmax(scores, attrs_.scale, mask, mask_.row_stride(), mask_.column_stride(), factors);
    // One NaN among a row's scores makes all its weights NaN.
    for (int64_t i = 0; attrs_.nan_is_zero && i < scores.rows; ++i) {
      if (!std::isnan(factors[i])) continue;
      std::fill_n(scores.data + i * scores.stride, scores.length, 0.0f);
      factors[i] = 1;
    }
  }

  const Attrs& attrs_;
  int rank_;
  Shape shape_;  // Of the result, before any axes are swapped.
  Matrices q_;
  Matrices k_;
  Matrices v_;
  Matrices mask_;
  Matrices out_;
  int64_t queries_;
  int64_t depth_;
  int64_t keys_;
  int64_t score_stride_;
};

}  // namespace

absl::Status AttentionKernel(const AttentionAttrs& attrs, const KernelContext& k) {
  return Attention(attrs, k).Run(k);
}

}  // namespace vmexe
