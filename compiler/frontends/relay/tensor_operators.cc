// Relay's elementwise, reshaping, slicing and reducing operators.

#include <algorithm>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/relay/operator_call.h"

namespace vmexe {
namespace relay {
namespace {

using ir::Builder;
using enum OperatorEntry::Trait;

// Shapes are int64 inside, whatever width the program gave them.
Value* Sizes(OperatorCall& c, int index) {
  c.Require(IsInteger(c.operand(index)->type.dtype), "sizes must be integers");
  return Cast(c.builder(), c.operand(index), DType::kInt64);
}

Value* SizeAlong(Builder& b, Value* x, int64_t axis) {
  return SubList(b, ShapeOf(b, x), axis, axis + 1);
}

template <Fn kFn>
Values Direct(OperatorCall& c) {
  return {Apply(c.builder(), kFn, c.operands())};
}

template <Fn kFn>
Values Swapped(OperatorCall& c) {
  return {Apply(c.builder(), kFn, {c.operand(1), c.operand(0)})};
}

Values NotEqual(OperatorCall& c) { return {Apply(c.builder(), Fn::kNot, Direct<Fn::kEqual>(c))}; }

Values Where(OperatorCall& c) {
  return {Apply(c.builder(), Fn::kWhere,
                {Cast(c.builder(), c.operand(0), DType::kBool), c.operand(1), c.operand(2)})};
}

Values Clip(OperatorCall& c) {
  return {Apply(c.builder(), Fn::kClip,
                {c.operand(0), c.Number(c.Real("a_min")), c.Number(c.Real("a_max"))})};
}

Values CastOperator(OperatorCall& c) { return {Cast(c.builder(), c.operand(0), c.Type("dtype"))}; }

// Making tensors.

Values ShapeOfOperator(OperatorCall& c) {
  return {Cast(c.builder(), ShapeOf(c.builder(), c.operand(0)), c.Type("dtype", DType::kInt32))};
}

// The shape is an attribute, or in the dyn form the last operand.
template <bool kDynamic>
Value* Filled(OperatorCall& c, Value* element) {
  if (kDynamic) c.Find("shape");
  return c.builder().Invoke(ops::kExpand,
                            {element, kDynamic ? Sizes(c, static_cast<int>(c.operands().size()) - 1)
                                               : List(c.builder(), c.List("shape"))});
}

template <bool kDynamic, int kValue>
Values FilledWith(OperatorCall& c) {
  return {Filled<kDynamic>(c, Scalar(c.builder(), c.Type("dtype"), kValue))};
}

template <bool kDynamic>
Values Full(OperatorCall& c) {
  c.Require(c.rank() == 0, "the fill value must be a scalar");
  return {Filled<kDynamic>(
      c, Cast(c.builder(), c.operand(0), c.Type("dtype", c.operand(0)->type.dtype)))};
}

// Expanding alone would let a size of 1 give way to the operand's.
Values BroadcastTo(OperatorCall& c) {
  c.Find("shape");
  c.Find("dtype");
  Value* sizes = Sizes(c, 1);
  return {Reshape(c.builder(), c.builder().Invoke(ops::kExpand, {c.operand(0), sizes}), sizes)};
}

// Floats are counted and computed in double.
Values Arange(OperatorCall& c) {
  for (const char* repeated : {"start", "stop", "step"}) c.Find(repeated);
  const DType dtype = c.Type("dtype", c.operand(0)->type.dtype);
  Values bounds;
  for (Value* bound : c.operands()) {
    c.Require(bound->type.HasRank(0) && bound->type.dtype == dtype,
              absl::StrCat("its operands must be scalars of ", Name(dtype)));
    // A constant stays one, so that the length is static even without folding.
    const std::optional<float> number = ir::SingleFloat(bound);
    bounds.push_back(number ? Scalar(c.builder(), DType::kFloat64, *number)
                            : Cast(c.builder(), bound, IsFloat(dtype) ? DType::kFloat64 : dtype));
  }
  return {Cast(c.builder(), c.builder().Invoke(ops::kRange, bounds), dtype)};
}

// Reshaping.

Values ReshapeOperator(OperatorCall& c) {
  Builder& b = c.builder();
  const Integers codes = c.List("newshape");
  const bool zero_copies = !c.Flag("allowzero");
  Values parts = {List(b, {})};
  int source = 0;  // The next axis of the input that a code refers to.
  const auto next_size = [&] {
    c.Require(source < c.rank(), "'newshape' refers to more axes than there are");
    return SizeAlong(b, c.operand(0), source++);
  };
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == 0 && zero_copies) {
      parts.push_back(next_size());
    } else if (codes[i] == -2) {
      while (source < c.rank()) parts.push_back(next_size());
    } else if (codes[i] == -3) {
      parts.push_back(Apply(b, Fn::kMultiply, {next_size(), next_size()}));
    } else if (codes[i] == -4) {
      const auto is_part = [&](size_t at) { return codes[at] > 0 || codes[at] == -1; };
      c.Require(i + 2 < codes.size() && is_part(i + 1) && is_part(i + 2) &&
                    std::max(codes[i + 1], codes[i + 2]) > 0,
                "-4 must be followed by two sizes, of which one may be -1");
      if (!b.status().ok()) break;
      Value* inferred =
          Apply(b, Fn::kDivide, {next_size(), List(b, {std::max(codes[i + 1], codes[i + 2])})});
      for (int64_t size : {codes[i + 1], codes[i + 2]}) {
        parts.push_back(size == -1 ? inferred : List(b, {size}));
      }
      i += 2;
    } else {
      parts.push_back(List(b, {codes[i]}));
      ++source;
    }
  }
  return {Reshape(b, c.operand(0), JoinLists(b, parts))};
}

// Of the codes, those that leave the rank fixed: 0, -1 and -3.
Values DynamicReshape(OperatorCall& c) {
  Builder& b = c.builder();
  c.Find("newshape");
  const bool zero_copies = !c.Flag("allowzero");
  const std::optional<Shape> list = c.operand(1)->type.StaticShape();
  c.Require(list && list->rank() == 1 && list->count() <= kMaxRank,
            "the new shape must be a short list of fixed length");
  if (!b.status().ok()) return {};
  // Past its axes stands a size that reshape refuses.
  Value* old_sizes =
      JoinLists(b, {ShapeOf(b, c.operand(0)), List(b, Integers(2 * list->count(), INT32_MIN))});
  Value* source = List(b, {0});
  Values parts = {List(b, {})};
  for (int64_t i = 0; i < list->count(); ++i) {
    Value* code = SubList(b, Sizes(c, 1), i, i + 1);
    const auto is = [&](int64_t special) {
      return Apply(b, Fn::kEqual, {code, List(b, {special})});
    };
    Value* after = Apply(b, Fn::kAdd, {source, List(b, {1})});
    Value* copied = b.Invoke(ops::kGather, {old_sizes, source});
    Value* merged = Apply(b, Fn::kMultiply, {copied, b.Invoke(ops::kGather, {old_sizes, after})});
    parts.push_back(
        Apply(b, Fn::kWhere,
              {is(-3), merged, zero_copies ? Apply(b, Fn::kWhere, {is(0), copied, code}) : code}));
    source = Apply(b, Fn::kAdd, {after, Cast(b, is(-3), DType::kInt64)});
  }
  return {Reshape(b, c.operand(0), JoinLists(b, parts))};
}

Values BatchFlatten(OperatorCall& c) { return {FlattenAt(c.builder(), c.operand(0), 1)}; }

Values TransposeOperator(OperatorCall& c) {
  return {Transpose(c.builder(), c.operand(0), c.OptionalList("axes").value_or(Integers()))};
}

Values Squeeze(OperatorCall& c) {
  const std::optional<Integers> axes = c.OptionalList("axis");
  return {
      c.builder().Invoke(ops::kSqueeze, {c.operand(0), axes ? List(c.builder(), *axes) : nullptr})};
}

Values ExpandDims(OperatorCall& c) {
  const int64_t count = c.Integer("num_newaxis", 1);
  c.Require(count >= 0, "'num_newaxis' is negative");
  const Integers axes = Axes({}, c.CheckedAxis(c.Integer("axis"), c.rank() + 1),
                             static_cast<int>(std::clamp<int64_t>(count, 0, kMaxRank + 1)));
  return {c.builder().Invoke(ops::kUnsqueeze, {c.operand(0), List(c.builder(), axes)})};
}

// Cutting and joining.

SliceMode ReadSliceMode(OperatorCall& c) {
  return c.Choice("slice_mode", {"end", "size"}) == 0 ? SliceMode::kEnd : SliceMode::kSize;
}

Values StridedSlice(OperatorCall& c) {
  Builder& b = c.builder();
  const Integers begins = c.List("begin");
  const Integers ends = c.List("end");
  const SliceMode mode = ReadSliceMode(c);
  Integers steps = c.OptionalList("strides").value_or(Integers());
  if (mode == SliceMode::kSize) steps.clear();
  const std::optional<Integers> axes = c.OptionalList("axes");
  if (axes && (begins.size() != axes->size() || ends.size() != axes->size() ||
               (!steps.empty() && steps.size() != axes->size()))) {
    b.Fail(ShapeMismatch("with 'axes', the lists must be equally long"));
  }
  return {b.Invoke(ops::kSlice,
                   {c.operand(0), List(b, begins), List(b, ends), axes ? List(b, *axes) : nullptr,
                    steps.empty() ? nullptr : List(b, steps)},
                   {mode})};
}

Values DynamicStridedSlice(OperatorCall& c) {
  for (const char* unset : {"begin", "end", "strides", "axes"}) {
    c.Require(c.Find(unset) == nullptr, "its bounds must be operands");
  }
  for (int list = 1; list <= 3; ++list) c.Require(c.rank(list) == 1, "its bounds must have rank 1");
  Value* sliced = c.builder().Invoke(
      ops::kSlice, {c.operand(0), c.operand(1), c.operand(2), nullptr, c.operand(3)},
      {ReadSliceMode(c)});
  // Lists of unknown length hide the rank from inference.
  return {EnsureShape(c.builder(), sliced, Integers(c.rank(), Port::kDynamic))};
}

Values Concatenate(OperatorCall& c) {
  return {c.builder().Invoke(ops::kConcat, c.operands(), {c.Integer("axis", 0)})};
}

Values Split(OperatorCall& c) {
  Builder& b = c.builder();
  const int axis = c.Axis("axis", 0, c.rank());
  Value* length = SizeAlong(b, c.operand(0), axis);
  const AttributeValue* given = c.Find("indices_or_sections");
  if (given != nullptr && given->kind == AttributeValue::Kind::kInteger) {
    c.Require(given->integer > 0 && given->integer < kMaxLeaves,
              "the number of sections is out of range");
    if (!b.status().ok()) return {};
    Value* sizes = b.Invoke(
        ops::kExpand,
        {Apply(b, Fn::kDivide, {length, List(b, {given->integer})}), List(b, {given->integer})});
    return b.InvokeAll(ops::kSplit, {c.operand(0), sizes}, {axis},
                       static_cast<int>(given->integer));
  }
  const Integers cuts = c.List("indices_or_sections");
  Value* sizes = Apply(b, Fn::kSubtract,
                       {JoinLists(b, {List(b, cuts), length}), List(b, Axes({0}, 0, 0, cuts))});
  return b.InvokeAll(ops::kSplit, {c.operand(0), sizes}, {axis}, static_cast<int>(cuts.size()) + 1);
}

// Joins the batch axes to the gathered one, so that a plain gather serves.
Value* GatherInBatches(Builder& b, Value* x, int rank, Value* indices, int index_rank, int axis,
                       int batch_rank) {
  const int between = axis - batch_rank;
  const int after = rank - axis - 1;
  Value* batch_sizes = SubList(b, ShapeOf(b, x), 0, batch_rank);
  Value* moved = Transpose(
      b, x, Axes(Axes({}, 0, batch_rank, {axis}), batch_rank, between, Axes({}, axis + 1, after)));
  Value* batches =
      b.Invoke(ops::kReduce, {batch_sizes}, {.kind = Reduction::kProduct, .keep_dims = true});
  Value* length = SizeAlong(b, x, axis);
  Value* joined = Reshape(b, moved,
                          JoinLists(b, {Apply(b, Fn::kMultiply, {batches, length}),
                                        SubList(b, ShapeOf(b, moved), batch_rank + 1)}));
  Value* firsts = Apply(b, Fn::kMultiply,
                        {b.Invoke(ops::kRange, {List(b, {0}), batches, List(b, {1})}), length});
  firsts = Reshape(b, firsts,
                   JoinLists(b, {batch_sizes, List(b, Integers(index_rank - batch_rank, 1))}));
  Value* taken = b.Invoke(ops::kGather, {joined, Apply(b, Fn::kAdd, {indices, firsts})});
  return Transpose(b, taken,
                   Axes(Axes(Axes({}, 0, batch_rank), index_rank, between), batch_rank,
                        index_rank - batch_rank, Axes({}, index_rank + between, after)));
}

Values Take(OperatorCall& c) {
  Builder& b = c.builder();
  const bool flattens = c.Find("axis") == nullptr;
  Value* x = flattens ? Reshape(b, c.operand(0), List(b, {-1})) : c.operand(0);
  const int axis = flattens ? 0 : c.Axis("axis", 0, c.rank());
  int64_t batch_rank = c.Integer("batch_dims", 0);
  if (batch_rank < 0) batch_rank += c.rank(1);
  c.Require(batch_rank >= 0 && batch_rank <= std::min(axis, c.rank(1)),
            "'batch_dims' must not exceed 'axis' or the rank of the indices");
  // Unchecked indices are never taken, so "fast" is "clip" wherever it is defined.
  const bool wraps = c.Choice("mode", {"clip", "wrap", "fast"}) == 1;
  Value* length = Reshape(b, SizeAlong(b, x, axis), List(b, {}));
  Value* indices = wraps ? Apply(b, Fn::kModulo, {Sizes(c, 1), length})
                         : Apply(b, Fn::kClip,
                                 {Sizes(c, 1), Scalar(b, DType::kInt64, 0),
                                  Apply(b, Fn::kSubtract, {length, Scalar(b, DType::kInt64, 1)})});
  if (batch_rank == 0 || !b.status().ok()) return {b.Invoke(ops::kGather, {x, indices}, {axis})};
  return {GatherInBatches(b, x, c.rank(), indices, c.rank(1), axis, static_cast<int>(batch_rank))};
}

// Reducing.

struct ReducedAxes {
  explicit ReducedAxes(OperatorCall& c) : keep(c.Flag("keepdims")) {
    const std::optional<Integers> listed = c.OptionalList("axis");
    const bool exclude = c.Flag("exclude");
    AxisSet named;
    for (int64_t axis : listed.value_or(Integers())) named.set(c.CheckedAxis(axis, c.rank()));
    for (int axis = 0; axis < c.rank(); ++axis) {
      (!listed || named[axis] != exclude ? reduced : others).push_back(axis);
    }
  }

