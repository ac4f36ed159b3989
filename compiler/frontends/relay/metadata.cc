// The root node maps each table's name to an array of nodes. Nodes refer to each
// other by number, and write every field as a string.

#include "compiler/frontends/relay/metadata.h"

#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "nlohmann/json.hpp"

namespace vmexe {
namespace relay {
namespace {

using nlohmann::json;

// What precedes an array's int64 sizes, its int64 length in bytes, and its data.
struct ArrayHeader {
  static constexpr uint64_t kMagic = 0xDD5E40F096B4A13F;

  uint64_t magic;
  uint64_t reserved;
  uint64_t device;
  uint32_t rank;
  uint8_t type_code;  // As in DLPack.
  uint8_t bits;
  uint16_t lanes;
};

absl::StatusOr<DType> DTypeOf(const ArrayHeader& header) {
  constexpr const char* kFamilies[] = {"int", "uint", "float", "handle", "bfloat"};
  const bool is_bool = header.type_code == 1 && header.bits == 1;
  const std::string name =
      is_bool ? "bool"
              : absl::StrCat(header.type_code < std::size(kFamilies) ? kFamilies[header.type_code]
                                                                     : "custom",
                             header.bits);
  const std::optional<DType> dtype = DTypeNamed(name);
  if (!dtype || header.lanes != 1) {
    return Unsupported("a constant has the type ", name, "x", header.lanes);
  }
  return *dtype;
}

absl::StatusOr<HostTensor> DecodeArray(const std::string& base64) {
  auto bytes = std::make_shared<std::string>();
  ArrayHeader header = {};
  if (absl::Base64Unescape(base64, bytes.get()) && bytes->size() >= sizeof(header)) {
    std::memcpy(&header, bytes->data(), sizeof(header));
  }
  const size_t data_offset = sizeof(header) + (size_t{header.rank} + 1) * sizeof(int64_t);
  if (header.magic != ArrayHeader::kMagic || bytes->size() < data_offset) {
    return TypeError("a constant is damaged");
  }
  std::vector<int64_t> sizes(header.rank + 1);
  std::memcpy(sizes.data(), bytes->data() + sizeof(header), sizes.size() * sizeof(int64_t));
  sizes.pop_back();
  HostTensor tensor;
  VMEXE_ASSIGN_OR_RETURN(tensor.dtype, DTypeOf(header));
  VMEXE_ASSIGN_OR_RETURN(tensor.shape, Shape::FromSizes(sizes));
  if (bytes->size() - data_offset != static_cast<size_t>(tensor.byte_size())) {
    return TypeError("a constant of ", TypeString(tensor), " has the wrong length");
  }
  tensor.data = reinterpret_cast<std::byte*>(bytes->data() + data_offset);
  tensor.owner = std::move(bytes);
  return tensor;
}

Attributes IntegerFields(const json& fields) {
  Attributes attributes;
  for (const auto& field : fields.items()) {
    int64_t number = 0;
    if (absl::SimpleAtoi(field.value().get_ref<const std::string&>(), &number)) {
      attributes[field.key()] = {AttributeValue::Kind::kInteger, number,
                                 static_cast<double>(number)};
    }
  }
  return attributes;
}

absl::StatusOr<Metadata> Decode(const json& document) {
  const auto node = [&](const json& number) -> const json& {
    return document.at("nodes").at(number.get_ref<const json::number_unsigned_t&>());
  };
  const json& root = node(document.at("root"));
  Metadata metadata;
  std::map<int64_t, HostTensor> arrays;  // Constants may share one.
  for (size_t i = 0; root.contains("keys") && i < root.at("keys").size(); ++i) {
    const auto& table = root.at("keys").at(i).get_ref<const std::string&>();
    for (const json& entry : node(root.at("data").at(i)).at("data")) {
      if (absl::StartsWith(table, kAttributeTablePrefix)) {
        metadata.attributes[table].push_back(IntegerFields(node(entry).at("attrs")));
      }
      if (table != kConstantTable) continue;
      int64_t number = -1;
      if (!absl::SimpleAtoi(node(entry).at("attrs").at("data").get<std::string>(), &number)) {
        return TypeError("a constant names no array");
      }
      if (!arrays.contains(number)) {
        VMEXE_ASSIGN_OR_RETURN(
            arrays[number],
            DecodeArray(document.at("b64ndarrays").at(number).get_ref<const std::string&>()));
      }
      metadata.constants.push_back(arrays[number]);
    }
  }
  return metadata;
}

}  // namespace

absl::StatusOr<Metadata> ParseMetadata(absl::string_view text) {
  if (absl::StripAsciiWhitespace(text).empty()) return Metadata();
  try {
    return Decode(json::parse(text.begin(), text.end()));
  } catch (const json::exception& error) {
    constexpr size_t kLongest = 200;  // The message may quote a whole array.
    return TypeError("the metadata is malformed: ",
                     absl::string_view(error.what()).substr(0, kLongest));
  }
}

}  // namespace relay
}  // namespace vmexe
