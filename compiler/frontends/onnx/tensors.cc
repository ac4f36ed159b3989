#include "compiler/frontends/onnx/tensors.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/narrow.h"

namespace vmexe {
namespace onnx {
namespace {

namespace fs = std::filesystem;

constexpr int kExternalLocation = 1;

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

template <typename T>
absl::StatusOr<HostTensor> FromField(const google::protobuf::RepeatedField<T>& field,
                                     const TensorView& type) {
  if (field.size() != type.count()) {
    return InvalidFile(TypeString(type), " is given ", field.size(), " elements");
  }
  // Half-precision floats are stored as their bits.
  HostTensor tensor =
      HostTensor::Of<T>(IsHalf(type.dtype) ? DType::kUint16 : type.dtype, type.shape, field);
  tensor.dtype = type.dtype;
  return tensor;
}

// Elements of fewer than 8 bits are stored as one stream of bits, lowest first.
int StoredBits(DType dtype) { return IsNarrow(dtype) ? BitsOf(dtype) : 8 * SizeOf(dtype); }

int64_t StoredBytes(const TensorView& type) {
  return DivideRoundingUp(type.count() * StoredBits(type.dtype), 8);
}

HostTensor FromBitStream(const uint8_t* stream, const TensorView& type) {
  HostTensor tensor = HostTensor::Allocate(type.dtype, type.shape);
  const int bits = StoredBits(type.dtype);
  for (int64_t i = 0, count = type.count(); i < count; ++i) {
    const int64_t first = i * bits;
    const unsigned window = stream[first / 8] | stream[(first + bits - 1) / 8] << 8;
    tensor.as<uint8_t>()[i] = window >> first % 8 & ((1 << bits) - 1);
  }
  return tensor;
}

absl::StatusOr<HostTensor> FromTypedFields(const Tensor& tensor, const TensorView& type) {
  if (StoredBits(type.dtype) <= 4) {
    TensorView stream;
    stream.dtype = DType::kUint8;
    stream.shape = {StoredBytes(type)};
    VMEXE_ASSIGN_OR_RETURN(const HostTensor bytes, FromField(tensor.int32s(), stream));
    return FromBitStream(bytes.as<uint8_t>(), type);
  }
  switch (type.dtype) {
    case DType::kFloat32: return FromField(tensor.floats(), type);
    case DType::kFloat64: return FromField(tensor.doubles(), type);
    case DType::kInt64: return FromField(tensor.int64s(), type);
    case DType::kUint32:
    case DType::kUint64: return FromField(tensor.uint64s(), type);
    default: return FromField(tensor.int32s(), type);
  }
}

}  // namespace

absl::StatusOr<DType> DTypeOf(int64_t element_type) {
  constexpr const char* kNames[] = {"undefined",
                                    "float32",
                                    "uint8",
                                    "int8",
                                    "uint16",
                                    "int16",
                                    "int32",
                                    "int64",
                                    "string",
                                    "bool",
                                    "float16",
                                    "float64",
                                    "uint32",
                                    "uint64",
                                    "complex64",
                                    "complex128",
                                    "bfloat16",
                                    "float8_e4m3fn",
                                    "float8_e4m3fnuz",
                                    "float8_e5m2",
                                    "float8_e5m2fnuz",
                                    "uint4",
                                    "int4",
                                    "float4_e2m1fn",
                                    "float8_e8m0fnu",
                                    "uint2",
                                    "int2",
                                    "float6_e2m3fn",
                                    "float6_e3m2fn"};
  if (element_type < 0 || element_type >= std::ssize(kNames)) {
    return Unsupported("element type ", element_type, " is not supported");
  }
  if (const std::optional<DType> dtype = DTypeNamed(kNames[element_type])) return *dtype;
  return Unsupported("the element type '", kNames[element_type], "' is not supported");
}

absl::StatusOr<Port> PortOf(const std::string& name, const ValueInfo::TensorType& type) {
  Port port = {name};
  VMEXE_ASSIGN_OR_RETURN(port.dtype, DTypeOf(type.element_type()));
  if (!type.has_shape()) return port;
  port.shape.emplace();
  for (const ValueInfo::Size& size : type.shape().sizes()) {
    port.shape->push_back(size.has_value() && size.value() >= 0
                              ? Port::Size{size.value(), ""}
                              : Port::Size{Port::kDynamic, size.label()});
  }
  return port;
}

TensorReader::TensorReader(const std::string& model_path, Graph& graph) : model_path_(model_path) {
  for (Tensor& tensor : *graph.mutable_initializers()) {
    if (tensor.has_raw())
      taken_[&tensor] = std::make_shared<std::string>(std::move(*tensor.mutable_raw()));
  }
}

absl::StatusOr<HostTensor> TensorReader::Read(const Tensor& tensor,
                                              const std::shared_ptr<const void>& owner) {
  HostTensor result;
  VMEXE_ASSIGN_OR_RETURN(result.dtype, DTypeOf(tensor.element_type()));
  VMEXE_ASSIGN_OR_RETURN(result.shape, Shape::FromSizes(tensor.sizes()));
  const auto taken = taken_.find(&tensor);
  FileContents stored = taken != taken_.end() ? FileContents{*taken->second, taken->second}
                                              : FileContents{tensor.raw(), owner};
  if (tensor.location() == kExternalLocation) {
    VMEXE_ASSIGN_OR_RETURN(stored, ReadExternal(tensor, StoredBytes(result)));
  } else if (!tensor.has_raw()) {
    return FromTypedFields(tensor, result);
  }
  if (std::ssize(stored.bytes) != StoredBytes(result)) {
    return InvalidFile(TypeString(result), " is given ", stored.bytes.size(), " bytes");
  }
  result.data = reinterpret_cast<std::byte*>(const_cast<char*>(stored.bytes.data()));
  result.owner = stored.owner;
  if (StoredBits(result.dtype) < 8) return FromBitStream(result.as<uint8_t>(), result);
  return reinterpret_cast<uintptr_t>(result.data) % result.element_size() == 0
             ? result
             : HostTensor::CopyOf(result);
}

absl::StatusOr<FileContents> TensorReader::ReadExternal(const Tensor& tensor, int64_t bytes) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = bytes;
  for (const Tensor::Entry& entry : tensor.external()) {
    if (entry.key() == "location") location = entry.value();
    if ((entry.key() == "offset" && !absl::SimpleAtoi(entry.value(), &offset)) ||
        (entry.key() == "length" && !absl::SimpleAtoi(entry.value(), &length))) {
      return InvalidFile("its external ", entry.key(), " is '", entry.value(), "'");
    }
  }
  VMEXE_ASSIGN_OR_RETURN(FileContents file, SideFile(location));
  if (offset > file.bytes.size() || length > file.bytes.size() - offset) {
    return InvalidFile("its data lies beyond the end of '", location, "', which may be cut off");
  }
  return file.Part(offset, length);
}

// A model must not be able to pull just any file into its executable. Links may
// lead to where the model's own link leads, as in a Hugging Face cache.
absl::StatusOr<FileContents> TensorReader::SideFile(const std::string& location) {
  if (const auto found = side_files_.find(location); found != side_files_.end()) {
    return found->second;
  }
  if (model_path_.empty()) {
    return InvalidFile("it has external data, so the model must be given by its path");
  }
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model_path_, error).parent_path(), error);
  const fs::path linked_folder = fs::canonical(model_path_, error).parent_path();
  const fs::path named = (folder / location).lexically_normal();
  const fs::path real = fs::weakly_canonical(named, error);
  const bool inside = !folder.empty() && IsWithin(named, folder) &&
                      (IsWithin(real, folder) || real.parent_path() == linked_folder);
  if (error || !inside || absl::StrContains(location, '\0')) {
    return InvalidFile("its external data '", location, "' is outside the model's folder");
  }
  if (fs::exists(real, error) && !fs::is_regular_file(real, error)) {
    return InvalidFile("its external data '", location, "' is not a regular file");
  }
  VMEXE_ASSIGN_OR_RETURN(FileContents file, ReadFile(real, Paging::kOnDemand));
  return side_files_[location] = file;
}

}  // namespace onnx
}  // namespace vmexe
