#include "compiler/frontends/operation.h"

#include <algorithm>

namespace vmexe {

ir::Term Operation::Input(int index) const {
  const ir::Term input = OptionalInput(index);
  return Expect(input, absl::StrCat("input ", index, " is missing")) ? input
                                                                     : With(builder_.Placeholder());
}

ir::Values Operation::Inputs(int dropped) const {
  ir::Values inputs;
  for (int i = 0; i < std::max(num_inputs() - dropped, 1); ++i) inputs.push_back(Input(i));
  return inputs;
}

int Operation::RankOf(const ir::Value* tensor) const {
  if (tensor->type.shape) return tensor->type.rank();
  builder_.Fail(
      Unsupported("it needs the rank of its input, which is not known; --shape can give it"));
  return 0;
}

int64_t Operation::LengthOf(const ir::Value* list) const {
  const std::optional<Shape> shape = list->type.StaticShape();
  if (shape && shape->count() <= 4 * kMaxRank) return shape->count();
  Refuse("a list that is too long, or whose length is known only at run time,");
  return 0;
}

std::vector<int64_t> Operation::Known(const ir::Value* list) const {
  const std::optional<Dims>& elements = list->type.elements;
  std::vector<int64_t> known;
  if (elements && AllKnown(*elements)) {
    for (Dim element : *elements) known.push_back(element.value());
  } else {
    Refuse("an axis or a size that is known only at run time");
  }
  return known;
}

int64_t Operation::KnownInteger(const ir::Value* single) const {
  const std::vector<int64_t> known = Known(single);
  return Expect(known.size() == 1, "expected a single integer") ? known[0] : 0;
}

const Operation::Setting* Operation::Find(absl::string_view name) const {
  const auto found = settings_.find(std::string_view(name.data(), name.size()));
  return found != settings_.end() ? &found->second : nullptr;
}

template <typename T>
T Operation::Get(absl::string_view name, std::optional<T> fallback) const {
  const Setting* setting = Find(name);
  if (setting == nullptr && fallback) return *std::move(fallback);
  const T* value = std::get_if<T>(setting);
  return Expect(value != nullptr,
                absl::StrCat("the attribute '", name, "' is missing or of another type"))
             ? *value
             : T();
}

int64_t Operation::Integer(absl::string_view name, std::optional<int64_t> fallback) const {
  return Get(name, fallback);
}

double Operation::Real(absl::string_view name, std::optional<double> fallback) const {
  const int64_t* whole = std::get_if<int64_t>(Find(name));
  return whole != nullptr ? static_cast<double>(*whole) : Get(name, fallback);
}

DType Operation::Type(absl::string_view name, std::optional<DType> fallback) const {
  // A frontend leaves the name of a type that it has no DType for.
  if (const auto* other = std::get_if<std::string>(Find(name)))
    Refuse(absl::StrCat("the type ", *other));
  return Get(name, fallback);
}

std::string Operation::Text(absl::string_view name, const std::string& fallback) const {
  return Get<std::string>(name, fallback);
}

std::vector<int64_t> Operation::Integers(absl::string_view name) const {
  const int64_t* single = std::get_if<int64_t>(Find(name));
  return single != nullptr ? std::vector{*single}
                           : Get(name, std::optional(std::vector<int64_t>()));
}

std::vector<double> Operation::Reals(absl::string_view name) const {
  const auto* whole = std::get_if<std::vector<int64_t>>(Find(name));
  return whole != nullptr ? std::vector<double>(whole->begin(), whole->end())
                          : Get(name, std::optional(std::vector<double>()));
}

int Operation::Choice(absl::string_view name, absl::Span<const char* const> choices) const {
  const std::string text = Text(name, choices[0]);
  const auto* found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  Refuse(absl::StrCat(name, "=", text));
  return 0;
}

bool Operation::Expect(bool condition, absl::string_view complaint) const {
  if (!condition) builder_.Fail(InvalidFile(complaint));
  return condition;
}

}  // namespace vmexe