  bool keep;
  Integers reduced;
  Integers others;
};

template <Reduction kKind>
Values Reduce(OperatorCall& c) {
  const ReducedAxes axes(c);
  return {
      ReduceAlong(c.builder(), c.operand(0), List(c.builder(), axes.reduced), {kKind, axes.keep})};
}

// Over several axes, the index counts through all of them.
Values ArgMax(OperatorCall& c) {
  Builder& b = c.builder();
  const ReducedAxes axes(c);
  Value* moved = Transpose(b, c.operand(0), Axes(axes.others, 0, 0, axes.reduced));
  const TopKAttrs attrs = {.prefer_last = c.Flag("select_last_index")};
  Value* indices = b.InvokeAll(
      ops::kTopK, {FlattenAt(b, moved, std::ssize(axes.others)), List(b, {1})}, attrs, 2)[1];
  indices = Reshape(b, Cast(b, indices, DType::kInt32),
                    SubList(b, ShapeOf(b, moved), 0, std::ssize(axes.others)));
  return {axes.keep ? b.Invoke(ops::kUnsqueeze, {indices, List(b, axes.reduced)}) : indices};
}

// A k below 1 takes the whole axis.
template <bool kDynamic>
Values TopK(OperatorCall& c) {
  Builder& b = c.builder();
  const int axis = c.Axis("axis", -1, c.rank());
  const int64_t written = c.Integer("k", 1);
  Value* k = kDynamic ? Reshape(b, Sizes(c, 1), List(b, {1})) : List(b, {written});
  k = Apply(b, Fn::kWhere,
            {Apply(b, Fn::kLess, {k, List(b, {1})}), SizeAlong(b, c.operand(0), axis), k});
  Values results = b.InvokeAll(ops::kTopK, {c.operand(0), k}, {axis, !c.Flag("is_ascend")}, 2);
  results[1] = Cast(b, results[1], c.Type("dtype", DType::kInt32));
  const int wanted = c.Choice("ret_type", {"both", "values", "indices"});
  return wanted == 0 ? results : Values{results[wanted - 1]};
}

constexpr OperatorEntry kOperators[] = {
    {"add", 2, Direct<Fn::kAdd>},
    {"arange", 3, Arange, kTypedByValue},
    {"argmax", 1, ArgMax},
    {"cast", 1, CastOperator},
    {"clip", 1, Clip},
    {"concatenate", OperatorEntry::kOneTuple, Concatenate},
    {"divide", 2, Direct<Fn::kDivide>},
    {"dyn.broadcast_to", 2, BroadcastTo},
    {"dyn.full", 2, Full<true>},
    {"dyn.ones", 1, FilledWith<true, 1>},
    {"dyn.reshape", 2, DynamicReshape},
    {"dyn.strided_slice", 4, DynamicStridedSlice, kTypedByValue | kKeepsErrorKinds},
    {"dyn.topk", 2, TopK<true>},
    {"dyn.zeros", 1, FilledWith<true, 0>},
    {"equal", 2, Direct<Fn::kEqual>},
    {"erf", 1, Direct<Fn::kErf>},
    {"exp", 1, Direct<Fn::kExp>},
    {"expand_dims", 1, ExpandDims},
    {"full", 1, Full<false>},
    {"greater", 2, Swapped<Fn::kLess>},
    {"greater_equal", 2, Swapped<Fn::kLessEqual>},
    {"less", 2, Direct<Fn::kLess>},
    {"less_equal", 2, Direct<Fn::kLessEqual>},
    {"log", 1, Direct<Fn::kLog>},
    {"logical_and", 2, Direct<Fn::kAnd>},
    {"logical_not", 1, Direct<Fn::kNot>},
    {"logical_or", 2, Direct<Fn::kOr>},
    {"max", 1, Reduce<Reduction::kMax>},
    {"maximum", 2, Direct<Fn::kMax>},
    {"mean", 1, Reduce<Reduction::kMean>},
    {"min", 1, Reduce<Reduction::kMin>},
    {"minimum", 2, Direct<Fn::kMin>},
    {"multiply", 2, Direct<Fn::kMultiply>},
    {"negative", 1, Direct<Fn::kNegate>},
    {"nn.batch_flatten", 1, BatchFlatten},
    {"nn.relu", 1, Direct<Fn::kRelu>},
    {"not_equal", 2, NotEqual},
    {"ones", 0, FilledWith<false, 1>},
    {"power", 2, Direct<Fn::kPower>},
    {"prod", 1, Reduce<Reduction::kProduct>},
    {"reshape", 1, ReshapeOperator},
    {"shape_of", 1, ShapeOfOperator},
    {"sigmoid", 1, Direct<Fn::kSigmoid>},
    {"split", 1, Split, kGivesTuple},
    {"sqrt", 1, Direct<Fn::kSqrt>},
    {"squeeze", 1, Squeeze},
    {"strided_slice", 1, StridedSlice, kKeepsErrorKinds},
    {"subtract", 2, Direct<Fn::kSubtract>},
    {"sum", 1, Reduce<Reduction::kSum>},
    {"take", 2, Take},
    {"tanh", 1, Direct<Fn::kTanh>},
    {"topk", 1, TopK<false>},
    {"transpose", 1, TransposeOperator},
    {"where", 3, Where},
    {"zeros", 0, FilledWith<false, 0>},
};

}  // namespace

absl::Span<const OperatorEntry> TensorOperators() { return kOperators; }

}  // namespace relay
}  // namespace vmexe
