#include "compiler/frontends/onnx/node_context.h"

#include <algorithm>

#include "compiler/frontends/onnx/tensors.h"

namespace vmexe {
namespace onnx {

Value* NodeContext::AnyInput(int index) {
  inputs_read_ = std::max<size_t>(inputs_read_, index + 1);
  if (HasInput(index)) return inputs_[index];
  builder_.Fail(InvalidFile("input ", index, " is missing"));
  return builder_.Placeholder();
}

Term NodeContext::Input(int index) {
  const Term input = With(AnyInput(index));
  if (containers().FormOf(input) != Form())
    builder_.Fail(TypeError("input ", index, " must be a tensor"));
  if (halves_ == Halves::kKept) return input;
  const auto found = surroundings_.unrounded().find(input);
  return found != surroundings_.unrounded().end() ? With(found->second) : input.Widened();
}

Term NodeContext::OptionalInput(int index) {
  inputs_read_ = std::max<size_t>(inputs_read_, index + 1);
  return HasInput(index) ? Input(index) : With(nullptr);
}

Values NodeContext::AllInputs() {
  Values inputs = {Input(0)};
  for (int i = 1; i < num_inputs(); ++i) inputs.push_back(Input(i));
  return inputs;
}

int NodeContext::RankOf(const Value* tensor) {
  if (!tensor->type.shape) Refuse("an input of unknown rank");
  return tensor->type.shape ? tensor->type.rank() : 0;
}

const Attribute* NodeContext::Take(const char* name, Attribute::Kind kind) {
  const auto entry = unread_.extract(name);
  if (entry.empty()) return nullptr;
  const int actual = entry.mapped()->kind();
  if (actual != kind && actual != Attribute::UNDEFINED) {
    builder_.Fail(InvalidFile("attribute '", name, "' has the wrong type"));
  }
  return entry.mapped();
}

int64_t NodeContext::Integer(const char* name, std::optional<int64_t> fallback) {
  if (const Attribute* attribute = Take(name, Attribute::INTEGER)) return attribute->integer();
  if (!fallback) builder_.Fail(InvalidFile("attribute '", name, "' is missing"));
  return fallback.value_or(1);
}

float NodeContext::Real(const char* name, float fallback) {
  const Attribute* attribute = Take(name, Attribute::REAL);
  return attribute != nullptr ? attribute->real() : fallback;
}

std::vector<int64_t> NodeContext::Integers(const char* name) {
  const Attribute* attribute = Take(name, Attribute::INTEGERS);
  if (attribute == nullptr) return {};
  return {attribute->integers().begin(), attribute->integers().end()};
}

std::vector<float> NodeContext::Reals(const char* name) {
  const Attribute* attribute = Take(name, Attribute::REALS);
  if (attribute == nullptr) return {};
  return {attribute->reals().begin(), attribute->reals().end()};
}

std::string NodeContext::Text(const char* name) {
  if (const Attribute* attribute = Take(name, Attribute::TEXT)) return attribute->text();
  builder_.Fail(InvalidFile("attribute '", name, "' is missing"));
  return "";
}

DType NodeContext::Type(const char* name, std::optional<DType> fallback) {
  const int64_t element_type = Integer(name, fallback ? std::optional(0) : std::nullopt);
  return element_type == 0 && fallback ? *fallback : builder_.Unwrap(DTypeOf(element_type));
}

const Graph& NodeContext::Subgraph(const char* name) {
  if (const Attribute* attribute = Take(name, Attribute::GRAPH)) return attribute->graph();
  builder_.Fail(InvalidFile("attribute '", name, "' is missing"));
  return Graph::default_instance();
}

int NodeContext::ChoiceIndex(const char* name, absl::Span<const char* const> choices) {
  const Attribute* attribute = Take(name, Attribute::TEXT);
  if (attribute == nullptr || attribute->text().empty()) return 0;
  const auto* found = std::ranges::find(choices, attribute->text());
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  Refuse(absl::StrCat(name, "='", attribute->text(), "'"));
  return 0;
}

void NodeContext::RequireDefault(const char* name, int64_t value) {
  if (const int64_t actual = Integer(name, value); actual != value) {
    Refuse(absl::StrCat(name, "=", actual));
  }
}

Value* NodeContext::ListArgument(const char* name, int index, int64_t since) {
  if (opset_ >= since) return OptionalInput(index);
  const std::vector<int64_t> list = Integers(name);
  return list.empty() ? nullptr : ir::List(builder_, list);
}

void NodeContext::Refuse(absl::string_view what) {
  builder_.Fail(Unsupported(what, " is not supported"));
}

Values NodeContext::Finish(Values results) {
  const bool narrows = halves_ == Halves::kWidened && HasInput(0) && IsHalf(DeclaredType(0));
  for (int i = 0; i < std::ssize(results); ++i) {
    if (narrows && results[i]->type.dtype == DType::kFloat32)
      result_types_.try_emplace(i, DeclaredType(0));
    if (!result_types_.contains(i)) continue;
    Value* const computed = results[i];
    results[i] = Cast(builder_, computed, result_types_[i]);
    if (IsHalf(result_types_[i]) && computed->type.dtype == DType::kFloat32) {
      surroundings_.unrounded()[results[i]] = computed;
    }
  }
  if (!unread_.empty()) Refuse(absl::StrCat("attribute '", unread_.begin()->first, "'"));
  for (size_t i = inputs_read_; i < inputs_.size(); ++i) {
    if (inputs_[i] != nullptr) Refuse(absl::StrCat("input ", i));
  }
  return results;
}

}  // namespace onnx
}  // namespace vmexe
