// Slices, gathers and scatters.

#include <algorithm>
#include <limits>

#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tf_family {
namespace {

constexpr auto kOutOfRange = RequireAttrs::Failure::kOutOfRange;

Values Slice(const Operation& n) {
  const Term x = n.Input(0);
  const Term begins = n.Input(1).As(DType::kInt64);
  const Term sizes = n.Input(2).As(DType::kInt64);
  const Term fits = (begins >= 0) & (sizes >= -1) & (Max(sizes, 0) <= x.Sizes() - begins);
  return {x.Require(fits, "the slice reaches outside its input", kOutOfRange)
              .Invoke(ops::kSlice, {begins, sizes}, {SliceMode::kSize})};
}

Values StridedSliceOperator(const Operation& n) {
  return {StridedSlice(n, n.Input(2), /*shrinks_at_masked_begin=*/false)};
}

Values Gather(const Operation& n) {
  const Term x = n.Input(0);
  const Term indices = n.Input(1);
  int64_t axis = n.OptionalInput(2) ? n.KnownInteger(n.Input(2)) : n.Integer("axis", 0);
  int64_t batch_rank = n.Integer("batch_dims", 0);
  if (batch_rank == 0) return {x.Gather(axis, indices)};
  if (batch_rank < 0) batch_rank += n.RankOf(indices);
  if (axis < 0) axis += n.RankOf(x);
  const Term batch = x.Sizes(0, batch_rank).Product();
  const Term between = x.Sizes(batch_rank, axis).Product();
  const Term count = indices.Sizes(batch_rank).Product();
  const Term rows = indices.Reshape({batch, 1, count, 1}).Expand({batch, between, count, 1});
  return {x.Reshape({batch, between, x.Sizes(axis)})
              .Invoke(ops::kGatherNd, {rows}, {2})
              .Reshape({x.Sizes(0, axis), indices.Sizes(batch_rank), x.SizesAfter(axis)})};
}

Values GatherNd(const Operation& n) { return {n.Input(0).Invoke(ops::kGatherNd, {n.Input(1)})}; }

Values ScatterNd(const Operation& n) {
  const Term updates = n.Input(1);
  const bool is_logical = updates.dtype() == DType::kBool;
  const Term numbers = is_logical ? updates.As(DType::kUint8) : updates;
  return {numbers.Number(0)
              .Expand({n.Input(2)})
              .Invoke(ops::kScatterNd, {n.Input(0), numbers},
                      {is_logical ? Update::kMax : Update::kAdd})
              .As(updates.dtype())};
}

template <Update kUpdate>
Values TensorScatter(const Operation& n) {
  return {n.Input(0).Invoke(ops::kScatterNd, {n.Input(1), n.Input(2)}, {kUpdate})};
}

Values SparseToDense(const Operation& n) {
  const Term sizes = n.Input(1);
  const Term indices = n.Input(0).Reshape({-1, sizes.Size(0)});
  return {n.Input(3).Expand({sizes}).Invoke(ops::kScatterNd,
                                            {indices, n.Input(2).Expand({indices.Size(0)})})};
}

Values Where(const Operation& n) {
  return {n.Input(0).As(DType::kBool).Invoke(ops::kNonZero).Transpose({1, 0})};
}

Values OneHot(const Operation& n) {
  const int64_t axis = n.Integer("axis", -1);
  const Term indices = n.Input(0).As(DType::kInt64).Unsqueeze(axis);
  return {indices.Equals(n.Input(1).As(DType::kInt64).Iota().Along(indices, axis))
              .Where(n.Input(2), n.Input(3))};
}

// Rows with a negative segment go to one more, which is then dropped.
Term Segments(Term data, Term segments, Term count, Update update) {
  const double extreme = data.dtype() == DType::kFloat32 ? std::numeric_limits<float>::max()
                                                         : std::numeric_limits<double>::max();
  const double identity = update == Update::kMin   ? extreme
                          : update == Update::kMax ? -extreme
                                                   : update == Update::kMultiply;
  segments = segments.As(DType::kInt64);
  segments = segments.Require(segments < count, "a segment does not exist", kOutOfRange);
  return data.Number(identity)
      .Expand({count + 1, data.Sizes(segments.Sizes().Sizes())})
      .Invoke(ops::kScatterNd, {Max(segments, -1).Unsqueeze(-1), data}, {update})
      .Slice(0, 0, -1);
}

template <Update kUpdate>
Values UnsortedSegments(const Operation& n) {
  return {Segments(n.Input(0), n.Input(1), n.Input(2).As(DType::kInt64).Reshape({}), kUpdate)};
}

Values SegmentSum(const Operation& n) {
  const Term count = Max(n.Input(1).As(DType::kInt64).Reduce(Reduction::kMax, 0), -1) + 1;
  return {Segments(n.Input(0), n.Input(1), count, Update::kAdd)};
}

Term OnDiagonal(Term rows, Term columns) { return rows.Iota().Unsqueeze(1).Equals(columns.Iota()); }

Values MatrixDiag(const Operation& n) {
  const Term x = n.Input(0);
  return {OnDiagonal(x.Size(-1), x.Size(-1)).Where(x.Unsqueeze(-1), 0)};
}

Values MatrixSetDiag(const Operation& n) {
  const Term x = n.Input(0);
  const Term diagonal = n.Input(1).Pad(-1, 0, x.Size(-2) - n.Input(1).Size(-1));
  return {OnDiagonal(x.Size(-2), x.Size(-1)).Where(diagonal.Unsqueeze(-1), x)};
}

constexpr Lowering kLowerings[] = {
    {"Gather", Gather},
    {"GatherNd", GatherNd},
    {"GatherV2", Gather},
    {"MatrixDiag", MatrixDiag},
    {"MatrixSetDiag", MatrixSetDiag},
    {"OneHot", OneHot},
    {"ScatterNd", ScatterNd},
    {"SegmentSum", SegmentSum},
    {"Slice", Slice},
    {"SparseToDense", SparseToDense},
    {"StridedSlice", StridedSliceOperator},
    {"TensorScatterAdd", TensorScatter<Update::kAdd>},
    {"TensorScatterUpdate", TensorScatter<Update::kReplace>},
    {"UnsortedSegmentMax", UnsortedSegments<Update::kMax>},
    {"UnsortedSegmentMin", UnsortedSegments<Update::kMin>},
    {"UnsortedSegmentProd", UnsortedSegments<Update::kMultiply>},
    {"UnsortedSegmentSum", UnsortedSegments<Update::kAdd>},
    {"Where", Where},
};

}  // namespace

