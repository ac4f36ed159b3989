// Slices, gathers and scatters.

#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {
namespace {

// The begins, ends and any steps are the operands from `first` on.
Term Sliced(const NodeContext& n, Term x, int first, const char* dropped) {
  const std::vector<int64_t> axes = n.Integers("axes");
  if (!axes.empty()) {
    const Term steps = n.OptionalInput(first + 2) ? n.Sizes(first + 2) : n.With(nullptr);
    Term ends = n.Sizes(first + 1);
    // In the older format, going backward to -1 means through the first element.
    if (n.OptionalInput(first + 2) && n.node().is_older)
      ends = (ends.Equals(-1) & (steps < 0)).Where(n.List({INT64_MIN}), ends);
    x = x.Invoke(ops::kSlice, {n.Sizes(first), ends, n.List(axes), steps});
  }
  const std::vector<int64_t> squeezed = n.Integers(dropped);
  return squeezed.empty() ? x : x.Invoke(ops::kSqueeze, {n.List(squeezed)});
}

Values Slice(const NodeContext& n) { return {Sliced(n, n.Input(0), 1, "decrease_axis")}; }

Values SetValueTo(const NodeContext& n, Term value, int first) {
  const Term x = n.Input(0);
  Term places = Sliced(n, x.Sizes().Product().Iota().Reshape({x.Sizes()}), first, "decrease_axes");
  for (int64_t axis : n.Integers("none_axes")) places = places.Unsqueeze(axis);
  return {x.Flat()
              .Invoke(ops::kScatterElements,
                      {places.Flat(), value.As(x.dtype()).Expand({places.Sizes()}).Flat()})
              .Reshape({x.Sizes()})};
}

Term ListedValue(const NodeContext& n) {
  return n.With(ConstantOf(n.builder(), n.Numbers("values")))
      .Reshape({n.List(n.Integers("shape"))});
}

Values SetValue(const NodeContext& n) { return SetValueTo(n, ListedValue(n), 1); }
Values SetValueWithTensor(const NodeContext& n) {
  return SetValueTo(n, n.OptionalInput(1) ? n.Input(1) : ListedValue(n), 2);
}

// Indices may come as a column.
Term AsVector(Term indices) { return indices->type.HasRank(0) ? indices : indices.Flat(); }

Values Gather(const NodeContext& n) { return {n.Input(0).Gather(n.Axis(2), AsVector(n.Input(1)))}; }
Values IndexSelect(const NodeContext& n) {
  return {n.Input(0).Gather(n.Integer("axis", 0), n.Input(1).Flat())};
}
Values GatherNd(const NodeContext& n) { return {n.Input(0).Invoke(ops::kGatherNd, {n.Input(1)})}; }
Values TakeAlongAxis(const NodeContext& n) {
  return {n.Input(0).Invoke(ops::kGatherElements, {n.Input(1)}, {n.Integer("axis", 1)})};
}
Values NonZero(const NodeContext& n) {
  return {n.Input(0).As(DType::kBool).Invoke(ops::kNonZero).Transpose({1, 0})};
}
Values ScatterNdAdd(const NodeContext& n) {
  return {n.Input(0).Invoke(ops::kScatterNd, {n.Input(1), n.Input(2)}, {Update::kAdd})};
}

Values MaskedSelect(const NodeContext& n) {
  const Term x = n.Input(0).Expand({n.Input(1).Sizes()});
  return {
      x.Flat().Gather(0, n.Input(1).Expand({x.Sizes()}).Flat().Invoke(ops::kNonZero).Squeeze(0))};
}

// Without overwriting, the rows that are named become the sums of their updates.
Values Scatter(const NodeContext& n) {
  const Term rows = AsVector(n.Input(1)).Unsqueeze(-1);
  const Term updates = n.Input(2);
  if (n.Flag("overwrite", true)) return {n.Input(0).Invoke(ops::kScatterNd, {rows, updates})};
  return {n.Input(0)
              .Invoke(ops::kScatterNd, {rows, updates.Number(0).Expand({updates.Sizes()})})
              .Invoke(ops::kScatterNd, {rows, updates}, {Update::kAdd})};
}

Values OneHot(const NodeContext& n) {
  return {n.Input(0)
              .As(DType::kInt64)
              .Unsqueeze(-1)
              .Equals(n.Single(1, DType::kInt64).Iota())
              .As(n.Type("dtype", DType::kFloat32))};
}

Values Embedding(const NodeContext& n) {
  const Term ids = n.node().type == "lookup_table" ? n.Input(0).Squeeze(-1) : n.Input(0);
  const Term rows = n.Input(1).Gather(0, ids);
  const int64_t padding = n.Integer("padding_idx", -1);
  return {padding == -1 ? rows : ids.Equals(padding).Unsqueeze(-1).Where(0, rows)};
}

constexpr const char* kSlice =
    "Input StartsTensor|StartsTensorList|@starts EndsTensor|EndsTensorList|@ends "
    "StridesTensor|StridesTensorList|@strides";
constexpr const char* kSetValue =
    "Input ValueTensor StartsTensorList|@starts EndsTensorList|@ends StepsTensorList|@steps";

constexpr OperatorEntry kOperators[] = {
    {"embedding", "lookup_table lookup_table_v2", Embedding, "Ids W"},
    {"gather", "gather", Gather, "X Index Axis|@axis"},
    {"gather_nd", "gather_nd", GatherNd, "X Index"},
    {"index_sample", "index_sample", TakeAlongAxis, "X Index"},
    {"index_select", "index_select", IndexSelect, "X Index", "axis=dim"},
    {"masked_select", "masked_select", MaskedSelect, "X Mask > Y"},
    {"nonzero", "where_index", NonZero, "Condition"},
    {"one_hot", "one_hot_v2", OneHot, "X depth_tensor|@depth"},
    {"scatter", "scatter", Scatter, "X Ids Updates"},
    {"scatter_nd_add", "scatter_nd_add", ScatterNdAdd, "X Index Updates"},
    {"set_value", "", SetValue},
    {"set_value_with_tensor", "set_value", SetValueWithTensor, kSetValue,
     "values=bool_values values=fp32_values values=fp64_values "
     "values=int32_values values=int64_values"},
    {"slice", "slice", Slice, kSlice},
    {"strided_slice", "strided_slice", Slice, kSlice},
    {"take_along_axis", "take_along_axis", TakeAlongAxis, "Input Index > Result", "axis=Axis"},
};

}  // namespace

OperatorEntries IndexingOperators() { return kOperators; }

}  // namespace paddle
}  // namespace vmexe
