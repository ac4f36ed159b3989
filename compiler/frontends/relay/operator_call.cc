#include "compiler/frontends/relay/operator_call.h"

#include <algorithm>

#include "absl/strings/str_join.h"

namespace vmexe {
namespace relay {

using Kind = AttributeValue::Kind;

const OperatorEntry* OperatorNamed(absl::string_view name) {
  for (const auto table : {TensorOperators(), NetworkOperators()}) {
    for (const OperatorEntry& entry : table) {
      if (name == entry.name) return &entry;
    }
  }
  return nullptr;
}

Values OperatorCall::Lower(const Expr& call, Values operands, ir::Builder& builder) {
  OperatorCall context(call.attributes, std::move(operands), builder);
  Values results = call.op->lower(context);
  for (const auto& [name, value] : call.attributes) {
    if (!context.read_.contains(name)) {
      builder.Fail(Unsupported("attribute '", name, "' is not supported"));
    }
  }
  return results;
}

void OperatorCall::Require(bool condition, absl::string_view complaint) {
  if (!condition) builder_.Fail(TypeError(complaint));
}

const AttributeValue* OperatorCall::Find(const char* name) {
  read_.insert(name);
  const auto found = attributes_.find(name);
  return found != attributes_.end() && found->second.kind != Kind::kNone ? &found->second : nullptr;
}

const AttributeValue* OperatorCall::Find(const char* name, Kind kind, const char* expected,
                                         bool required) {
  const AttributeValue* value = Find(name);
  if (value == nullptr && required) builder_.Fail(TypeError("attribute '", name, "' is missing"));
  if (value == nullptr || value->kind == kind ||
      (kind == Kind::kReal && value->kind == Kind::kInteger)) {
    return value;
  }
  builder_.Fail(TypeError("attribute '", name, "' must be ", expected));
  return nullptr;
}

int64_t OperatorCall::Integer(const char* name, std::optional<int64_t> fallback) {
  const AttributeValue* value = Find(name, Kind::kInteger, "an integer or a bool", !fallback);
  return value != nullptr ? value->integer : fallback.value_or(1);
}

double OperatorCall::Real(const char* name, std::optional<double> fallback) {
  const AttributeValue* value = Find(name, Kind::kReal, "a number", !fallback);
  return value != nullptr ? value->real : fallback.value_or(0);
}

// TVM writes an unset dtype as "void", or as nothing.
std::string OperatorCall::Text(const char* name, const std::string& fallback) {
  const AttributeValue* value = Find(name, Kind::kText, "a string", false);
  return value != nullptr && !value->text.empty() && value->text != "void" ? value->text : fallback;
}

int OperatorCall::Choice(const char* name, absl::Span<const char* const> choices) {
  const std::string text = Text(name, choices[0]);
  const auto* found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  builder_.Fail(TypeError("attribute '", name, "' is \"", text,
                          "\", but must be one of: ", absl::StrJoin(choices, ", ")));
  return 0;
}

DType OperatorCall::Type(const char* name, std::optional<DType> fallback) {
  const std::string text = Text(name, fallback ? Name(*fallback) : "");
  const std::optional<DType> dtype = DTypeNamed(text);
  if (!dtype) {
    builder_.Fail(TypeError("attribute '", name, "' must name a dtype, but is \"", text, "\""));
  }
  return dtype.value_or(DType::kFloat32);
}

void OperatorCall::Flatten(const char* name, const AttributeValue& value, Integers& list) {
  if (value.kind == Kind::kInteger) return list.push_back(value.integer);
  if (value.kind != Kind::kList) {
    builder_.Fail(TypeError("attribute '", name, "' must list integers"));
  }
  for (const AttributeValue& element : value.list) Flatten(name, element, list);
}

std::optional<Integers> OperatorCall::OptionalList(const char* name) {
  const AttributeValue* value = Find(name);
  if (value == nullptr) return std::nullopt;
  Integers list;
  Flatten(name, *value, list);
  return list;
}

Integers OperatorCall::List(const char* name) {
  const std::optional<Integers> list = OptionalList(name);
  if (!list) builder_.Fail(TypeError("attribute '", name, "' is missing"));
  return list.value_or(Integers());
}

int OperatorCall::Axis(const char* name, int64_t fallback, int rank) {
  return CheckedAxis(Integer(name, fallback), rank);
}

int OperatorCall::CheckedAxis(int64_t axis, int rank) {
  const absl::StatusOr<int> resolved = ResolveAxis(axis, rank);
  if (!resolved.ok()) builder_.Fail(resolved.status());
  return resolved.value_or(0);
}

}  // namespace relay
}  // namespace vmexe
