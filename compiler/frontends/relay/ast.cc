#include "compiler/frontends/relay/ast.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace vmexe {
namespace relay {

TypePtr Type::Tensor(DType dtype, std::vector<int64_t> sizes) {
  return std::make_shared<Type>(Type{Kind::kTensor, dtype, std::move(sizes)});
}

TypePtr Type::Of(const TensorView& tensor) {
  return Tensor(tensor.dtype, {tensor.shape.begin(), tensor.shape.end()});
}

TypePtr Type::Compound(Kind kind, std::vector<TypePtr> fields) {
  auto type = std::make_shared<Type>(Type{.kind = kind, .fields = std::move(fields)});
  for (const TypePtr& field : type->fields) {
    type->depth = std::max(type->depth, field->depth + 1);
    type->leaves += field->leaves;
  }
  return type;
}

TypePtr Type::OfFunction(Function* function) {
  return std::make_shared<Type>(Type{.kind = Kind::kFunction, .function = function});
}

Port Type::AsPort(std::string name) const {
  Port port = {std::move(name), dtype, std::vector<Port::Size>()};
  for (int64_t size : sizes) port.shape->push_back({size, ""});
  return port;
}

TypePtr RefineTensors(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.sizes.size() != b.sizes.size()) return nullptr;
  std::vector<int64_t> sizes = a.sizes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == Port::kDynamic) sizes[i] = b.sizes[i];
    if (b.sizes[i] != Port::kDynamic && b.sizes[i] != sizes[i]) return nullptr;
  }
  return Type::Tensor(a.dtype, std::move(sizes));
}

std::string ToString(const Type& type) {
  const auto join = [&](size_t count) {
    return absl::StrJoin(
        absl::MakeSpan(type.fields).first(count), ", ",
        [](std::string* out, const TypePtr& field) { out->append(ToString(*field)); });
  };
  switch (type.kind) {
    case Type::Kind::kTensor: {
      if (type.sizes.empty()) return Name(type.dtype);
      const auto format = [](std::string* out, int64_t size) {
        out->append(size == Port::kDynamic ? "?" : absl::StrCat(size));
      };
      return absl::StrCat("Tensor[(", absl::StrJoin(type.sizes, ", ", format), "), ",
                          Name(type.dtype), "]");
    }
    case Type::Kind::kTuple:
      return absl::StrCat("(", join(type.fields.size()), type.fields.size() == 1 ? ",)" : ")");
    case Type::Kind::kFunction:
      if (type.function != nullptr) return "a function";
      return absl::StrCat("fn (", join(type.fields.size() - 1), ") -> ",
                          ToString(*type.fields.back()));
    case Type::Kind::kPending: break;
  }
  return "the result of a recursive call";
}

}  // namespace relay
}  // namespace vmexe
