#include "compiler/frontends/sequence.h"

#include <algorithm>

#include "bytecode/program.h"

namespace vmexe {
namespace {

using ir::Term;
using ir::Values;

// A longer sequence is built by a loop, even if its length is known.
constexpr int64_t kMaxListedItems = 256;

}  // namespace

Values Repeat(Term trips, const Values& state,
              absl::FunctionRef<Values(Term, const Values&)> body) {
  ir::Builder& b = trips.builder();
  return b.Loop(ToInteger(b, trips), b.Integer(1), state, [&](const Values& parameters) {
    Values results = body(Term(b, b.Pack(DType::kInt64, 0, {parameters[0]})),
                          Values(parameters.begin() + 1, parameters.end()));
    results.insert(results.begin(), b.Integer(1));
    return results;
  });
}

Values While(ir::Builder& b, const Values& initial, const std::vector<bool>& fixed,
             absl::FunctionRef<ir::Value*(const Values&)> condition, ir::Builder::Body body) {
  const auto changing = [&](const Values& state) {
    Values carried;
    for (size_t i = 0; i < initial.size(); ++i) {
      if (!fixed[i]) carried.push_back(state[i]);
    }
    return carried;
  };
  const auto whole = [&](Values::const_iterator carried) {
    Values state = initial;
    for (size_t i = 0; i < initial.size(); ++i) {
      if (!fixed[i]) state[i] = *carried++;
    }
    return state;
  };
  const Values finals =
      b.Loop(b.Integer(INT64_MAX), ToInteger(b, condition(initial)), changing(initial),
             [&](const Values& parameters) {
               const Values next = body(whole(parameters.begin() + 1));
               if (next.size() != initial.size())
                 b.Fail(TypeError("the loop's body gives ", next.size(), " results for ",
                                  initial.size(), " inputs"));
               if (!b.status().ok()) return Values();
               Values results = changing(next);
               results.insert(results.begin(), ToInteger(b, condition(whole(results.begin()))));
               return results;
             });
  return b.status().ok() ? whole(finals.begin()) : initial;
}

Sequence Sequence::Tabulate(DType dtype, Term length, absl::FunctionRef<Term(Term)> item) {
  Sequence sequence(length.builder(), dtype, {});
  if (const std::optional<int64_t> count = SingleInteger(length);
      count && *count <= kMaxListedItems) {
    for (int64_t i = 0; i < *count; ++i) sequence.items_->push_back(item(length.Number(i)));
    return sequence;
  }
  const Values tensors = Repeat(length, sequence.Tensors(), [&](Term i, const Values& state) {
    return Sequence(i.With(state[0]), i.With(state[1])).Append(item(i)).Tensors();
  });
  return {length.With(tensors[0]), length.With(tensors[1])};
}

Sequence Sequence::AsTensors() const {
  if (!items_) return *this;
  ir::Builder& b = *builder_;
  Sequence sequence(
      Term(b, b.Constant(HostTensor::Allocate(dtype_, {0}))),
      Term(b, b.Constant(HostTensor::Allocate(DType::kInt64, {0, Port::kIndexColumns}))));
  for (ir::Value* item : *items_) sequence = sequence.Append(Term(b, item));
  return sequence;
}

Values Sequence::Tensors() const {
  const Sequence sequence = AsTensors();
  return {sequence.elements_, sequence.index_};
}

std::optional<int64_t> Sequence::KnownPlace(Term position, int64_t extra_places) const {
  const std::optional<int64_t> known = SingleInteger(position);
  if (!items_ || !known) return std::nullopt;
  const int64_t place = *known < 0 ? *known + std::ssize(*items_) : *known;
  return place >= 0 && place < std::ssize(*items_) + extra_places ? std::optional(place)
                                                                  : std::nullopt;
}

Term Sequence::Length() const {
  return (items_ ? ir::Join(*builder_, {items_->size()}) : Term(*builder_, index_).Size(0))
      .Reshape({});
}

Term Sequence::At(Term position) const {
  if (const std::optional<int64_t> place = KnownPlace(position, 0))
    return position.With((*items_)[*place]);
  const Values tensors = Tensors();
  const Term row = position.With(tensors[1]).Gather(0, position.Reshape({}));
  const Term begin = row.Gather(0, 0);
  const Term sizes = row.Slice(0, 2, 2 + row.Gather(0, 1));
  const Term item =
      position.With(tensors[0]).Slice(0, begin, begin + sizes.Product()).Reshape({sizes});
  if (!items_ || items_->empty() || !items_->front()->type.shape) return item;
  const int rank = items_->front()->type.rank();
  const auto has_rank = [&](const ir::Value* other) { return other->type.HasRank(rank); };
  return std::ranges::all_of(*items_, has_rank) ? item.WithRank(rank) : item;
}

Sequence Sequence::Append(Term item) const {
  if (item.dtype() != dtype_) {
    builder_->Fail(TypeError("a sequence of ", Name(dtype_), " cannot hold ", Name(item.dtype())));
  }
  if (items_) {
    Sequence longer = *this;
    longer.items_->push_back(item);
    return longer;
  }
  const Term elements = item.With(elements_);
  const Term rank = item.Sizes().Sizes();
  const Term row =
      ir::Join(*builder_, {elements.Size(0), rank, item.Sizes()}).Pad(0, 0, kMaxRank - rank);
  return {elements.Concat(0, {item.Flat()}),
          item.With(index_).Concat(0, {row.Reshape({1, Port::kIndexColumns})})};
}

Sequence Sequence::Insert(Term position, Term item) const {
  if (const std::optional<int64_t> place = KnownPlace(position, 1)) {
    Sequence longer = Append(item);
    std::rotate(longer.items_->begin() + *place, longer.items_->end() - 1, longer.items_->end());
    return longer;
  }
  const Term place =
      position.As(DType::kInt64)
          .Require(
              (position.As(DType::kInt64) >= -Length()) & (position.As(DType::kInt64) <= Length()),
              "the position is outside the sequence", RequireAttrs::Failure::kOutOfRange);
  const Sequence longer = AsTensors().Append(item);
  const Term rows = item.With(longer.index_);
  const Term old = rows.Slice(0, 0, -1);
  return {item.With(longer.elements_),
          old.Slice(0, 0, place).Concat(0, {rows.Slice(0, -1), old.Slice(0, place)})};
}

Sequence Sequence::Erase(Term position) const {
  if (const std::optional<int64_t> place = KnownPlace(position, 0)) {
    Sequence shorter = *this;
    shorter.items_->erase(shorter.items_->begin() + *place);
    return shorter;
  }
  const Values tensors = Tensors();
  const Term place = Length().Iota().Gather(0, position.Reshape({}));
  const Term rows = position.With(tensors[1]);
  return {position.With(tensors[0]), rows.Slice(0, 0, place).Concat(0, {rows.Slice(0, place + 1)})};
}

Term Sequence::Concatenate(int64_t axis, bool new_axis) const {
  const auto part = [&](Term item) { return new_axis ? item.Unsqueeze(axis) : item; };
  if (items_ && !items_->empty()) {
    Values parts;
    for (ir::Value* item : *items_) parts.push_back(part(Term(*builder_, item)));
    return {*builder_, builder_->Invoke(ops::kConcat, parts, {axis})};
  }
  // With the axis in front, each part is added without moving those before it.
  const auto rows = [&](Term item) { return item.Around(axis).Transpose({1, 0, 2}); };
  const Term first = part(At(Length().Number(0)));
  const Term joined =
      first.With(Repeat(Length() - 1, {rows(first)}, [&](Term i, const Values& state) {
        return Values{i.With(state[0]).Concat(0, {rows(part(At(i + 1)))})};
      })[0]);
  return joined.Transpose({1, 0, 2}).Reshape(
      {first.Sizes(0, axis), joined.Size(0), first.SizesAfter(axis)});
}

}  // namespace vmexe
