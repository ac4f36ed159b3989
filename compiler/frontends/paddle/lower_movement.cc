// Operators that make, reshape, join and pad tensors, and those on lists of them.

#include <algorithm>

#include "absl/strings/numbers.h"
#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {
namespace {

Values Assign(const NodeContext& n) { return {n.Input(0)}; }

Term Listed(const NodeContext& n, const char* attribute, DType dtype) {
  return n.With(ConstantOf(n.builder(), n.Numbers(attribute))).As(dtype);
}

Values Full(const NodeContext& n) {
  const DType dtype = n.Type("dtype");
  Term value = n.OptionalInput(0);
  int64_t exact = 0;
  double real = 0;
  if (!value && IsInteger(dtype) && absl::SimpleAtoi(n.Text("str_value"), &exact))
    value = n.List({exact});
  if (!value)
    value = n.With(Scalar(n.builder(), dtype,
                          absl::SimpleAtod(n.Text("str_value"), &real) ? real : n.Real("value")));
  return {value.As(dtype).Reshape({}).Expand(
      {n.OptionalInput(1) ? n.Sizes(1) : n.List(n.Integers("shape"))})};
}

Values FullIntArray(const NodeContext& n) {
  return {n.List(n.Integers("value")).As(n.Type("dtype"))};
}
Values FullLike(const NodeContext& n) {
  return {n.Single(1, n.Type("dtype", n.Input(0).dtype())).Expand({n.Input(0).Sizes()})};
}
Values ZerosLike(const NodeContext& n) {
  return {n.Input(0).Number(0).Expand({n.Input(0).Sizes()})};
}
Values AssignValue(const NodeContext& n) {
  return {Listed(n, "values", n.Type("dtype")).Reshape({n.List(n.Integers("shape"))})};
}

Values FullWithBatch(const NodeContext& n) {
  const Term sizes =
      n.List(n.Integers("shape"))
          .Invoke(ops::kScatterElements, {n.List({n.Integer("output_dim_idx", 0)}),
                                          n.Input(0).Size(n.Integer("input_dim_idx", 0))});
  return {n.With(Scalar(n.builder(), n.Type("dtype"), n.Real("value"))).Expand({sizes})};
}

Values Arange(const NodeContext& n) {
  const DType dtype = n.Type("dtype", n.Input(0).dtype());
  return {RangeInOwnType(n.Single(0, dtype), n.Single(1, dtype), n.Single(2, dtype))};
}

Values Linspace(const NodeContext& n) {
  const Term start = n.Single(0, DType::kFloat64);
  const Term count = n.Single(2, DType::kInt64);
  const Term step = (n.Single(1, DType::kFloat64) - start) / Max(count - 1, 1).As(DType::kFloat64);
  return {(count.Iota().As(DType::kFloat64) * step + start).As(n.Type("dtype"))};
}

template <DType kType>
Values ShapeAs(const NodeContext& n) {
  return {n.Input(0).Sizes().As(kType)};
}

Values Numel(const NodeContext& n) { return {n.Input(0).Sizes().Product().Reshape({})}; }
Values Reshape(const NodeContext& n) {
  return {n.Input(0).Invoke(ops::kReshape, {n.Sizes(1)}, {.zero_copies = true})};
}
Values TransposeOperator(const NodeContext& n) {
  return {n.Input(0).Transpose(n.Integers("perm"))};
}

Values Flatten(const NodeContext& n) {
  const Term x = n.Input(0);
  if (n.Has("axis")) return {FlattenAt(n.builder(), x, n.Integer("axis"))};
  const Term after = x.SizesAfter(n.Integer("stop_axis"));
  const Term merged =
      x.Sizes(0, x.Sizes().Size(0) - after.Size(0)).Slice(0, n.Integer("start_axis")).Product();
  return {x.Reshape({x.Sizes(0, n.Integer("start_axis")), merged, after})};
}

// A listed axis that is known not to be 1 stays.
Values Squeeze(const NodeContext& n) {
  const Term x = n.Input(0);
  std::vector<int64_t> axes = n.Known(n.Sizes(1));
  if (axes.empty()) return {x.Invoke(ops::kSqueeze)};
  for (int64_t& axis : axes) axis += axis < 0 && x->type.shape ? x->type.rank() : 0;
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  std::erase_if(axes, [&](int64_t axis) { return SingleInteger(x.Size(axis).Equals(1)) == 0; });
  return {x.Invoke(ops::kSqueeze, {n.List(axes)})};
}

Values Unsqueeze(const NodeContext& n) {
  Term x = n.Input(0);
  for (int64_t axis : n.Known(n.Sizes(1))) x = x.Unsqueeze(axis);
  return {x};
}

Values Concat(const NodeContext& n) {
  return {n.builder().Invoke(ops::kConcat, n.Parts(0), {n.Axis(1)})};
}
Values StackOperator(const NodeContext& n) {
  return {Stack(n.builder(), n.Parts(0), n.Integer("axis", 0))};
}
Values UnstackOperator(const NodeContext& n) {
  return Unstack(n.Input(0), n.Integer("axis", 0), n.num_outputs());
}
Values SplitEvenly(const NodeContext& n) {
  return SplitAlong(n.Input(0), n.Axis(1), n.With(nullptr), n.num_outputs());
}
Values Split(const NodeContext& n) {
  return SplitAlong(n.Input(0), n.Axis(2), n.Integer("num", 0) > 0 ? n.With(nullptr) : n.Sizes(1),
                    n.num_outputs());
}

Values Expand(const NodeContext& n) {
  return {n.Input(0).Expand({n.Sizes(1).Equals(-1).Where(1, n.Sizes(1))})};
}
Values ExpandAs(const NodeContext& n) {
  return {n.Input(0).Expand(
      {n.OptionalInput(1) ? n.Input(1).Sizes() : n.List(n.Integers("target_shape"))})};
}

Values Tile(const NodeContext& n) {
  const Term repeats = n.Sizes(1);
  const Term x = n.Input(0).Expand({n.List({1}).Expand({repeats.Size(0)})});
  return {x.Invoke(ops::kTile, {repeats.Pad(0, x.Sizes().Size(0) - repeats.Size(0), 0, 1)})};
}

Values Meshgrid(const NodeContext& n) {
  Values lists = n.Parts(0);
  ir::Arguments sizes;
  for (Value* list : lists) sizes.emplace_back(n.With(list).Sizes().Product());
  for (int i = 0; i < std::ssize(lists); ++i) {
    lists[i] = n.With(lists[i])
                   .Reshape({-1, n.List(std::vector<int64_t>(lists.size() - 1 - i, 1))})
                   .Expand(sizes);
  }
  return lists;
}

Values Flip(const NodeContext& n) {
  Term x = n.Input(0);
  for (int64_t axis : n.Integers("axis")) x = x.Reverse(axis);
  return {x};
}

Values Roll(const NodeContext& n) {
  std::vector<int64_t> axes = n.Integers("axis");
  Term x = axes.empty() ? n.Input(0).Flat() : n.Input(0);
  axes.resize(std::max<size_t>(axes.size(), 1));
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const Term cut = x.Size(axes[i]) - n.Sizes(1).Gather(0, i) % x.Size(axes[i]);
    x = x.Slice(axes[i], cut).Concat(axes[i], {x.Slice(axes[i], 0, cut)});
  }
  return {x.Reshape({n.Input(0).Sizes()})};
}

