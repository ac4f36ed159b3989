#include <xxhash.h>

#include <type_traits>
#include <utility>
#include <variant>

#include "bytecode/file_format.h"
#include "bytecode/vmexe_generated.h"

namespace vmexe {
namespace {

using flatbuffers::Offset;

absl::string_view PaddingAfter(size_t bytes) {
  static constexpr char kZeros[kAlignment] = {};
  return {kZeros, -bytes % kAlignment};
}

class Encoder {
 public:
  std::string Encode(const Program& program, const std::vector<int64_t>& offsets) {
    auto offset = offsets.begin();
    const auto functions =
        List(program.functions, [&](const Function& function) { return Encode(function); });
    const auto constants = List(
        program.constants, [&](const TensorView& constant) { return Encode(constant, *offset++); });
    const auto inputs = List(program.inputs, [&](const Port& port) { return Encode(port); });
    const auto outputs = List(program.outputs, [&](const Port& port) { return Encode(port); });
    const auto metadata =
        List(std::vector(program.metadata.begin(), program.metadata.end()), [&](const auto& note) {
          const auto key = Text(note.first);
          return fb::CreateNote(builder_, key, Text(note.second));
        });
    builder_.Finish(fb::CreateProgram(builder_, functions, constants, inputs, outputs, metadata));
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  template <typename Item, typename ItemEncoder>
  Offset<flatbuffers::Vector<std::invoke_result_t<ItemEncoder, Item>>> List(
      const std::vector<Item>& items, const ItemEncoder& encode) {
    std::vector<std::invoke_result_t<ItemEncoder, Item>> encoded;
    encoded.reserve(items.size());
    for (const Item& item : items) encoded.push_back(encode(item));
    return builder_.CreateVector(encoded);
  }

  Offset<flatbuffers::String> Text(absl::string_view text) {
    return builder_.CreateSharedString(text.data(), text.size());
  }

  Offset<flatbuffers::Vector<const fb::Operand*>> Encode(const Operands& operands) {
    std::vector<fb::Operand> encoded;
    for (const Operand& operand : operands) {
      encoded.emplace_back(operand.index, static_cast<uint8_t>(operand.bank), operand.last_use);
    }
    return builder_.CreateVectorOfStructs(encoded);
  }

  Offset<fb::Attribute> Encode(const Attribute& attribute) {
    const auto name = Text(attribute.name);
    if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
      return fb::CreateAttribute(builder_, name, *integer);
    }
    if (const auto* real = std::get_if<float>(&attribute.value)) {
      return fb::CreateAttribute(builder_, name, flatbuffers::nullopt, *real);
    }
    if (const auto* text = std::get_if<std::string>(&attribute.value)) {
      return fb::CreateAttribute(builder_, name, flatbuffers::nullopt, flatbuffers::nullopt,
                                 Text(*text));
    }
    return fb::CreateAttribute(
        builder_, name, flatbuffers::nullopt, flatbuffers::nullopt, 0,
        builder_.CreateVector(std::get<std::vector<int64_t>>(attribute.value)));
  }

  Offset<fb::Instruction> Encode(const Instruction& instruction) {
    const Operator* op = instruction.op;
    const auto inputs = Encode(instruction.inputs);
    const auto outputs = Encode(instruction.outputs);
    const auto name = op != nullptr ? Text(op->name) : 0;
    const auto attributes =
        op != nullptr ? List(op->write_attrs(instruction.attrs.get()),
                             [&](const Attribute& attribute) { return Encode(attribute); })
                      : 0;
    const auto origin = instruction.origin.empty() ? 0 : Text(instruction.origin);
    return fb::CreateInstruction(builder_, static_cast<uint8_t>(instruction.opcode),
                                 instruction.immediate, inputs, outputs, name, attributes, origin);
  }

  Offset<fb::Function> Encode(const Function& function) {
    const auto name = Text(function.name);
    const auto registers =
        List(function.tensor_registers, [&](DType dtype) { return Text(Name(dtype)); });
    const auto parameters = Encode(function.parameters);
    const auto results = List(function.results, [&](RegisterType type) {
      return Text(type ? Name(*type) : kIntegerTypeName);
    });
    const auto code =
        List(function.code, [&](const Instruction& instruction) { return Encode(instruction); });
    return fb::CreateFunction(builder_, name, registers, function.num_integer_registers, parameters,
                              results, code);
  }

  Offset<fb::Constant> Encode(const TensorView& constant, int64_t offset) {
    const auto dtype = Text(Name(constant.dtype));
    const auto shape = builder_.CreateVector(constant.shape.begin(), constant.rank());
    const auto layout = Text(kLayoutNames[std::to_underlying(constant.layout)]);
    return fb::CreateConstant(builder_, dtype, shape, layout, offset);
  }

  Offset<fb::Port> Encode(const Port& port) {
    const auto name = Text(port.name);
    const auto dtype = Text(Name(port.dtype));
    const auto shape = port.shape
                           ? List(*port.shape,
                                  [&](const Port::Size& size) {
                                    return fb::CreateSize(builder_, size.value, Text(size.label));
                                  })
                           : 0;
    return fb::CreatePort(builder_, name, dtype, shape, static_cast<uint8_t>(port.role));
  }

  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace

SerializedProgram::SerializedProgram(const Program& program) : pieces_(2) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash(XXH3_createState(),
                                                                      XXH3_freeState);
  XXH3_64bits_reset(hash.get());
  std::vector<int64_t> offsets;
  for (const TensorView& constant : program.constants) {
    offsets.push_back(static_cast<int64_t>(header_.weight_bytes));
    const absl::string_view bytes(constant.as<char>(), constant.byte_size());
    for (absl::string_view piece : {bytes, PaddingAfter(bytes.size())}) {
      XXH3_64bits_update(hash.get(), piece.data(), piece.size());
      header_.weight_bytes += piece.size();
      pieces_.push_back(piece);
    }
  }
  program_section_ = Encoder().Encode(program, offsets);
  absl::StrAppend(&program_section_, PaddingAfter(program_section_.size()));

  kFileMagic.copy(header_.magic, sizeof(header_.magic));
  header_.version = kFormatVersion;
  header_.program_bytes = program_section_.size();
  header_.program_checksum = XXH3_64bits(program_section_.data(), program_section_.size());
  header_.weight_checksum = XXH3_64bits_digest(hash.get());
  pieces_[0] = {reinterpret_cast<const char*>(&header_), sizeof(header_)};
  pieces_[1] = program_section_;
}

}  // namespace vmexe
