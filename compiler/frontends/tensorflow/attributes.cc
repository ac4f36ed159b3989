#include "compiler/frontends/tensorflow/attributes.h"

namespace vmexe {
namespace tensorflow {
namespace {

constexpr int kReferenceOffset = 100;

std::string TypeName(int code) {
  constexpr const char* kNames[] = {
      "none",      "float32", "float64",    "int32",   "uint8",    "int16",   "int8",     "string",
      "complex64", "int64",   "bool",       "qint8",   "quint8",   "qint32",  "bfloat16", "qint16",
      "quint16",   "uint16",  "complex128", "float16", "resource", "variant", "uint32",   "uint64"};
  if (code > kReferenceOffset) code -= kReferenceOffset;
  return code >= 0 && code < std::ssize(kNames) ? kNames[code] : absl::StrCat("number ", code);
}

std::vector<int64_t> ListOf(const Sizes& sizes) {
  std::vector<int64_t> list;
  for (const Sizes::Size& size : sizes.sizes()) list.push_back(size.size());
  return list;
}

HostTensor ListedElements(const Tensor& tensor, DType dtype) {
  const auto of = [&]<typename T>(const google::protobuf::RepeatedField<T>& list) {
    return HostTensor::Of<T>(dtype, {list.size()}, absl::Span<const T>(list.data(), list.size()));
  };
  if (IsHalf(dtype)) return of(tensor.halves());  // Their bits.
  switch (dtype) {
    case DType::kFloat32: return of(tensor.floats());
    case DType::kFloat64: return of(tensor.doubles());
    case DType::kInt64: return of(tensor.longs());
    case DType::kBool: return of(tensor.flags());
    case DType::kUint32: return of(tensor.unsigned_integers());
    case DType::kUint64: return of(tensor.unsigned_longs());
    default: return of(tensor.integers());
  }
}

}  // namespace

const Attribute& AttributeOf(const Node& node, absl::string_view name) {
  for (const Node::Entry& entry : node.attributes()) {
    if (entry.name() == name) return entry.value();
  }
  return Attribute::default_instance();
}

Operation::Settings SettingsOf(const Node& node) {
  Operation::Settings settings;
  for (const Node::Entry& entry : node.attributes()) {
    const Attribute& value = entry.value();
    const Attribute::List& list = value.list();
    const auto set = [&](Operation::Setting setting) {
      settings[entry.name()] = std::move(setting);
    };
    if (value.has_text()) set(value.text());
    if (value.has_integer()) set(value.integer());
    if (value.has_flag()) set(int64_t{value.flag()});
    if (value.has_real()) set(double{value.real()});
    if (value.has_function()) set(value.function().name());
    if (value.has_type())
      DTypeOf(value.type()).ok() ? set(*DTypeOf(value.type())) : set(TypeName(value.type()));
    if (value.has_list()) set(std::vector<int64_t>(list.integers().begin(), list.integers().end()));
    if (!list.reals().empty()) set(std::vector<double>(list.reals().begin(), list.reals().end()));
  }
  return settings;
}

absl::StatusOr<DType> DTypeOf(int code) {
  if (const std::optional<DType> dtype = DTypeNamed(TypeName(code))) return *dtype;
  return Unsupported("the type ", TypeName(code), " is not supported");
}

std::optional<std::vector<int64_t>> SizesOf(const Attribute& attribute) {
  if (!attribute.has_sizes() || attribute.sizes().unknown_rank()) return std::nullopt;
  return ListOf(attribute.sizes());
}

Value* ImportTensor(const Tensor& tensor, ir::Builder& b) {
  const DType dtype = b.Unwrap(DTypeOf(tensor.type()));
  const std::vector<int64_t> sizes = ListOf(tensor.sizes());
  const Shape shape = b.Unwrap(Shape::FromSizes(sizes));
  HostTensor elements = ListedElements(tensor, dtype);
  if (elements.count() > shape.count() ||
      (!tensor.raw().empty() && std::ssize(tensor.raw()) != shape.count() * SizeOf(dtype))) {
    b.Fail(InvalidFile("its elements do not fit its shape"));
  }
  if (!b.status().ok()) return b.Placeholder();
  if (!tensor.raw().empty()) {
    elements = HostTensor::Allocate(dtype, shape);
    tensor.raw().copy(elements.as<char>(), tensor.raw().size());
  }
  if (elements.count() == shape.count()) {
    elements.shape = shape;
    return b.Constant(std::move(elements));
  }
  if (elements.count() == 0) return Term(b, Scalar(b, dtype, 0)).Expand({List(b, sizes)});
  return Term(b, b.Constant(elements))
      .Invoke(ops::kPad, {List(b, {0, shape.count() - elements.count()})}, {PadMode::kEdge})
      .Reshape({List(b, sizes)});
}

}  // namespace tensorflow
}  // namespace vmexe
