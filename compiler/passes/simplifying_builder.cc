#include "compiler/passes/simplifying_builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/operators.h"
#include "compiler/ir/emit.h"
#include "compiler/passes/folding.h"
#include "compiler/passes/peephole.h"

namespace vmexe {
namespace ir {
namespace {

// Constants up to this size are told apart by content, larger ones by address.
constexpr int64_t kMaxComparedBytes = 512;

// Reading more elements than this one by one is slower than running a kernel.
constexpr int kMaxElementsFromData = 4;

// Each step from one large constant to another would stay in memory until the end of the pass.
constexpr int64_t kMaxElementsFoldedAtOnce = 1 << 14;

std::string KeyOf(const Operator& op, const void* attrs, const Values& operands, int num_results) {
  std::string key = absl::StrCat(op.name, " ", num_results);
  for (const Value* operand : operands) {
    absl::StrAppend(&key, " ", operand != nullptr ? operand->id : -1);
  }
  AttributeList attributes = op.write_attrs(attrs);
  for (Attribute& attribute : attributes) {
    // Printing would round a float.
    if (const float* real = std::get_if<float>(&attribute.value)) {
      attribute.value = int64_t{std::bit_cast<int32_t>(*real)};
    }
  }
  return absl::StrCat(key, " ", vmexe::ToString(attributes));
}

}  // namespace

Value* SimplifyingBuilder::Constant(HostTensor tensor) {
  const int64_t bytes = tensor.byte_size();
  const std::string identity = bytes <= kMaxComparedBytes ? std::string(tensor.as<char>(), bytes)
                                                          : absl::StrCat(absl::Hex(tensor.data));
  Value*& value = constants_[absl::StrCat(TypeString(tensor), identity)];
  if (value == nullptr) value = Builder::Constant(std::move(tensor));
  return value;
}

Values SimplifyingBuilder::InvokeErased(const Operator& op, AttrsPtr attrs, Values operands,
                                        int num_results) {
  if (&op == &ops::kRandom) {
    return Builder::InvokeErased(op, std::move(attrs), std::move(operands), num_results);
  }
  std::string key = KeyOf(op, attrs.get(), operands, num_results);
  if (const auto found = calls_.find(key); found != calls_.end()) {
    const Values& earlier = found->second;
    if (std::ranges::all_of(earlier, [&](const Value* value) { return InScope(value); })) {
      return earlier;
    }
  }
  Values results = Builder::InvokeErased(op, std::move(attrs), std::move(operands), num_results);
  if (!status().ok()) return results;
  results = Simplify(*results[0]->producer);
  calls_[std::move(key)] = results;
  return results;
}

Values SimplifyingBuilder::Simplify(const Node& node) {
  if (std::optional<Values> folded = Fold(node)) return *std::move(folded);
  if (node.outputs.size() > 1) return node.outputs;
  if (Value* packed = InRegisters(node.outputs[0])) return {packed};
  if (Value* simpler = ApplyPeepholeRules(*this, node)) return {simpler};
  return node.outputs;
}

std::optional<Values> SimplifyingBuilder::Fold(const Node& node) {
  if (!IsWorthFolding(node)) return std::nullopt;
  const auto is_pending = [](const Value* input) { return input != nullptr && input->is_pending; };
  const auto is_large = [](const Value* output) {
    return output->type.StaticShape()->count() > kMaxElementsFoldedAtOnce;
  };
  // Whatever reads dequantized weights may rather take them as they are.
  const Value* result = node.outputs[0];
  const bool dequantizes = AppliedFunction(result) == Fn::kDequantize && result->type.rank() >= 2;
  if (dequantizes || folded_bytes_ > kMaxFoldedBytes ||
      std::ranges::any_of(node.inputs, is_pending) || std::ranges::any_of(node.outputs, is_large)) {
    for (Value* output : node.outputs) output->is_pending = true;
    return std::nullopt;
  }
  Values results;
  for (HostTensor& tensor : Evaluate(node, evaluator())) {
    folded_bytes_ += tensor.byte_size();
    results.push_back(Constant(std::move(tensor)));
  }
  if (results.empty()) return std::nullopt;
  return results;
}

Value* SimplifyingBuilder::InRegisters(const Value* value) {
  const Type& type = value->type;
  if (!type.elements) return nullptr;
  const Dims& elements = *type.elements;
  if (std::ranges::any_of(elements, [&](Dim element) { return IsOwnSymbol(element, value); })) {
    return nullptr;
  }
  if (std::ranges::count_if(elements, IsFromData) > kMaxElementsFromData) {
    return nullptr;
  }
  if (type.rank() <= 1) return PackDims(type.dtype, type.rank(), elements);
  if (!AllKnown(elements)) return nullptr;
  std::vector<int64_t> literals;
  for (Dim element : elements) literals.push_back(element.value());
  return Constant(HostTensor::Of<int64_t>(type.dtype, *type.StaticShape(), literals));
}

}  // namespace ir
}  // namespace vmexe
