// Reads .pdmodel files, and puts their operators into the form of Paddle 3.

#include <algorithm>
#include <climits>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "compiler/frontends/paddle/operator_table.h"
#include "compiler/frontends/paddle/program.pb.h"

namespace vmexe {
namespace paddle {
namespace {

using Setting = Operation::Setting;
using Slots = google::protobuf::RepeatedPtrField<pb::Operator::Slot>;

constexpr int kDenseTensor = 7;
constexpr int kTensorArray = 13;

template <typename To, typename List>
std::vector<To> ListOf(const List& list) {
  return {list.begin(), list.end()};
}

double NumberOf(const pb::Attribute::Scalar& scalar) {
  return scalar.real() + static_cast<double>(scalar.integer() + scalar.flag());
}

std::optional<Setting> SettingOf(const pb::Attribute& a) {
  enum Kind {
    kInt,
    kFloat,
    kString,
    kInts,
    kFloats,
    kBool = 6,
    kBools,
    kBlock,
    kLong,
    kLongs = 11,
    kDoubles,
    kDouble = 15,
    kScalar,
    kScalars
  };
  std::vector<double> numbers;
  switch (a.kind()) {
    case kInt: return int64_t{a.integer()};
    case kFloat: return double{a.real()};
    case kString: return a.text();
    case kInts: return ListOf<int64_t>(a.integers());
    case kFloats: return ListOf<double>(a.reals());
    case kBool: return int64_t{a.flag()};
    case kBools: return ListOf<int64_t>(a.flags());
    case kBlock: return int64_t{a.block()};
    case kLong: return a.long_integer();
    case kLongs: return ListOf<int64_t>(a.long_integers());
    case kDoubles: return ListOf<double>(a.long_reals());
    case kDouble: return a.long_real();
    case kScalar:
      return a.scalar().has_integer() ? Setting(a.scalar().integer())
                                      : Setting(NumberOf(a.scalar()));
    case kScalars:
      for (const pb::Attribute::Scalar& scalar : a.scalars()) numbers.push_back(NumberOf(scalar));
      return numbers;
    default: return std::nullopt;
  }
}

bool IsEmpty(const Setting& setting) {
  return std::visit(
      [](const auto& value) {
        if constexpr (requires { value.empty(); }) return value.empty();
        return false;
      },
      setting);
}

Operation::Settings SettingsOf(const pb::Operator& op, absl::string_view renamings) {
  Operation::Settings settings;
  for (const pb::Attribute& attribute : op.attributes()) {
    if (std::optional<Setting> setting = SettingOf(attribute); setting && !IsEmpty(*setting))
      settings[attribute.name()] = *std::move(setting);
  }
  for (absl::string_view renaming : absl::StrSplit(renamings, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> names = absl::StrSplit(renaming, '=');
    if (settings.contains(names.second)) settings[names.first] = settings[names.second];
  }
  if (const auto dtype = settings.find("dtype");
      dtype != settings.end() && std::holds_alternative<int64_t>(dtype->second)) {
    const int64_t code = std::get<int64_t>(dtype->second);
    dtype->second = absl::StrCat("number ", code);
    if (const absl::StatusOr<DType> known = DTypeOf(code); known.ok()) dtype->second = *known;
    if (code < 0) settings.erase(dtype);
  }
  return settings;
}

Names InSlot(const Slots& slots, absl::string_view name) {
  for (const pb::Operator::Slot& slot : slots) {
    if (slot.name() == name) return ListOf<std::string>(slot.variables());
  }
  return {};
}

// The first of the alternatives that the operator has.
Operand OperandOf(const pb::Operator& op, const Operation::Settings& settings,
                  absl::string_view alternatives) {
  for (absl::string_view name : absl::StrSplit(alternatives, '|')) {
    if (!absl::ConsumePrefix(&name, "@")) {
      if (Names variables = InSlot(op.inputs(), name); !variables.empty())
        return {std::move(variables)};
      continue;
    }
    for (const pb::Attribute& attribute : op.attributes()) {
      if (attribute.name() != name) continue;
      if (attribute.has_variable()) return {{attribute.variable()}};
      if (!attribute.variables().empty()) return {ListOf<std::string>(attribute.variables())};
    }
    if (const auto setting = settings.find(std::string(name)); setting != settings.end())
      return {{}, setting->second};
  }
  return {};
}

class Reader {
 public:
  explicit Reader(const pb::Program& encoded)
      : encoded_(encoded), is_read_(encoded.blocks_size()) {}

  absl::StatusOr<Program> Read() {
    VMEXE_RETURN_IF_ERROR(ReadBlock(0, 0, program_.main));
    for (const auto& [column, name] : feeds_) program_.main.parameters.push_back(name);
    for (const auto& [column, name] : fetches_) program_.main.results.push_back(name);
    program_.output_names = program_.main.results;
    return std::move(program_);
  }

 private:
  absl::Status ReadBlock(int64_t index, int depth, Block& block) {
    if (index < 0 || index >= encoded_.blocks_size() || is_read_[index])
      return InvalidFile("block ", index, " does not exist, or is used twice");
    if (depth > ir::kMaxRegionDepth)
      return Unsupported("blocks nest deeper than the limit of ", ir::kMaxRegionDepth);
    is_read_[index] = true;
    for (const pb::Variable& variable : encoded_.blocks(static_cast<int>(index)).variables()) {
      const bool is_list = variable.type().kind() == kTensorArray;
      if (!is_list && variable.type().kind() != kDenseTensor) continue;
      const pb::TensorType& type =
          (is_list ? variable.type().array() : variable.type().dense()).tensor();
      program_.variables.try_emplace(
          variable.name(), Variable{DTypeOf(type.type()), ListOf<int64_t>(type.sizes()), is_list,
                                    variable.is_weight() && !is_list});
    }
    for (const pb::Operator& op : encoded_.blocks(static_cast<int>(index)).operators()) {
      if (op.type() == "feed" || op.type() == "fetch") {
        AddPort(op);
        continue;
      }
      Node& node = block.nodes.emplace_back(Convert(op));
      if (const auto inner = node.settings.find("sub_block");
          inner != node.settings.end() && std::holds_alternative<int64_t>(inner->second)) {
        VMEXE_RETURN_IF_ERROR(
            ReadBlock(std::get<int64_t>(inner->second), depth + 1, node.blocks.emplace_back()));
      }
    }
    return absl::OkStatus();
  }

  void AddPort(const pb::Operator& op) {
    const bool is_input = op.type() == "feed";
    const Operation::Settings settings = SettingsOf(op, "");
    const int64_t* column =
        settings.contains("col") ? std::get_if<int64_t>(&settings.at("col")) : nullptr;
    for (const std::string& name :
         is_input ? InSlot(op.outputs(), "Out") : InSlot(op.inputs(), "X")) {
      (is_input ? feeds_ : fetches_).emplace(column != nullptr ? *column : 0, name);
    }
  }

  static Node Convert(const pb::Operator& op) {
    Node node = {.type = op.type(), .entry = OperatorWithOldName(op.type()), .is_older = true};
    node.settings = SettingsOf(op, node.entry != nullptr ? node.entry->renamings : "");
    if (node.entry == nullptr) {
      for (const pb::Operator::Slot& slot : op.inputs())
        node.operands.push_back({ListOf<std::string>(slot.variables())});
      for (const pb::Operator::Slot& slot : op.outputs())
        node.outputs.insert(node.outputs.end(), slot.variables().begin(), slot.variables().end());
      return node;
    }
    const std::pair<absl::string_view, absl::string_view> sides =
        absl::StrSplit(node.entry->slots, '>');
    for (absl::string_view alternatives : absl::StrSplit(sides.first, ' ', absl::SkipEmpty()))
      node.operands.push_back(OperandOf(op, node.settings, alternatives));
    for (absl::string_view slot :
         absl::StrSplit(sides.second.empty() ? "Out" : sides.second, ' ', absl::SkipEmpty())) {
      Names names = InSlot(op.outputs(), slot);
      if (names.empty()) names.emplace_back();
      node.outputs.insert(node.outputs.end(), names.begin(), names.end());
    }
    // The list that is written to is an operand only in the newer form.
    if (op.type() == "write_to_array") node.operands[0].variables = {node.outputs[0]};
    return node;
  }

  const pb::Program& encoded_;
  std::vector<bool> is_read_;
  Program program_;
  std::multimap<int64_t, std::string> feeds_;
  std::multimap<int64_t, std::string> fetches_;
};

}  // namespace

absl::StatusOr<DType> DTypeOf(int64_t code) {
  constexpr std::pair<int, DType> kTypes[] = {
      {0, DType::kBool},    {1, DType::kInt16},    {2, DType::kInt32},   {3, DType::kInt64},
      {4, DType::kFloat16}, {5, DType::kFloat32},  {6, DType::kFloat64}, {20, DType::kUint8},
      {21, DType::kInt8},   {22, DType::kBfloat16}};
  for (const auto& [number, dtype] : kTypes) {
    if (number == code) return dtype;
  }
  return Unsupported("type number ", code, " is not supported");
}

absl::StatusOr<Program> ReadProgramDesc(absl::string_view bytes) {
  pb::Program encoded;
  if (bytes.size() > INT_MAX ||
      !encoded.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return InvalidFile("it is a Paddle program that is cut off or damaged");
  }
  return Reader(encoded).Read();
}

}  // namespace paddle
}  // namespace vmexe
