#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "absl/strings/match.h"
#include "bytecode/file_format.h"
#include "bytecode/operators.h"
#include "bytecode/vmexe_generated.h"

namespace vmexe {
namespace {

absl::string_view Text(const flatbuffers::String* text) {
  return text != nullptr ? absl::string_view(text->c_str(), text->size()) : "";
}

absl::StatusOr<DType> DecodeDType(const flatbuffers::String* name) {
  if (const std::optional<DType> dtype = DTypeNamed(Text(name))) return *dtype;
  return Unsupported("unknown dtype '", Text(name), "'");
}

// Copies bytes, because the FlatBuffers verifier checks only that a vector's
// length is aligned, and not its 8-byte elements.
template <typename Element, typename Vector>
Element ElementAt(const Vector& vector, size_t index) {
  Element element;
  std::memcpy(&element, vector.Data() + index * sizeof(Element), sizeof(Element));
  return element;
}

std::vector<int64_t> DecodeIntegers(const flatbuffers::Vector<int64_t>& encoded) {
  std::vector<int64_t> integers(encoded.size());
  for (size_t i = 0; i < integers.size(); ++i) integers[i] = ElementAt<int64_t>(encoded, i);
  return integers;
}

Operands DecodeOperands(const flatbuffers::Vector<const fb::Operand*>& encoded) {
  Operands operands;
  for (size_t i = 0; i < encoded.size(); ++i) {
    const auto operand = ElementAt<fb::Operand>(encoded, i);
    operands.push_back({static_cast<Bank>(operand.bank()), operand.last_use(), operand.index()});
  }
  return operands;
}

template <typename Encoded, typename Item, typename Decoder>
absl::Status DecodeList(const flatbuffers::Vector<flatbuffers::Offset<Encoded>>* encoded,
                        std::vector<Item>& items, const Decoder& decode) {
  if (encoded == nullptr) return absl::OkStatus();
  items.reserve(encoded->size());
  for (const Encoded* element : *encoded) {
    VMEXE_ASSIGN_OR_RETURN(Item item, decode(element));
    items.push_back(std::move(item));
  }
  return absl::OkStatus();
}

absl::StatusOr<Attribute> DecodeAttribute(const fb::Attribute* encoded) {
  const std::string name = encoded->name()->str();
  if (encoded->integer().has_value()) return Attribute{name, *encoded->integer()};
  if (encoded->real().has_value()) return Attribute{name, *encoded->real()};
  if (encoded->text() != nullptr) return Attribute{name, encoded->text()->str()};
  if (encoded->integers() != nullptr) return Attribute{name, DecodeIntegers(*encoded->integers())};
  return InvalidFile("attribute '", name, "' has no value");
}

absl::StatusOr<Instruction> DecodeInstruction(const fb::Instruction* encoded) {
  Instruction instruction;
  instruction.opcode = static_cast<Opcode>(encoded->opcode());
  instruction.immediate = encoded->immediate();
  instruction.inputs = DecodeOperands(*encoded->inputs());
  instruction.outputs = DecodeOperands(*encoded->outputs());
  instruction.origin = std::string(Text(encoded->origin()));
  if (instruction.opcode != Opcode::kInvoke) return instruction;
  instruction.op = OperatorNamed(Text(encoded->op()));
  if (instruction.op == nullptr) {
    return Unsupported("unknown operator '", Text(encoded->op()), "'; upgrade vmexe");
  }
  AttributeList attributes;
  VMEXE_RETURN_IF_ERROR(DecodeList(encoded->attributes(), attributes, DecodeAttribute));
  VMEXE_ASSIGN_OR_RETURN(instruction.attrs, instruction.op->read_attrs(attributes));
  return instruction;
}

absl::StatusOr<RegisterType> DecodeRegisterType(const flatbuffers::String* name) {
  if (Text(name) == kIntegerTypeName) return RegisterType();
  VMEXE_ASSIGN_OR_RETURN(const DType dtype, DecodeDType(name));
  return RegisterType(dtype);
}

absl::StatusOr<Function> DecodeFunction(const fb::Function* encoded) {
  Function function;
  function.name = encoded->name()->str();
  function.num_integer_registers = encoded->num_integer_registers();
  function.parameters = DecodeOperands(*encoded->parameters());
  VMEXE_RETURN_IF_ERROR(
      DecodeList(encoded->tensor_registers(), function.tensor_registers, DecodeDType));
  VMEXE_RETURN_IF_ERROR(DecodeList(encoded->results(), function.results, DecodeRegisterType));
  VMEXE_RETURN_IF_ERROR(DecodeList(encoded->code(), function.code, DecodeInstruction));
  return function;
}

absl::StatusOr<Port> DecodePort(const fb::Port* encoded) {
  Port port;
  port.name = encoded->name()->str();
  port.role = static_cast<Port::Role>(encoded->role());
  VMEXE_ASSIGN_OR_RETURN(port.dtype, DecodeDType(encoded->dtype()));
  if (encoded->shape() == nullptr) return port;
  port.shape.emplace();
  for (const fb::Size* size : *encoded->shape()) {
    port.shape->push_back({size->value(), size->label()->str()});
  }
  return port;
}

absl::StatusOr<HostTensor> DecodeConstant(const fb::Constant* encoded, absl::string_view weights,
                                          const std::shared_ptr<const void>& owner) {
  HostTensor constant;
  VMEXE_ASSIGN_OR_RETURN(constant.dtype, DecodeDType(encoded->dtype()));
  VMEXE_ASSIGN_OR_RETURN(constant.shape, Shape::FromSizes(DecodeIntegers(*encoded->shape())));
  const auto* layout = std::ranges::find(kLayoutNames, Text(encoded->layout()));
  if (layout == std::end(kLayoutNames)) {
    return Unsupported("unknown layout '", Text(encoded->layout()), "'; upgrade vmexe");
  }
  constant.layout = static_cast<Layout>(layout - kLayoutNames);
  if (constant.layout == Layout::kPanels16 &&
      (constant.rank() < 2 || !CanBePacked(constant.dtype))) {
    return InvalidFile("a packed constant is not a matrix of float32, bfloat16 or int8");
  }
  const int64_t offset = encoded->offset();
  if (offset < 0 || offset % kAlignment != 0 ||
      constant.byte_size() > std::ssize(weights) - offset) {
    return InvalidFile("a constant lies outside the weights");
  }
  constant.data = reinterpret_cast<std::byte*>(const_cast<char*>(weights.data())) + offset;
  constant.owner = owner;
  return constant;
}

absl::StatusOr<FileHeader> ReadHeader(absl::string_view file) {
  if (!absl::StartsWith(file, kFileMagic)) return InvalidFile("this is not a .vmexe file");
  FileHeader header;
  if (file.size() < sizeof(header)) return InvalidFile("the file is cut off in its header");
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.version != kFormatVersion) {
    return Unsupported(
        "the file has format version ", header.version, " and this build reads ", kFormatVersion,
        header.version > kFormatVersion ? "; upgrade vmexe" : "; compile the model again");
  }
  const uint64_t rest = file.size() - sizeof(header);
  if (header.program_bytes > rest || header.weight_bytes != rest - header.program_bytes) {
    return InvalidFile("the file has ", file.size(), " bytes, but its header promises ",
                       sizeof(header) + header.program_bytes + header.weight_bytes,
                       "; it is cut off or damaged");
  }
  if (header.program_bytes % kAlignment != 0 ||
      header.program_bytes >= FLATBUFFERS_MAX_BUFFER_SIZE || header.reserved[0] != 0 ||
      header.reserved[1] != 0) {
    return InvalidFile("the header is damaged");
  }
  return header;
}

}  // namespace

