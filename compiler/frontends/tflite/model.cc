#include "compiler/frontends/tflite/model.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compiler/frontends/tflite/operator_table.h"
#include "compiler/frontends/tflite/options.h"
#include "compiler/frontends/tflite/tflite_generated.h"

namespace vmexe {
namespace tflite {
namespace {

constexpr int kComplex64 = 8;
constexpr int kInt4 = 17;
constexpr int kCustomOperator = 32;

// Copies bytes, because the verifier does not check the alignment of 8-byte elements.
template <typename To, typename From>
std::vector<To> ListOf(const flatbuffers::Vector<From>* encoded) {
  std::vector<From> list(encoded != nullptr ? encoded->size() : 0);
  if (!list.empty()) std::memcpy(list.data(), encoded->Data(), list.size() * sizeof(From));
  return {list.begin(), list.end()};
}

template <typename Table>
size_t CountOf(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables) {
  return tables != nullptr ? tables->size() : 0;
}

absl::string_view BytesOf(const flatbuffers::Vector<uint8_t>* bytes) {
  return bytes != nullptr
             ? absl::string_view(reinterpret_cast<const char*>(bytes->data()), bytes->size())
             : "";
}

absl::Status CheckQuantization(const fb::Quantization& encoded, Tensor& tensor) {
  if (encoded.scheme() != 0)
    return Unsupported("blockwise and custom quantization are not supported");
  // Converters leave ranges on float tensors too.
  if (!IsInteger(*tensor.dtype) || encoded.scales() == nullptr || encoded.scales()->size() == 0)
    return absl::OkStatus();
  Quantization& q = tensor.quantization;
  q = {ListOf<float>(encoded.scales()), ListOf<int64_t>(encoded.zero_points()), encoded.axis()};
  // A bias has the scale of its sums, whatever it says.
  if (SizeOf(*tensor.dtype) >= 4) return absl::OkStatus();
  if (!IsByte(*tensor.dtype))
    return Unsupported("quantization to ", Name(*tensor.dtype), " is not supported");
  if (q.zero_points.size() == 1) q.zero_points.resize(q.scales.size(), q.zero_points[0]);
  if (q.scales.size() == 1) q.axis = 0;
  if (q.zero_points.size() != q.scales.size() ||
      (q.scales.size() > 1 && (q.axis < 0 || q.axis >= std::ssize(tensor.sizes) ||
                               tensor.sizes[q.axis] != std::ssize(q.scales)))) {
    return InvalidFile("the numbers of its scales, zero points and channels differ");
  }
  const IntegerRange range = RangeOf(*tensor.dtype);
  for (size_t i = 0; i < q.scales.size(); ++i) {
    if (!std::isfinite(q.scales[i]) || q.scales[i] < 0)
      return OutOfRange("its scale is ", q.scales[i]);
    if (q.zero_points[i] < range.min || q.zero_points[i] > range.max) {
      return OutOfRange("its zero point ", q.zero_points[i], " does not fit ", Name(*tensor.dtype));
    }
  }
  return absl::OkStatus();
}

class Reader {
 public:
  Reader(absl::string_view file, flatbuffers::Verifier& verifier)
      : file_(file), model_(*fb::GetModel(file.data())), verifier_(verifier) {}

  absl::StatusOr<std::vector<Graph>> Read() {
    if (model_.version() != 3)
      return Unsupported("version ", model_.version(), " of the format is not supported");
    if (CountOf(model_.graphs()) == 0) return InvalidFile("it has no graph");
    std::vector<Graph> graphs;
    for (const fb::Graph* encoded : *model_.graphs())
      VMEXE_RETURN_IF_ERROR(ReadGraph(*encoded, graphs.emplace_back()));
    return graphs;
  }

 private:
  absl::Status ReadGraph(const fb::Graph& encoded, Graph& graph) {
    for (size_t i = 0; i < CountOf(encoded.tensors()); ++i) {
      VMEXE_RETURN_IF_ERROR(ReadTensor(*encoded.tensors()->Get(i), graph.tensors.emplace_back()));
    }
    VMEXE_ASSIGN_OR_RETURN(graph.inputs, ReadIndices(encoded.inputs(), 0, graph));
    VMEXE_ASSIGN_OR_RETURN(graph.outputs, ReadIndices(encoded.outputs(), 0, graph));
    for (size_t i = 0; i < CountOf(encoded.operators()); ++i) {
      const fb::Operator& op = *encoded.operators()->Get(i);
      Node& node = graph.nodes.emplace_back();
      VMEXE_ASSIGN_OR_RETURN(node.inputs, ReadIndices(op.inputs(), -1, graph));
      VMEXE_ASSIGN_OR_RETURN(node.outputs, ReadIndices(op.outputs(), 0, graph));
      VMEXE_RETURN_IF_ERROR(ReadKind(op, node));
    }
    return absl::OkStatus();
  }

  static absl::StatusOr<std::vector<int>> ReadIndices(const flatbuffers::Vector<int32_t>* encoded,
                                                      int lowest, const Graph& graph) {
    std::vector<int> indices = ListOf<int>(encoded);
    for (int index : indices) {
      if (index < lowest || index >= std::ssize(graph.tensors))
        return InvalidFile("tensor ", index, " does not exist");
    }
    return indices;
  }

