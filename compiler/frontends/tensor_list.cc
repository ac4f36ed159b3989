#include "compiler/frontends/tensor_list.h"

#include <algorithm>

namespace vmexe {
namespace {

using ir::Term;
using ir::Value;
using ir::Values;

// The row of an item that is not written is all -1.
constexpr int64_t kUnwritten = -1;
constexpr int64_t kFirstSize = 2;

TensorList::Sizes SizesOf(const Value* tensor, int first_axis) {
  if (!tensor->type.shape || tensor->type.rank() < first_axis) return std::nullopt;
  std::vector<int64_t> sizes;
  for (Dim size : absl::Span<const Dim>(*tensor->type.shape).subspan(first_axis))
    sizes.push_back(size.known() ? size.value() : -1);
  return sizes;
}

// The columns of an item's row after its offset.
Term Description(Term sizes) {
  return Join(sizes.builder(), {sizes.Size(0), sizes}).Pad(0, 0, kMaxRank - sizes.Size(0));
}

Term Checked(Term position, Term end) {
  position = position.As(DType::kInt64).Reshape({});
  return position.Require((position >= 0) & (position < end), "the index is outside the list",
                          RequireAttrs::Failure::kOutOfRange);
}

}  // namespace

TensorList::TensorList(DType dtype, Term length, Sizes item_sizes)
    : builder_(&length.builder()),
      dtype_(dtype),
      items_(std::make_shared<Items>(Items{std::move(item_sizes)})) {
  items_->is_settled = items_->is_declared = items_->sizes.has_value();
  tensors_ = {builder_->Constant(HostTensor::Allocate(dtype, {0})),
              Join(*builder_, {kUnwritten}).Expand({length, Port::kIndexColumns})};
}

TensorList::TensorList(Term rows)
    : builder_(&rows.builder()),
      dtype_(rows.dtype()),
      items_(std::make_shared<Items>(Items{SizesOf(rows, 1), true})),
      rows_(rows) {}

Term TensorList::Length() const {
  return Term(*builder_, rows_ != nullptr ? rows_ : tensors_[1]).Size(0).Reshape({});
}

Term TensorList::Conformed(Term item, bool is_stack) const {
  if (!items_->sizes) return item;
  std::vector<int64_t> sizes = *items_->sizes;
  if (is_stack) sizes.insert(sizes.begin(), -1);
  return item.With(EnsureShape(*builder_, item, sizes));
}

// Of the written ones among these rows. Without any, the sizes that are known, and else 0.
Term TensorList::CommonSizes(Term index) const {
  const Term largest = Max(index.Reduce(Reduction::kMax, 0).Squeeze(0), 0);
  if (!items_->sizes) return largest.Slice(0, kFirstSize, kFirstSize + largest.Gather(0, 1));
  const Term known = index.With(List(*builder_, *items_->sizes));
  return Max(largest.Slice(0, kFirstSize, kFirstSize + items_->sizes->size()), known);
}

Term TensorList::At(Term position) const {
  position = Checked(position, Length());
  if (rows_ != nullptr) return position.With(rows_).Gather(0, position);
  const Term row = position.With(tensors_[1]).Gather(0, position);
  const Term begin = row.Gather(0, 0);
  const auto written = [&] {
    const Term rank = items_->sizes ? row.Number(items_->sizes->size()) : row.Gather(0, 1);
    const Term sizes = row.Slice(0, kFirstSize, kFirstSize + rank);
    return Values{
        position.With(tensors_[0]).Slice(0, begin, begin + sizes.Product()).Reshape({sizes})};
  };
  const auto zeros = [&] {
    return Values{position.With(Scalar(*builder_, dtype_, 0))
                      .Expand({CommonSizes(position.With(tensors_[1]))})};
  };
  const Values item = builder_->If(ToInteger(*builder_, begin >= 0), written, zeros);
  return item.empty() ? position : Conformed(position.With(item[0]), /*is_stack=*/false);
}

TensorList TensorList::With(Term position, Term item) const {
  if (item.dtype() != dtype_)
    builder_->Fail(TypeError("a list of ", Name(dtype_), " cannot hold ", Name(item.dtype())));
  Sizes& common = items_->sizes;
  const Sizes own = SizesOf(item, 0);
  if (!std::exchange(items_->is_settled, true)) common = own;
  if (common && own && own->size() != common->size()) common.reset();
  for (size_t axis = 0; common && axis < common->size() && !items_->is_declared; ++axis) {
    if (!own || (*own)[axis] != (*common)[axis]) (*common)[axis] = -1;
  }
  item = Conformed(item, /*is_stack=*/false);
  position = Checked(position, Join(*builder_, {INT32_MAX}));
  const Values tensors = Resized(Max(Length(), position + 1)).Tensors();
  const Term elements = item.With(tensors[0]);
  const Term row = Join(*builder_, {elements.Size(0), Description(item.Sizes())});
  return WithTensors(elements.Concat(0, {item.Flat()}),
                     item.With(tensors[1]).Invoke(ops::kScatterNd, {position.Unsqueeze(0), row}));
}

TensorList TensorList::Resized(Term length) const {
  const Values tensors = Tensors();
  const Term index = length.With(tensors[1]);
  const Term growth = length.As(DType::kInt64).Reshape({}) - Length();
  // Padding by nothing would still copy.
  const Values resized = builder_->If(
      ToInteger(*builder_, growth.Equals(0)), [&] { return Values{index}; },
      [&] { return Values{index.Pad(0, 0, growth, kUnwritten)}; });
  return WithTensors(tensors[0], resized.empty() ? index : resized[0]);
}

Term TensorList::Stacked() const {
  if (rows_ != nullptr) return {*builder_, rows_};
  const Term elements(*builder_, tensors_[0]);
  const Term index = elements.With(tensors_[1]);
  const Term sizes = CommonSizes(index);
  const Term count = sizes.Product();
  const Term offsets = index.Slice(1, 0, 1);
  const Term is_alike =
      (offsets < 0) | (index.Slice(1, 1).Equals(Description(sizes)) & (offsets % count).Equals(0));
  // An unwritten item finds a row of zeros at the end.
  const Term rows = elements.Require(is_alike, "the items of the list differ in shape")
                        .Pad(0, 0, count - elements.Size(0) % count)
                        .Reshape({elements.Size(0) / count + 1, count});
  return Conformed(rows.Gather(0, (offsets < 0).Where(kUnwritten, offsets / count))
                       .Reshape({index.Size(0), sizes}),
                   /*is_stack=*/true);
}

Term TensorList::Concatenated(int64_t axis, bool new_axis) const {
  const Values tensors = Tensors();
  const Term index(*builder_, tensors[1]);
  const auto joined = [&] {
    return Values{Sequence(index.With(tensors[0]),
                           index.Require(index >= 0, "an item of the list is not written"))
                      .Concatenate(axis, new_axis)};
  };
  const auto nothing = [&] {
    const Term item = index.With(Scalar(*builder_, dtype_, 0)).Expand({CommonSizes(index)});
    return Values{(new_axis ? item.Unsqueeze(axis) : item).Slice(axis, 0, 0)};
  };
  const Values whole = builder_->If(ToInteger(*builder_, Length() > 0), joined, nothing);
  if (whole.empty()) return index;
  if (!items_->sizes) return index.With(whole[0]);
  std::vector<int64_t> sizes = *items_->sizes;
  const int64_t place = axis < 0 ? axis + std::ssize(sizes) + new_axis : axis;
  if (place < 0 || place >= std::ssize(sizes) + new_axis) return index.With(whole[0]);
  if (new_axis) sizes.insert(sizes.begin() + place, -1);
  sizes[place] = -1;
  return index.With(EnsureShape(*builder_, whole[0], sizes));
}

Values TensorList::Tensors() const {
  if (rows_ == nullptr) return tensors_;
  const Term rows(*builder_, rows_);
  const Term offsets = (rows.Size(0).Iota() * rows.Sizes(1).Product()).Unsqueeze(1);
  return {rows.Flat(), offsets.Concat(1, {Description(rows.Sizes(1)).Expand({rows.Size(0), 1})})};
}

TensorList TensorList::WithTensors(Value* elements, Value* index) const {
  TensorList list = *this;
  list.rows_ = nullptr;
  list.tensors_ = {elements, index};
  return list;
}

Value* TensorLists::Wrap(const TensorList& list) {
  Value* token = builder_.Placeholder();
  lists_.emplace(token, list);
  return token;
}

TensorList TensorLists::Unwrap(const Value* value) const {
  if (IsList(value)) return lists_.at(value);
  builder_.Fail(TypeError("expected a list of tensors"));
  return TensorList(Term(builder_, builder_.Placeholder()));
}

Values TensorLists::TakeApart(const Values& values, const std::vector<bool>& kept) const {
  Values tensors;
  for (size_t i = 0; i < values.size(); ++i) {
    const Values parts = IsList(values[i]) && (i >= kept.size() || !kept[i])
                             ? lists_.at(values[i]).Tensors()
                             : Values{values[i]};
    tensors.insert(tensors.end(), parts.begin(), parts.end());
  }
  return tensors;
}

Values TensorLists::Assemble(const Values& tensors, const Values& like,
                             const std::vector<bool>& kept) {
  if (!builder_.status().ok()) return like;
  Values values;
  auto next = tensors.begin();
  for (size_t i = 0; i < like.size(); ++i) {
    const bool is_apart = IsList(like[i]) && (i >= kept.size() || !kept[i]);
    values.push_back(is_apart ? Wrap(lists_.at(like[i]).WithTensors(next[0], next[1])) : *next);
    next += 1 + is_apart;
  }
  return values;
}

Values TensorLists::If(Term condition, ir::Builder::Arm then_arm, ir::Builder::Arm else_arm) {
  Value* flag = ToInteger(builder_, condition.As(DType::kBool));
  if (flag->region == nullptr) return builder_.If(flag, then_arm, else_arm);
  Values like;
  const Values tensors = builder_.If(
      flag, [&] { return TakeApart(like = then_arm(), {}); },
      [&] { return TakeApart(else_arm(), {}); });
  return Assemble(tensors, like, {});
}

Values TensorLists::While(const Values& initial, const std::vector<bool>& fixed,
                          absl::FunctionRef<Value*(const Values&)> condition,
                          ir::Builder::Body body) {
  std::vector<bool> flat_fixed;
  for (size_t i = 0; i < initial.size(); ++i)
    flat_fixed.insert(flat_fixed.end(), IsList(initial[i]) && !fixed[i] ? 2 : 1, fixed[i]);
  const Values finals = vmexe::While(
      builder_, TakeApart(initial, fixed), flat_fixed,
      [&](const Values& state) {
        return Cast(builder_, condition(Assemble(state, initial, fixed)), DType::kBool);
      },
      [&](const Values& state) { return TakeApart(body(Assemble(state, initial, fixed)), fixed); });
  return Assemble(finals, initial, fixed);
}

}  // namespace vmexe
