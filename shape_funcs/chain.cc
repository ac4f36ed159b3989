#include "shape_funcs/chain.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace vmexe {
namespace {

constexpr const char* kNames[] = {
    "negate",     "abs",        "sign",        "relu",       "reciprocal",   "sqrt",
    "exp",        "expm1",      "log",         "log1p",      "sin",          "cos",
    "tan",        "asin",       "acos",        "atan",       "sinh",         "cosh",
    "asinh",      "acosh",      "atanh",       "tanh",       "erf",          "sigmoid",
    "softplus",   "hard_swish", "gelu",        "gelu_tanh",  "floor",        "ceil",
    "round",      "round_away", "is_nan",      "add",        "subtract",     "multiply",
    "divide",     "remainder",  "modulo",      "power",      "min",          "max",
    "leaky_relu", "equal",      "less",        "less_equal", "bit_and",      "bit_or",
    "bit_xor",    "shift_left", "shift_right", "clip",       "multiply_add", "rescale",
    "dequantize", "not",        "and",         "or",         "xor",          "where",
    "quantize",   "bit_cast",   "cast"};
static_assert(std::size(kNames) == kNumFns);

bool CanCast(Fn fn, DType from, DType to) {
  if (fn == Fn::kBitCast) return SizeOf(from) == SizeOf(to);
  return !(IsNarrow(from) || IsNarrow(to)) || from == DType::kFloat32 || to == DType::kFloat32;
}

absl::Status CheckAccepts(const Chain::Step& step, DType dtype) {
  const Fn fn = step.fn;
  if (IsCast(fn) && !CanCast(fn, dtype, step.cast_to)) {
    return TypeError(Name(fn), " cannot turn ", Name(dtype), " into ", Name(step.cast_to));
  }
  if (fn == Fn::kWhere || IsCast(fn)) return absl::OkStatus();
  if (IsHalf(dtype) || IsNarrow(dtype))
    return Unsupported(Name(fn), " on ", Name(dtype), " is not implemented");
  bool accepted = dtype != DType::kBool || fn == Fn::kEqual;
  if (TakesOnlyFloats(fn)) accepted = IsFloat(dtype);
  if (TakesOnlyIntegers(fn)) accepted = IsInteger(dtype);
  if (TakesOnlyBools(fn)) accepted = dtype == DType::kBool;
  if (fn == Fn::kRescale) accepted = dtype == DType::kInt32;
  if (fn == Fn::kDequantize) accepted = IsByte(dtype);
  if (fn == Fn::kQuantize) accepted = dtype == DType::kFloat32 && IsByte(step.cast_to);
  return accepted ? absl::OkStatus() : TypeError(Name(fn), " does not take ", Name(dtype));
}

std::optional<Chain::Ref> ParseRef(absl::string_view word, size_t earlier_steps) {
  size_t index = 0;
  if (!absl::SimpleAtoi(word.substr(1), &index)) return std::nullopt;
  if (word[0] == '$' && index < Chain::kMaxOperands) return static_cast<Chain::Ref>(index);
  if (word[0] == '%' && index < earlier_steps) return Chain::StepRef(index);
  return std::nullopt;
}

std::optional<Chain::Step> ParseStep(absl::string_view text, size_t earlier_steps) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  if (words.empty()) return std::nullopt;
  const std::pair<absl::string_view, absl::string_view> head = absl::StrSplit(words[0], ':');
  const auto* name = std::ranges::find(kNames, head.first);
  if (name == std::end(kNames)) return std::nullopt;
  Chain::Step step{static_cast<Fn>(name - kNames)};
  const std::optional<DType> cast_to = DTypeNamed(head.second);
  if (cast_to.has_value() != NamesItsType(step.fn) || std::ssize(words) != 1 + Arity(step.fn)) {
    return std::nullopt;
  }
  if (cast_to) step.cast_to = *cast_to;
  for (int i = 0; i < Arity(step.fn); ++i) {
    const std::optional<Chain::Ref> ref = ParseRef(words[1 + i], earlier_steps);
    if (!ref) return std::nullopt;
    step.arguments[i] = *ref;
  }
  return step;
}

}  // namespace

const char* Name(Fn fn) { return kNames[std::to_underlying(fn)]; }

Chain::Chain(std::vector<Step> steps) : steps_(std::move(steps)) {
  const int count = static_cast<int>(steps_.size());
  std::array<int, kMaxRefs> last_reader = {};
  for (int s = 0; s < count; ++s) {
    for (int i = 0; i < Arity(steps_[s].fn); ++i) last_reader[steps_[s].arguments[i]] = s;
  }
  // The last step writes to the output. No step overwrites its own arguments,
  // whose elements may be narrower than its result's.
  for (int s = 0; s + 1 < count; ++s) {
    uint32_t busy = 0;
    for (int earlier = 0; earlier < s; ++earlier) {
      if (last_reader[StepRef(earlier)] >= s) busy |= 1u << temporaries_[earlier];
    }
    temporaries_[s] = static_cast<uint8_t>(std::countr_one(busy));
    num_temporaries_ = std::max(num_temporaries_, temporaries_[s] + 1);
  }
}

absl::StatusOr<Chain> Chain::Parse(absl::string_view text) {
  std::vector<Step> steps;
  for (absl::string_view part : absl::StrSplit(text, ';', absl::SkipEmpty())) {
    if (steps.size() == kMaxSteps) {
      return Unsupported("a chain has more than ", kMaxSteps, " steps");
    }
    const std::optional<Step> step = ParseStep(part, steps.size());
    if (!step) return Unsupported("unknown elementwise step '", part, "'");
    steps.push_back(*step);
  }
  return Chain(std::move(steps));
}

std::string Chain::ToString() const {
  return absl::StrJoin(steps_, "; ", [](std::string* out, const Step& step) {
    absl::StrAppend(out, Name(step.fn));
    if (NamesItsType(step.fn)) absl::StrAppend(out, ":", Name(step.cast_to));
    for (int i = 0; i < Arity(step.fn); ++i) {
      const int ref = step.arguments[i];
      absl::StrAppend(out, ref < kMaxOperands ? " $" : " %",
                      ref < kMaxOperands ? ref : ref - kMaxOperands);
    }
  });
}

absl::StatusOr<DType> Chain::ResultType(absl::Span<const DType> operands) const {
  if (empty() || operands.size() > kMaxOperands) {
    return TypeError("a chain needs a step, and at most ", kMaxOperands, " operands");
  }
  std::array<std::optional<DType>, kMaxRefs> types;
  std::copy(operands.begin(), operands.end(), types.begin());
  for (size_t s = 0; s < steps_.size(); ++s) {
    const Step& step = steps_[s];
    const DType dtype = types[step.typed_argument()].value_or(DType::kBool);
    for (int i = 0; i < Arity(step.fn); ++i) {
      const std::optional<DType> actual = types[step.arguments[i]];
      if (!actual) return TypeError(Name(step.fn), " lacks an operand");
      DType expected = step.fn == Fn::kDequantize && i > 0 ? DType::kFloat32 : dtype;
      if (step.fn == Fn::kWhere && i == 0) expected = DType::kBool;
      if (*actual != expected) {
        return TypeError(Name(step.fn), " got ", Name(*actual), " where it needs ", Name(expected));
      }
    }
    VMEXE_RETURN_IF_ERROR(CheckAccepts(step, dtype));
    types[StepRef(s)] = step.ResultType(dtype);
  }
  return *types[StepRef(steps_.size() - 1)];
}

}  // namespace vmexe
