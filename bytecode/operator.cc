#include "bytecode/operator.h"

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace vmexe {
namespace {

struct Entry {
  char letter;
  bool optional = false;
  bool repeated = false;
};
using Entries = std::vector<Entry>;

Entries ParseEntries(absl::string_view text) {
  Entries entries;
  entries.reserve(text.size());
  for (char c : text) {
    if (absl::ascii_isupper(c)) entries.push_back({c});
    if (c == '?') entries.back().optional = true;
    if (c == '*') entries.back().repeated = true;
  }
  return entries;
}

Entries OperandEntries(absl::string_view signature) {
  return ParseEntries(signature.substr(0, signature.find('>')));
}
Entries ResultEntries(absl::string_view signature) {
  return ParseEntries(signature.substr(signature.find('>')));
}

int NumFixed(const Entries& entries) {
  return static_cast<int>(entries.size()) - entries.back().repeated;
}

const Entry* EntryAt(const Entries& entries, int index) {
  if (index < std::ssize(entries)) return &entries[index];
  return entries.back().repeated ? &entries.back() : nullptr;
}

absl::Status CheckOperand(char letter, int index, DType dtype, std::optional<DType>& shared) {
  const auto wrong = [&](const char* expected) {
    return TypeError("operand ", index, " is ", Name(dtype), ", expected ", expected);
  };
  if (letter == 'H' && dtype == DType::kBfloat16 && shared == DType::kFloat32)
    return absl::OkStatus();
  const bool needs_number = letter == 'N' || letter == 'R' || letter == 'W' || letter == 'H';
  if (letter == 'T' || needs_number) {
    if (shared && *shared != dtype) return wrong(Name(*shared));
    shared = dtype;
  }
  if (letter == 'I' && !IsInteger(dtype)) return wrong("an integer type");
  if (letter == 'E' && !IsByte(dtype)) return wrong("int8 or uint8");
  if (letter == 'Q' && dtype != DType::kInt8) return wrong("int8");
  if (letter == 'J' && dtype != DType::kInt32) return wrong("int32");
  if (letter == 'B' && dtype != DType::kBool) return wrong("bool");
  if ((needs_number || letter == 'F') && dtype == DType::kBool) return wrong("a number");
  if ((needs_number && !IsNumber(dtype)) || (letter == 'R' && !IsFloat(dtype)) ||
      (letter == 'F' && dtype != DType::kFloat32)) {
    return Unsupported(Name(dtype), " is not implemented for operand ", index);
  }
  return absl::OkStatus();
}

// An epilogue takes its operator's float32 or 8-bit integers, and must keep their type.
absl::StatusOr<DType> ChainResult(const Chain& chain, std::optional<DType> own_result,
                                  absl::Span<const std::optional<DType>> operands) {
  if (own_result && chain.empty() && operands.empty()) return *own_result;
  absl::InlinedVector<DType, Chain::kMaxOperands> types;
  if (own_result) types.push_back(*own_result);
  for (const std::optional<DType>& operand : operands) types.push_back(*operand);
  VMEXE_ASSIGN_OR_RETURN(const DType result, chain.ResultType(types));
  if (own_result && (result != own_result || (result != DType::kFloat32 && !IsByte(result)))) {
    return TypeError("an epilogue turns ", Name(*own_result), " into ", Name(result));
  }
  return result;
}

}  // namespace

bool Operator::moves_elements() const {
  return absl::EndsWith(signature, "> T") || absl::EndsWith(signature, "> T T*");
}

char Operator::OperandLetter(int index) const {
  const Entries entries = OperandEntries(signature);
  const Entry* entry = EntryAt(entries, index);
  return entry != nullptr ? entry->letter : '\0';
}

bool Operator::TakesPacked(int index) const {
  const char letter = OperandLetter(index);
  return letter == 'W' || letter == 'H' || letter == 'Q';
}

int Operator::num_fixed_operands() const { return NumFixed(OperandEntries(signature)); }
int Operator::num_results() const { return NumFixed(ResultEntries(signature)); }

absl::StatusOr<std::vector<DType>> Operator::ResultTypes(
    const void* attrs, absl::Span<const std::optional<DType>> operands, int results) const {
  const Entries inputs = OperandEntries(signature);
  const Entries outputs = ResultEntries(signature);
  std::optional<DType> shared;
  for (int i = 0; i < std::max(static_cast<int>(operands.size()), NumFixed(inputs)); ++i) {
    const Entry* entry = EntryAt(inputs, i);
    if (entry == nullptr) return TypeError(operands.size(), " operands are too many");
    if (i < std::ssize(operands) && operands[i]) {
      VMEXE_RETURN_IF_ERROR(CheckOperand(entry->letter, i, *operands[i], shared));
    } else if (!entry->optional) {
      return TypeError("operand ", i, " is missing");
    }
  }
  if (const std::optional<DType> named = named_type(attrs)) shared = named;
  if (const Chain* program = chain(attrs)) {
    const bool is_epilogue = outputs[0].letter != 'C';
    const size_t first = is_epilogue ? std::min<size_t>(NumFixed(inputs), operands.size()) : 0;
    VMEXE_ASSIGN_OR_RETURN(
        shared, ChainResult(*program, is_epilogue ? shared.value_or(DType::kFloat32) : shared,
                            operands.subspan(first)));
  }
  if (results < NumFixed(outputs) || EntryAt(outputs, results - 1) == nullptr) {
    return TypeError("it cannot have ", results, " results");
  }
  std::vector<DType> types;
  for (int i = 0; i < results; ++i) {
    const char letter = EntryAt(outputs, i)->letter;
    types.push_back(letter == 'F'   ? DType::kFloat32
                    : letter == 'J' ? DType::kInt32
                    : letter == 'L' ? DType::kInt64
                    : letter == 'U' ? DType::kUint8
                                    : *shared);
  }
  return types;
}

}  // namespace vmexe