template <bool kLower>
Values Triangle(const NodeContext& n) {
  const Term x = n.Input(0);
  const Term diagonals =
      x.Size(-1).Iota() - x.Size(-2).Iota().Unsqueeze(1) - n.Integer("diagonal", 0);
  return {(n.Flag("lower", kLower) ? diagonals <= 0 : diagonals >= 0).Where(x, 0)};
}

// The pads come in pairs, for these axes.
Values PadPairs(const NodeContext& n, Term pairs, Term value, Value* axes) {
  const PadMode mode = static_cast<PadMode>(
      n.Choice("mode", {"constant", "reflect", "replicate", "circular", "edge"}));
  return {n.Input(0).Invoke(ops::kPad,
                            {pairs.Reshape({-1, 2}).Transpose({1, 0}).Flat(), value, axes},
                            {mode > PadMode::kWrap ? PadMode::kEdge : mode})};
}

Term PadValue(const NodeContext& n) { return n.Input(0).Number(n.Real("pad_value", 0)); }
int64_t FirstSpatialAxis(const NodeContext& n) {
  return n.Text("data_format", "NC").starts_with("NC") ? 2 : 1;
}

Values Pad(const NodeContext& n) {
  return PadPairs(n, n.List(n.Integers("paddings")),
                  n.OptionalInput(1) ? n.Single(1, n.Input(0).dtype()) : PadValue(n), nullptr);
}

Values Pad2d(const NodeContext& n) {
  return PadPairs(n, n.Sizes(1), PadValue(n),
                  n.List({FirstSpatialAxis(n), FirstSpatialAxis(n) + 1}));
}

Values Pad3d(const NodeContext& n) {
  const int64_t first = FirstSpatialAxis(n);
  return PadPairs(n, n.Sizes(1), PadValue(n), n.List({first + 2, first + 1, first}));
}

Values PixelShuffle(const NodeContext& n) {
  n.Choice("data_format", {"NCHW"});
  const Term x = n.Input(0).WithRank(4);
  const int64_t block = n.Integer("upscale_factor");
  const Term channels = x.Size(1) / block / block;
  return {x.Reshape({x.Size(0), channels, block, block, x.Sizes(2)})
              .Transpose({0, 1, 4, 2, 5, 3})
              .Reshape({x.Size(0), channels, x.Sizes(2) * block})};
}

