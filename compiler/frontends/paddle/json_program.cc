// Reads the .json programs of Paddle 3.

#include <limits>
#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "compiler/frontends/paddle/operator_table.h"
#include "nlohmann/json.hpp"

namespace vmexe {
namespace paddle {
namespace {

using Json = nlohmann::json;
using Setting = Operation::Setting;

// The kind of an operator, a type or an attribute, without the number of its dialect.
std::string KindOf(const Json& entity) {
  const auto& name = entity.at("#").get_ref<const std::string&>();
  return name.substr(name.find('.') + 1);
}

// The library would convert any real, even one that no integer holds.
int64_t IntegerIn(const Json& value) {
  if (value.is_number_float()) throw std::invalid_argument(value.dump() + " is not an integer");
  return value.get<int64_t>();
}

absl::StatusOr<DType> ElementType(const std::string& kind) {
  constexpr std::pair<const char*, DType> kTypes[] = {
      {"t_bool", DType::kBool},   {"t_i8", DType::kInt8},       {"t_ui8", DType::kUint8},
      {"t_i16", DType::kInt16},   {"t_i32", DType::kInt32},     {"t_i64", DType::kInt64},
      {"t_f16", DType::kFloat16}, {"t_bf16", DType::kBfloat16}, {"t_f32", DType::kFloat32},
      {"t_f64", DType::kFloat64}};
  for (const auto& [name, dtype] : kTypes) {
    if (kind == name) return dtype;
  }
  return Unsupported("the type ", kind, " is not supported");
}

Variable VariableOf(const Json& type) {
  const std::string kind = KindOf(type);
  if (kind != "t_dtensor" && kind != "t_dense_tensor_array") return {};
  std::vector<int64_t> sizes;
  for (const Json& size : type.at("D").at(1).get_ref<const Json::array_t&>())
    sizes.push_back(IntegerIn(size));
  return {ElementType(KindOf(type.at("D").at(0))), sizes, kind != "t_dtensor"};
}

std::optional<Setting> NumberOf(const Json& value) {
  if (value.is_boolean()) return int64_t{value.get<bool>()};
  if (value.is_number_integer()) return value.get<int64_t>();
  return value.is_number() ? std::optional<Setting>(value.get<double>()) : std::nullopt;
}

std::optional<Setting> SingleSetting(const Json& attribute) {
  if (!attribute.is_object()) return NumberOf(attribute);
  if (const auto special = attribute.find("VD"); special != attribute.end()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return *special == "INF"    ? kInfinity
           : *special == "-INF" ? -kInfinity
                                : std::numeric_limits<double>::quiet_NaN();
  }
  const std::string kind = KindOf(attribute);
  const Json& value = attribute.at("D");
  if (kind == "a_scalar") return NumberOf(value.at(1));
  if (!value.is_string()) return NumberOf(value);
  const auto& text = value.get_ref<const std::string&>();
  if (kind != "a_dtype") return text;
  if (absl::StartsWith(text, "Undefined")) return std::nullopt;
  return DTypeNamed(text) ? Setting(*DTypeNamed(text)) : Setting(text);
}

std::optional<Setting> SettingOf(const Json& attribute) {
  const std::string kind = KindOf(attribute);
  if (kind != "a_array" && kind != "a_intarray")
    return attribute.contains("D") || attribute.contains("VD") ? SingleSetting(attribute)
                                                               : std::nullopt;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  for (const Json& element : attribute.at("D")) {
    const Setting number = SingleSetting(element).value_or("");
    if (const auto* integer = std::get_if<int64_t>(&number))
      reals.push_back(static_cast<double>(integers.emplace_back(*integer)));
    if (const auto* real = std::get_if<double>(&number)) reals.push_back(*real);
  }
  return integers.size() == reals.size() ? Setting(integers) : Setting(reals);
}

class Reader {
 public:
  absl::StatusOr<Program> Read(const Json& file) {
    if (file.at("base_code").at("magic") != "pir") return InvalidFile("it is no Paddle program");
    VMEXE_RETURN_IF_ERROR(ReadBlock(file.at("program").at("regions").at(0), 0, program_.main));
    return std::move(program_);
  }

 private:
  // A value whose type is a vector stands for several variables.
  Names Define(const Json& number, const Json& type, std::string name = "") {
    const int64_t id = IntegerIn(number);
    if (id == 0) return {""};
    if (name.empty()) name = absl::StrCat("%", id);
    Names& names = values_[id] = {};
    const bool is_vector = KindOf(type) == "t_vec";
    for (size_t i = 0; i < (is_vector ? type.at("D").size() : 1); ++i) {
      program_.variables[names.emplace_back(is_vector ? absl::StrCat(name, ".", i) : name)] =
          VariableOf(is_vector ? type.at("D").at(i) : type);
    }
    return names;
  }

