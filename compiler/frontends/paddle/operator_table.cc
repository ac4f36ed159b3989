#include "compiler/frontends/paddle/operator_table.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_split.h"

namespace vmexe {
namespace paddle {
namespace {

constexpr OperatorEntry kControlOperators[] = {
    {"if", "", nullptr},
    {"while", "while", nullptr, "Condition"},
    {"", "conditional_block", nullptr, "Cond"},
};

struct Table {
  Table() {
    for (OperatorEntries entries :
         {OperatorEntries(kControlOperators), DetectionOperators(), ElementwiseOperators(),
          IndexingOperators(), MovementOperators(), NetworkOperators(), ReductionOperators(),
          WindowOperators()}) {
      for (const OperatorEntry& entry : entries) {
        if (*entry.name != '\0') by_name[entry.name] = &entry;
        for (absl::string_view name : absl::StrSplit(entry.old_names, ' ', absl::SkipEmpty()))
          by_old_name[name] = &entry;
      }
    }
  }

  using Index = HashMap<absl::string_view, const OperatorEntry*>;
  Index by_name;
  Index by_old_name;
};

const Table& TheTable() {
  static const auto* const kTable = new Table();
  return *kTable;
}

const OperatorEntry* Find(const Table::Index& index, absl::string_view name) {
  const auto found = index.find(name);
  return found != index.end() ? found->second : nullptr;
}

Values SingleTensors(ir::Builder& b, const std::vector<Values>& operands) {
  Values singles;
  for (const Values& parts : operands) {
    const auto is_number = [](const Value* part) {
      return IsInteger(part->type.dtype) && (!part->type.shape || part->type.rank() <= 1);
    };
    const bool joins = parts.size() > 1 && std::ranges::all_of(parts, is_number);
    singles.push_back(parts.size() == 1 ? parts[0]
                      : joins
                          ? static_cast<Value*>(Join(b, ir::Arguments(parts.begin(), parts.end())))
                          : nullptr);
  }
  return singles;
}

}  // namespace

NodeContext::NodeContext(ir::Builder& builder, const Node& node, std::vector<Values> operands,
                         TensorLists& lists)
    : Operation(builder, SingleTensors(builder, operands), node.settings,
                static_cast<int>(node.outputs.size())),
      node_(node),
      operands_(std::move(operands)),
      lists_(lists) {}

Values NodeContext::Parts(int index) const {
  return index < std::ssize(operands_) && !operands_[index].empty() ? operands_[index]
                                                                    : Values{Input(index)};
}

Value* ConstantOf(ir::Builder& b, const Operation::Setting& numbers) {
  if (const auto* integer = std::get_if<int64_t>(&numbers))
    return b.Constant(HostTensor::Of<int64_t>(DType::kInt64, {}, {*integer}));
  if (const auto* real = std::get_if<double>(&numbers)) return Scalar(b, DType::kFloat64, *real);
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&numbers)) return List(b, *integers);
  if (const auto* reals = std::get_if<std::vector<double>>(&numbers))
    return b.Constant(HostTensor::Of<double>(DType::kFloat64, {std::ssize(*reals)}, *reals));
  b.Fail(InvalidFile("an attribute is not a number"));
  return b.Placeholder();
}

const OperatorEntry* OperatorNamed(absl::string_view name) {
  return Find(TheTable().by_name, name);
}
const OperatorEntry* OperatorWithOldName(absl::string_view name) {
  return Find(TheTable().by_old_name, name);
}

Names OperatorNames() {
  std::set<std::string> names;
  for (const Table::Index* index : {&TheTable().by_name, &TheTable().by_old_name}) {
    for (const auto& [name, entry] : *index) names.emplace(name);
  }
  return {names.begin(), names.end()};
}

}  // namespace paddle
}  // namespace vmexe
