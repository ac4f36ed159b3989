#include "compiler/frontends/onnx/node_context.h"

#include <algorithm>

namespace vmexe {
namespace onnx {

Value* NodeContext::Input(int index) {
  if (Value* input = OptionalInput(index)) return input;
  builder_.Fail(InvalidFile("input ", index, " is missing"));
  return builder_.Placeholder();
}

Value* NodeContext::OptionalInput(int index) {
  inputs_read_ = std::max<size_t>(inputs_read_, index + 1);
  return index < std::ssize(inputs_) ? inputs_[index] : nullptr;
}

const Values& NodeContext::AllInputs() {
  if (inputs_.empty()) inputs_.push_back(nullptr);
  for (int i = 0; i < std::ssize(inputs_); ++i) inputs_[i] = Input(i);
  return inputs_;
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

const Graph& NodeContext::Subgraph(const char* name) {
  if (const Attribute* attribute = Take(name, Attribute::GRAPH)) return attribute->graph();
  builder_.Fail(InvalidFile("attribute '", name, "' is missing"));
  return Graph::default_instance();
}

int NodeContext::ChoiceIndex(const char* name, absl::Span<const char* const> choices) {
  const Attribute* attribute = Take(name, Attribute::TEXT);
  if (attribute == nullptr || attribute->text().empty()) return 0;
  const auto* found = std::find(choices.begin(), choices.end(), attribute->text());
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
  builder_.Fail(Unsupported(what, " is not supported (opset ", opset_, ")"));
}

void NodeContext::CheckAllRead() {
  if (!unread_.empty()) Refuse(absl::StrCat("attribute '", unread_.begin()->first, "'"));
  for (size_t i = inputs_read_; i < inputs_.size(); ++i) {
    if (inputs_[i] != nullptr) Refuse(absl::StrCat("input ", i));
  }
}

}  // namespace onnx
}  // namespace vmexe
