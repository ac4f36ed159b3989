#include "compiler/ir/term.h"

#include <string>
#include <utility>

namespace vmexe {
namespace ir {

Value* Argument::AsScalar(Builder& b, DType dtype) const {
  if (value_ != nullptr) return value_;
  if (is_integer_ && IsInteger(dtype))
    return b.Constant(HostTensor::Of<int64_t>(dtype, {}, {integer_}));
  return Scalar(b, dtype, is_integer_ ? static_cast<double>(integer_) : real_);
}

Value* Argument::AsList(Builder& b) const {
  if (value_ == nullptr) return List(b, {integer_});
  const Term list = Term(b, value_).As(DType::kInt64);
  return list->type.HasRank(1) ? list : list.Flat();
}

Term Join(Builder& b, const Arguments& sizes) {
  Values lists;
  for (const Argument& size : sizes) lists.push_back(size.AsList(b));
  if (lists.empty()) lists.push_back(List(b, {}));
  return {b, lists.size() == 1 ? lists[0] : JoinLists(b, lists)};
}

Term Term::Apply(Fn fn, const Arguments& others) const {
  Values operands = {value_};
  for (const Argument& other : others) operands.push_back(other.AsScalar(*builder_, dtype()));
  return With(ir::Apply(*builder_, fn, operands));
}

Term Term::BitCast(DType to) const {
  return Invoke(ops::kElementwise, {}, {Chain({{.fn = Fn::kBitCast, .cast_to = to}})});
}

Term Term::Quantize(const Argument& scale, const Argument& zero_point, DType to) const {
  return Invoke(ops::kElementwise, {Number(scale), Number(zero_point)},
                {Chain({{.fn = Fn::kQuantize, .cast_to = to}})});
}

Term Term::Dequantize(const Argument& scale, const Argument& zero_point) const {
  return Apply(Fn::kDequantize, {scale.AsScalar(*builder_, DType::kFloat32),
                                 zero_point.AsScalar(*builder_, DType::kFloat32)});
}

Term Term::Where(const Argument& if_true, const Argument& if_false) const {
  const Term typed = With(if_true.value() != nullptr ? if_true.value() : if_false.value());
  return Apply(Fn::kWhere, {typed.Number(if_true), typed.Number(if_false)});
}

Term Term::Require(Term conditions, std::string complaint, RequireAttrs::Failure failure) const {
  if (SingleInteger(conditions) == 1) return *this;
  return Invoke(ops::kRequire, {conditions}, {std::move(complaint), failure});
}

Term Term::Size(const Argument& axis) const { return Sizes().Gather(0, axis.AsList(*builder_)); }

Term Term::Axes(int64_t first) const {
  return With(builder_->Invoke(
      ops::kRange, {List(*builder_, {first}), RankOf(*builder_, value_), List(*builder_, {1})}));
}

Term Term::Product() const {
  return Invoke(ops::kReduce, {}, {.kind = Reduction::kProduct, .keep_dims = true});
}

Term Term::Iota() const { return Number(0).Invoke(ops::kRange, {value_, Number(1)}); }

Term Term::Reshape(const Arguments& sizes) const {
  return Invoke(ops::kReshape, {Join(*builder_, sizes)});
}

Term Term::Expand(const Arguments& sizes) const {
  return Invoke(ops::kExpand, {Join(*builder_, sizes)});
}

Term Term::WithRank(int rank) const {
  return With(EnsureShape(*builder_, value_, std::vector<int64_t>(rank, -1)));
}

Term Term::Around(const Argument& axis) const {
  return Reshape({Sizes(0, axis).Product(), Size(axis), SizesAfter(axis).Product()});
}

Term Term::Along(Term other, int64_t axis) const {
  return Reshape({-1, Join(*builder_, {1}).Expand({other.SizesAfter(axis).Sizes()})});
}

Term Term::Transpose(std::vector<int64_t> permutation) const {
  return With(ir::Transpose(*builder_, value_, std::move(permutation)));
}

Term Term::Slice(const Argument& axis, const Argument& begin, const Argument& end,
                 const Argument& step) const {
  Builder& b = *builder_;
  return Invoke(ops::kSlice, {begin.AsList(b), end.AsList(b), axis.AsList(b), step.AsList(b)});
}

Term Term::Pad(const Argument& axis, const Argument& head, const Argument& tail,
               const Argument& filler) const {
  return Invoke(ops::kPad, {Join(*builder_, {head, tail}), Number(filler), axis.AsList(*builder_)});
}

Term Term::Gather(int64_t axis, const Argument& indices) const {
  return Invoke(ops::kGather, {indices.AsScalar(*builder_, DType::kInt64)}, {axis});
}

Term Term::Reduce(Reduction kind, const Argument& axes) const {
  return Invoke(ops::kReduce, {axes.AsList(*builder_)}, {.kind = kind, .keep_dims = true});
}

}  // namespace ir
}  // namespace vmexe
