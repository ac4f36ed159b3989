#include "shape_funcs/attributes.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "shape_funcs/chain.h"

namespace vmexe {

std::string ToString(const AttributeList& attributes) {
  const auto format = []<typename T>(const T& value) -> std::string {
    if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
      return absl::StrCat("[", absl::StrJoin(value, ","), "]");
    } else if constexpr (std::is_same_v<T, std::string>) {
      return absl::StrContains(value, ' ') ? absl::StrCat("\"", value, "\"") : value;
    } else {
      return absl::StrCat(value);
    }
  };
  return absl::StrJoin(attributes, " ", [&](std::string* out, const Attribute& attribute) {
    absl::StrAppend(out, attribute.name, "=", std::visit(format, attribute.value));
  });
}

AttributeVisitor::AttributeVisitor(const AttributeList& list, bool reading) : reading_(reading) {
  list_.reserve(list.size());
  // In libstdc++ 12, copying the variant itself is undefined if an allocation fails.
  for (const Attribute& attribute : list) {
    std::visit([&](auto copy) { list_.push_back({attribute.name, std::move(copy)}); },
               attribute.value);
  }
}

template <typename T>
void AttributeVisitor::Transfer(const char* field_name, T& field) {
  const std::string name = prefix_ + field_name;

  if (!reading_) {
    list_.push_back({name, field});
    return;
  }
  const auto found =
      std::ranges::find_if(list_, [&](const Attribute& a) { return a.name == name; });
  if (found == list_.end()) return;
  if (T* value = std::get_if<T>(&found->value)) {
    field = std::move(*value);
  } else {
    status_.Update(TypeError("attribute '", name, "' has the wrong type"));
  }
  list_.erase(found);
}

void AttributeVisitor::Field(const char* name, int64_t& field) { Transfer(name, field); }
void AttributeVisitor::Field(const char* name, std::string& field) { Transfer(name, field); }
void AttributeVisitor::Field(const char* name, float& field) { Transfer(name, field); }
void AttributeVisitor::Field(const char* name, std::vector<int64_t>& field) {
  Transfer(name, field);
}

void AttributeVisitor::Field(const char* name, bool& field) {
  int64_t number = field;
  Transfer(name, number);
  field = number != 0;
}

void AttributeVisitor::Field(const char* name, Chain& field) {
  std::string text = field.ToString();
  Transfer(name, text);
  if (!reading_) return;
  absl::StatusOr<Chain> chain = Chain::Parse(text);
  status_.Update(chain.status());
  if (chain.ok()) field = *std::move(chain);
}

int AttributeVisitor::TransferChoice(const char* name, int index,
                                     absl::Span<const char* const> choices) {
  for (size_t i = 0; lists_choices_ && i < choices.size(); ++i)
    list_.push_back({prefix_ + name, choices[i]});
  std::string text = choices[index];
  Transfer(name, text);
  const auto* found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  status_.Update(Unsupported("attribute '", name, "' has the unknown value '", text, "'"));
  return index;
}

bool AttributeVisitor::HasPrefixed() const {
  return std::ranges::any_of(list_,
                             [&](const Attribute& a) { return a.name.starts_with(prefix_); });
}

absl::Status AttributeVisitor::FinishReading() const {
  if (!list_.empty()) return Unsupported("unknown attribute '", list_[0].name, "'");
  return status_;
}

AttributeList AttributeVisitor::Without(const AttributeList& defaults) const {
  AttributeList changed;
  for (size_t i = 0; i < list_.size(); ++i) {
    if (list_[i] != defaults[i]) changed.push_back(list_[i]);
  }
  return changed;
}

}  // namespace vmexe