// The entries after an ellipsis count their axes from the back, so no rank is needed.
Term StridedSlice(const Operation& n, Term end, bool shrinks_at_masked_begin) {
  const int entries = static_cast<int>(n.LengthOf(n.Input(1)));
  const auto has = [&](const char* mask, int entry) {
    return (n.Integer(mask, 0) >> entry & 1) != 0;
  };
  const auto at = [](Term list, int entry) { return list.As(DType::kInt64).Gather(0, entry); };
  int ellipsis = 0;
  while (ellipsis < entries && !has("ellipsis_mask", ellipsis)) ++ellipsis;

  ir::Arguments begins;
  ir::Arguments ends;
  ir::Arguments steps;
  std::vector<int64_t> axes;
  std::vector<int64_t> new_axes;
  std::vector<std::pair<int64_t, Term>> picks;  // From the edges inward.
  for (const int direction : {1, -1}) {
    int64_t axis = std::min(direction, 0);
    int64_t result_axis = axis;
    for (int entry = direction > 0 ? 0 : entries - 1; (ellipsis - entry) * direction > 0;
         entry += direction) {
      n.Expect(!has("ellipsis_mask", entry), "a slice has two ellipses");
      if (has("new_axis_mask", entry)) {
        new_axes.push_back(std::exchange(result_axis, result_axis + direction));
        continue;
      }
      const Term step = at(n.Input(3), entry);
      const bool masks_begin = has("begin_mask", entry);
      const Term begin = at(n.Input(1), entry);
      if (has("shrink_axis_mask", entry)) {
        const Term index = masks_begin && shrinks_at_masked_begin ? step.Number(0) : begin;
        picks.emplace_back(
            axis, index.Require(step > 0, "a single index needs a positive stride", kOutOfRange));
      } else {
        axes.push_back(axis);
        steps.emplace_back(step);
        begins.emplace_back(masks_begin ? (step > 0).Where(step.Number(0), INT64_MAX) : begin);
        ends.emplace_back(has("end_mask", entry)
                              ? (step > 0).Where(step.Number(INT64_MAX), INT64_MIN)
                              : at(end, entry));
        result_axis += direction;
      }
      axis += direction;
    }
  }
  ir::Builder& b = n.builder();
  Term x = n.Input(0);
  if (!axes.empty()) x = x.Slice(n.List(axes), Join(b, begins), Join(b, ends), Join(b, steps));
  for (auto pick = picks.rbegin(); pick != picks.rend(); ++pick)
    x = x.Gather(pick->first, pick->second);
  return new_axes.empty() ? x : x.Invoke(ops::kUnsqueeze, {n.List(new_axes)});
}

Lowerings IndexingLowerings() { return kLowerings; }

}  // namespace tf_family
}  // namespace vmexe