  absl::Status ReadBlock(const Json& region, int depth, Block& block) {
    if (depth > ir::kMaxRegionDepth)
      return Unsupported("blocks nest deeper than the limit of ", ir::kMaxRegionDepth);
    if (region.at("blocks").empty()) return absl::OkStatus();
    const Json& encoded = region.at("blocks").at(0);
    for (const Json& argument : encoded.at("args"))
      block.parameters.push_back(Define(argument.at("#"), argument.at("TT")).at(0));
    for (const Json& op : encoded.at("ops")) VMEXE_RETURN_IF_ERROR(ReadOperator(op, depth, block));
    return absl::OkStatus();
  }

  absl::Status ReadOperator(const Json& op, int depth, Block& block) {
    Node node = {KindOf(op)};
    if (node.type == "p") {
      // What is not persistable, such as the state of dropout, is not saved and stays absent.
      if (op.contains("OA") && op.at("OA").at(0) == 0) return absl::OkStatus();
      program_.variables[Define(op.at("O").at("%"), op.at("O").at("TT"), op.at("A").at(3)).at(0)]
          .is_weight = true;
      return absl::OkStatus();
    }
    for (const Json& attribute : op.at("A")) {
      if (std::optional<Setting> setting = SettingOf(attribute.at("AT")))
        node.settings[attribute.at("N")] = *std::move(setting);
    }
    Names all;
    for (const Json& input : op.at("I")) {
      const Names& variables =
          node.operands.emplace_back(Operand{values_[IntegerIn(input.at("%"))]}).variables;
      all.insert(all.end(), variables.begin(), variables.end());
    }
    if (ReadWiring(op, node, all, block)) return absl::OkStatus();
    // A trailing underscore says that the result may take an operand's memory.
    node.entry = OperatorNamed(absl::StripSuffix(node.type, "_"));
    for (size_t i = 0; op.contains("regions") && i < op.at("regions").size(); ++i) {
      VMEXE_RETURN_IF_ERROR(
          ReadBlock(op.at("regions").at(i), depth + 1, node.blocks.emplace_back()));
    }
    for (const Json& output : op.at("O")) {
      for (const std::string& name : Define(output.at("%"), output.at("TT")))
        node.outputs.push_back(name);
    }
    if (node.type == "create_array") {  // Whose attribute may leave the type open.
      VMEXE_ASSIGN_OR_RETURN(node.settings["dtype"], program_.variables[node.outputs.at(0)].dtype);
    }
    // Some programs go on to read that operand rather than the result.
    if (absl::EndsWith(node.type, "_") && node.type != "batch_norm_" && !all.empty() &&
        !node.outputs.empty())
      node.overwritten = node.type == "assign_out_" ? all.back() : all[0];
    block.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  // The operators that only name values.
  bool ReadWiring(const Json& op, const Node& node, const Names& inputs, Block& block) {
    const auto output = [&](size_t index) -> const Json& { return op.at("O").at(index); };
    const auto name = [&] { return std::get<std::string>(node.settings.at("name")); };
    const bool is_builtin = op.at("#").get_ref<const std::string&>().starts_with("0.");
    if (node.type == "data" || node.type == "feed") {
      program_.main.parameters.push_back(
          Define(output(0).at("%"), output(0).at("TT"), name()).at(0));
    } else if (node.type == "fetch") {
      program_.main.results.push_back(inputs.at(0));
      program_.output_names.push_back(name());
    } else if (node.type == "yield") {
      block.results = inputs;
    } else if (is_builtin && node.type == "combine") {
      values_[IntegerIn(output(0).at("%"))] = inputs;
    } else if (is_builtin && node.type == "split") {
      for (size_t i = 0; i < inputs.size(); ++i)
        values_[IntegerIn(output(i).at("%"))] = {inputs[i]};
    } else if (is_builtin && node.type == "slice") {
      values_[IntegerIn(output(0).at("%"))] = {
          inputs.at(std::get<int64_t>(node.settings.at("index")))};
    } else {
      return is_builtin && node.type == "shadow_output";
    }
    values_[0] = {};  // Which stands for an absent operand.
    return true;
  }

  Program program_;
  std::map<int64_t, Names> values_;
};

}  // namespace

absl::StatusOr<Program> ReadJsonProgram(absl::string_view text) {
  // Each access checks the structure, and throws if it is not as expected.
  try {
    return Reader().Read(Json::parse(text.begin(), text.end()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return InvalidFile("it is not a Paddle program, or is cut off or damaged: ", error.what());
  }
}

}  // namespace paddle
}  // namespace vmexe
