#include "compiler/frontends/onnx/containers.h"

#include <utility>

#include "compiler/frontends/onnx/tensors.h"

namespace vmexe {
namespace onnx {

using ir::Term;
using ir::Value;
using ir::Values;

Form Containers::FormOf(const Value* value) const {
  const auto optional = optionals_.find(value);
  if (optional == optionals_.end()) return {false, sequences_.contains(value)};
  return {true, sequences_.contains(optional->second.content)};
}

std::vector<Form> Containers::FormsOf(const Values& values) const {
  std::vector<Form> forms;
  for (const Value* value : values) forms.push_back(FormOf(value));
  return forms;
}

Value* Containers::Wrap(const Sequence& sequence) {
  Value* handle = builder_.Placeholder();
  sequences_.emplace(handle, sequence);
  return handle;
}

Sequence Containers::SequenceOf(const Value* value) {
  if (const auto found = sequences_.find(value); found != sequences_.end()) return found->second;
  builder_.Fail(TypeError("expected a sequence"));
  return {builder_, DType::kFloat32, {}};
}

Value* Containers::WrapOptional(Value* present, Value* content) {
  if (FormOf(content).is_optional) builder_.Fail(TypeError("an optional cannot hold an optional"));
  Value* handle = builder_.Placeholder();
  optionals_[handle] = {present, content};
  return handle;
}

Value* Containers::Absent(const ValueInfo::Type& content) {
  const DeclaredType type = builder_.Unwrap(Unwrap(content));
  const DType dtype = builder_.Unwrap(DTypeOf(type.tensor.element_type()));
  return WrapOptional(Scalar(builder_, DType::kBool, 0),
                      type.form.is_sequence ? Wrap({builder_, dtype, {}})
                                            : builder_.Constant(HostTensor::Allocate(dtype, {0})));
}

Value* Containers::Presence(const Value* value) {
  const auto found = optionals_.find(value);
  return found != optionals_.end() ? found->second.present : Scalar(builder_, DType::kBool, 1);
}

Value* Containers::Content(Value* value) {
  const auto found = optionals_.find(value);
  if (found == optionals_.end()) return value;
  const Optional optional = found->second;
  const auto checked = [&](Value* tensor) {
    return Term(builder_, tensor)
        .Require(Term(builder_, optional.present), "the optional is empty",
                 RequireAttrs::Failure::kOutOfRange);
  };
  if (!sequences_.contains(optional.content)) return checked(optional.content);
  const Values tensors = SequenceOf(optional.content).Tensors();
  return Wrap({Term(builder_, tensors[0]), checked(tensors[1])});
}

Values Containers::TakeApart(const Values& values, const std::vector<Form>& forms) {
  Values tensors;
  for (size_t i = 0; i < values.size(); ++i) {
    const Form form = i < forms.size() ? forms[i] : Form();
    const Form own = FormOf(values[i]);
    if (own.is_sequence != form.is_sequence)
      builder_.Fail(TypeError("a sequence and a tensor meet as value ", i));
    if (form.is_optional) tensors.push_back(Presence(values[i]));
    Value* content =
        form.is_optional && own.is_optional ? optionals_.at(values[i]).content : Content(values[i]);
    for (Value* tensor : form.is_sequence ? SequenceOf(content).Tensors() : Values{content})
      tensors.push_back(tensor);
  }
  return tensors;
}

Values Containers::Assemble(const Values& tensors, const std::vector<Form>& forms) {
  Values values;
  auto next = tensors.begin();
  for (const Form form : forms) {
    if (tensors.end() - next < form.num_tensors()) return values;  // The builder has failed.
    Value* present = form.is_optional ? *next++ : nullptr;
    Value* content = *next++;
    if (form.is_sequence) content = Wrap({Term(builder_, content), Term(builder_, *next++)});
    values.push_back(form.is_optional ? WrapOptional(present, content) : content);
  }
  values.insert(values.end(), next, tensors.end());
  return values;
}

absl::StatusOr<DeclaredType> Unwrap(const ValueInfo::Type& type) {
  const ValueInfo::Type& content = type.has_optional() ? type.optional().content() : type;
  const ValueInfo::Type& item = content.has_sequence() ? content.sequence().content() : content;
  if (!item.has_tensor()) {
    return Unsupported("only tensors, sequences of them and optionals of either are supported");
  }
  return DeclaredType{{type.has_optional(), content.has_sequence()}, item.tensor()};
}

std::vector<Port> PortsOf(Form form, Port tensor) {
  using Sizes = std::vector<Port::Size>;
  std::vector<Port> ports;
  if (form.is_optional) {
    ports.push_back({tensor.name + ".present", DType::kBool, Sizes(), Port::Role::kPresence});
    tensor.shape.reset();  // When it is absent, any tensor will do.
  }
  if (!form.is_sequence) {
    ports.push_back(std::move(tensor));
    return ports;
  }
  ports.push_back({tensor.name, tensor.dtype, Sizes(1), Port::Role::kElements});
  ports.push_back({tensor.name + ".index", DType::kInt64, Sizes{{}, {Port::kIndexColumns}},
                   Port::Role::kIndex});
  return ports;
}

}  // namespace onnx
}  // namespace vmexe
