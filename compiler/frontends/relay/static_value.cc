#include "compiler/frontends/relay/static_value.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace vmexe {
namespace relay {

StaticValue::StaticValue(Kind kind, ir::Value* tensor, const Function* function,
                         std::vector<StaticValue> parts)
    : kind_(kind), tensor_(tensor), function_(function) {
  for (const StaticValue& part : parts) {
    depth_ = std::max(depth_, part.depth_ + 1);
    leaves_ += part.leaves_;
  }
  parts_ = std::make_shared<std::vector<StaticValue>>(std::move(parts));
}

StaticValue StaticValue::OfType(
    const Type& type, const std::string& name,
    absl::FunctionRef<ir::Value*(const Type&, const std::string&)> make) {
  if (type.kind != Type::Kind::kTuple) return StaticValue(make(type, name));
  std::vector<StaticValue> fields;
  fields.reserve(type.fields.size());
  for (const TypePtr& field : type.fields) {
    fields.push_back(OfType(*field, absl::StrCat(name, ".", fields.size()), make));
  }
  return Tuple(std::move(fields));
}

void StaticValue::AppendData(ir::Values& tensors) const {
  if (kind_ == Kind::kTensor) tensors.push_back(tensor_);
  if (kind_ != Kind::kTuple) return;
  for (const StaticValue& field : parts()) field.AppendData(tensors);
}

StaticValue StaticValue::Map(const Type& type, Change change, std::string& structure,
                             bool captured) const {
  if (kind_ == Kind::kTensor) return StaticValue(change(tensor_, type, captured));
  if (is_function()) {
    absl::StrAppend(&structure, kind_ == Kind::kClosure ? absl::StrCat("f", function_->offset, " ")
                                                        : "choice ");
  }
  ir::Value* condition =
      kind_ == Kind::kChoice ? change(tensor_, *Type::Tensor(DType::kBool, {}), true) : nullptr;
  std::vector<StaticValue> mapped;
  for (const StaticValue& part : parts()) {
    const Type& part_type = kind_ == Kind::kTuple     ? *type.fields[mapped.size()]
                            : kind_ == Kind::kClosure ? *function_->captures[mapped.size()]->type
                                                      : type;
    mapped.push_back(part.Map(part_type, change, structure, captured || is_function()));
  }
  return {kind_, condition, function_, std::move(mapped)};
}

}  // namespace relay
}  // namespace vmexe