TensorList ListAt(const NodeContext& n) { return n.lists().Unwrap(n.Input(0)); }

Values CreateArray(const NodeContext& n) {
  return {n.lists().Wrap({n.Type("dtype"), n.List({0}), std::nullopt})};
}
Values ArrayLength(const NodeContext& n) { return {ListAt(n).Length().Flat()}; }
Values ArrayRead(const NodeContext& n) { return {ListAt(n).At(n.Input(1))}; }
Values ArrayWrite(const NodeContext& n) {
  return {n.lists().Wrap(ListAt(n).With(n.Input(2), n.Input(1)))};
}
Values ArrayToTensor(const NodeContext& n) {
  return {ListAt(n).Concatenated(n.Integer("axis", 0), n.Flag("use_stack"))};
}

// Takes the result of whichever of two conditional blocks has run.
Values SelectInput(const NodeContext& n) {
  const Values parts = n.Parts(1);
  if (parts.size() != 2) n.Refuse("a choice among other than two");
  return n.lists().If(
      n.Input(0), [&] { return Values{parts.back()}; }, [&] { return Values{parts.front()}; });
}

constexpr OperatorEntry kOperators[] = {
    {"", "expand", Tile, "X ExpandTimes|expand_times_tensor|@expand_times"},
    {"", "fill_zeros_like", ZerosLike},
    {"", "pad2d", Pad2d, "X Paddings|@paddings"},
    {"arange", "range", Arange, "Start End Step"},
    {"array_length", "lod_array_length", ArrayLength},
    {"array_read", "read_from_array", ArrayRead, "X I"},
    {"array_to_tensor", "tensor_array_to_tensor", ArrayToTensor},
    {"array_write", "write_to_array", ArrayWrite, "Out X I"},
    {"assign", "assign share_data", Assign},
    {"assign_out", "", Assign},
    {"assign_value", "assign_value", AssignValue, "",
     "values=bool_values values=fp32_values values=fp64_values "
     "values=int32_values values=int64_values"},
    {"concat", "concat", Concat, "X AxisTensor|@axis"},
    {"create_array", "", CreateArray},
    {"expand", "expand_v2", Expand, "X Shape|expand_shapes_tensor|@shape"},
    {"expand_as", "expand_as_v2", ExpandAs, "X Y|target_tensor"},
    {"flatten", "flatten2 flatten_contiguous_range", Flatten},
    {"flip", "flip", Flip},
    {"full", "fill_constant", Full, "ValueTensor ShapeTensor|ShapeTensorList"},
    {"full_batch_size_like", "fill_constant_batch_size_like", FullWithBatch, "Input"},
    {"full_int_array", "", FullIntArray},
    {"full_like", "fill_any_like", FullLike, "X @value"},
    {"full_with_tensor", "", Full},
    {"linspace", "linspace", Linspace, "Start Stop Num"},
    {"memcpy", "memcpy", Assign},
    {"meshgrid", "meshgrid", Meshgrid},
    {"numel", "size", Numel, "Input"},
    {"pad3d", "pad3d", Pad3d, "X Paddings|@paddings", "pad_value=value"},
    {"pad", "pad", Pad, "X @pad_value"},
    {"pixel_shuffle", "pixel_shuffle", PixelShuffle},
    {"reshape", "reshape reshape2", Reshape, "X ShapeTensor|Shape|@shape"},
    {"roll", "roll", Roll, "X ShiftsTensor|@shifts"},
    {"select_input", "select_input", SelectInput, "Mask X"},
    {"shape64", "", ShapeAs<DType::kInt64>},
    {"shape", "shape", ShapeAs<DType::kInt32>, "Input"},
    {"share_data", "", Assign},
    {"split", "split", Split, "X SectionsTensorList|@sections AxisTensor|@axis"},
    {"split_with_num", "", SplitEvenly},
    {"squeeze", "squeeze2", Squeeze, "X @axes"},
    {"stack", "stack", StackOperator, "X > Y"},
    {"tile", "tile", Tile, "X RepeatTimes|repeat_times_tensor|@repeat_times"},
    {"transpose", "transpose transpose2", TransposeOperator, "X", "perm=axis"},
    {"tril", "tril_triu", Triangle<true>},
    {"triu", "", Triangle<false>},
    {"unbind", "unbind", UnstackOperator},
    {"unsqueeze", "unsqueeze2", Unsqueeze, "X AxesTensorList|AxesTensor|@axes"},
    {"unstack", "unstack", UnstackOperator, "X > Y"},
};

}  // namespace

OperatorEntries MovementOperators() { return kOperators; }

}  // namespace paddle
}  // namespace vmexe