  absl::Status ReadKind(const fb::Operator& op, Node& node) {
    if (op.code() >= CountOf(model_.codes()))
      return InvalidFile("operator code ", op.code(), " does not exist");
    const fb::Code& code = *model_.codes()->Get(op.code());
    const int builtin = std::max<int>(code.builtin(), code.small_builtin());
    const bool is_custom = builtin == kCustomOperator;
    node.name = is_custom ? flatbuffers::GetString(code.custom_name()) : BuiltinName(builtin);
    node.entry = OperatorFor(builtin, node.name);
    if (node.entry == nullptr) return absl::OkStatus();
    const absl::StatusOr<Operation::Settings> options =
        is_custom ? ReadCustomOptions(BytesOf(op.custom_options()))
                  : ReadOptions(reinterpret_cast<const flatbuffers::Table*>(op.options()),
                                node.entry->options, verifier_);
    node.options = options.value_or(Operation::Settings());
    return WithContext(options.status(), node.name);
  }

  absl::Status ReadTensor(const fb::Tensor& encoded, Tensor& tensor) const {
    tensor = {.name = flatbuffers::GetString(encoded.name()),
              .dtype = DTypeOf(encoded.type()),
              .is_complex = encoded.type() == kComplex64,
              .is_int4 = encoded.type() == kInt4,
              .sizes = ListOf<int64_t>(encoded.sizes()),
              .is_variable = encoded.is_variable()};
    if (tensor.is_complex || tensor.is_int4)
      tensor.dtype = tensor.is_complex ? DType::kUint64 : DType::kInt8;
    if (encoded.has_rank() || !tensor.sizes.empty()) {
      tensor.signature = ListOf<int64_t>(encoded.signature());
      if (tensor.signature->empty()) tensor.signature = tensor.sizes;
    }
    if (encoded.sparsity() != nullptr)
      tensor.dtype = Unsupported("sparse tensors are not supported");
    if (encoded.side_file() != 0)
      tensor.dtype = Unsupported("weights in another file are not supported");
    if (tensor.dtype.ok() && encoded.quantization() != nullptr) {
      if (absl::Status status = CheckQuantization(*encoded.quantization(), tensor); !status.ok())
        tensor.dtype = std::move(status);
    }
    if (encoded.buffer() == 0) return absl::OkStatus();
    if (encoded.buffer() >= CountOf(model_.buffers()))
      return InvalidFile("buffer ", encoded.buffer(), " does not exist");
    const fb::Buffer& buffer = *model_.buffers()->Get(encoded.buffer());
    if (buffer.offset() > file_.size() || buffer.length() > file_.size() - buffer.offset())
      return InvalidFile("it is cut off");
    tensor.bytes = buffer.offset() > 1 ? file_.substr(buffer.offset(), buffer.length())
                                       : BytesOf(buffer.bytes());
    return absl::OkStatus();
  }

  absl::string_view file_;
  const fb::Model& model_;
  flatbuffers::Verifier& verifier_;
};

}  // namespace

absl::StatusOr<DType> DTypeOf(int code) {
  constexpr const char* kNames[] = {"float32", "float16",    "int32",  "uint8",     "int64",
                                    "string",  "bool",       "int16",  "complex64", "int8",
                                    "float64", "complex128", "uint64", "resource",  "variant",
                                    "uint32",  "uint16",     "4-bit",  "bfloat16"};
  const std::string name =
      code >= 0 && code < std::ssize(kNames) ? kNames[code] : absl::StrCat("number ", code);
  if (const std::optional<DType> dtype = DTypeNamed(name)) return *dtype;
  return Unsupported("the type ", name, " is not supported");
}

std::string ResourceName(const Operation::Settings& options) {
  const auto& container = std::get<std::string>(options.at("container"));
  return absl::StrCat(container, container.empty() ? "" : "/",
                      std::get<std::string>(options.at("name")));
}

absl::StatusOr<HostTensor> Tensor::Contents() const {
  VMEXE_RETURN_IF_ERROR(dtype.status());
  VMEXE_ASSIGN_OR_RETURN(const Shape shape, Shape::FromSizes(sizes));
  const int64_t expected =
      is_int4 ? DivideRoundingUp(shape.count(), 2) : shape.count() * SizeOf(*dtype);
  if (std::ssize(bytes) < expected)
    return InvalidFile("it has ", bytes.size(), " bytes, and needs ", expected);
  HostTensor contents = HostTensor::Allocate(*dtype, shape);
  if (!is_int4) bytes.copy(contents.as<char>(), expected);
  for (int64_t i = 0; is_int4 && i < shape.count(); ++i) {
    contents.as<int8_t>()[i] = static_cast<int8_t>(
        static_cast<int8_t>(static_cast<uint8_t>(bytes[i / 2]) << (i % 2 == 0 ? 4 : 0)) >> 4);
  }
  return contents;
}

absl::StatusOr<std::vector<Graph>> ReadGraphs(const SourceModel& source) {
  const absl::string_view file = source.contents.bytes;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()),
                                 std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!fb::VerifyModelBuffer(verifier))
    return InvalidFile(source.Name(), " is a TFLite model that is cut off or damaged");
  absl::StatusOr<std::vector<Graph>> graphs = Reader(file, verifier).Read();
  if (!graphs.ok()) return WithContext(graphs.status(), source.Name());
  return graphs;
}

}  // namespace tflite
}  // namespace vmexe