absl::Status CheckSums(absl::string_view file) {
  VMEXE_ASSIGN_OR_RETURN(const FileHeader header, ReadHeader(file));
  const char* program = file.data() + sizeof(header);
  if (XXH3_64bits(program, header.program_bytes) != header.program_checksum) {
    return InvalidFile("the program is damaged: its checksum does not match");
  }
  if (XXH3_64bits(program + header.program_bytes, header.weight_bytes) != header.weight_checksum) {
    return InvalidFile("the weights are damaged: their checksum does not match");
  }
  return absl::OkStatus();
}

absl::StatusOr<Program> ParseProgram(absl::string_view file,
                                     const std::shared_ptr<const void>& owner) {
  VMEXE_RETURN_IF_ERROR(CheckSums(file));
  VMEXE_ASSIGN_OR_RETURN(const FileHeader header, ReadHeader(file));
  const absl::string_view section = file.substr(sizeof(header), header.program_bytes);
  const absl::string_view weights = file.substr(sizeof(header) + header.program_bytes);

  // A table takes at least 4 bytes, unless a file reuses tables to blow up its size.
  constexpr int kMaxDepth = 8;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(section.data()), section.size(),
                                 kMaxDepth, section.size() / 4);
  if (!fb::VerifyProgramBuffer(verifier)) return InvalidFile("the program is malformed");
  const fb::Program* encoded = fb::GetProgram(section.data());

  Program program;
  VMEXE_RETURN_IF_ERROR(DecodeList(encoded->functions(), program.functions, DecodeFunction));
  VMEXE_RETURN_IF_ERROR(DecodeList(
      encoded->constants(), program.constants,
      [&](const fb::Constant* constant) { return DecodeConstant(constant, weights, owner); }));
  VMEXE_RETURN_IF_ERROR(DecodeList(encoded->inputs(), program.inputs, DecodePort));
  VMEXE_RETURN_IF_ERROR(DecodeList(encoded->outputs(), program.outputs, DecodePort));
  for (const fb::Note* note : *encoded->metadata()) {
    program.metadata[note->key()->str()] = note->value()->str();
  }
  return program;
}

}  // namespace vmexe
