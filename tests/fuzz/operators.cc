// One call of any operator. It starts from a call that is usually valid, and then changes shapes,
// types, values and attributes at will. VMEXE_FUZZ_SHOW in the environment prints the call.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <limits>

#include "kernels/watch.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/support/samplers.h"
#include "vm/invoker.h"

namespace vmexe {
namespace {

constexpr int64_t kMaxOperandElements = 1 << 15;

absl::Span<const uint8_t> choices;  // What is left of the fuzzer's input.

int64_t AnyInteger() {
  if (Uniform(0, 3) < 3) return Uniform(0, 3) < 3 ? Uniform(-3, 9) : Uniform(-70, 130);
  if (Coin()) return OneOf({INT64_MIN, INT64_MIN + 1, INT64_MAX, INT64_MAX - 1});
  return OneOf({1, -1}) * (int64_t{1} << Uniform(4, 62)) + Uniform(-1, 1);
}

float AnyFloat() {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kSpecial[] = {0.5f, 1e-3f, 1e-42f, 3e38f, -3e38f, kInfinity, -kInfinity, NAN};
  return Coin() ? static_cast<float>(AnyInteger()) : kSpecial[Uniform(0, std::ssize(kSpecial) - 1)];
}

DType AnyDType() { return static_cast<DType>(Uniform(0, kNumDTypes - 1)); }

void ChangeList(Ints& list) {
  switch (list.empty() ? 0 : Uniform(0, 3)) {
    case 0: list.insert(list.begin() + Uniform(0, std::ssize(list)), AnyInteger()); break;
    case 1: list.erase(list.begin() + Uniform(0, std::ssize(list) - 1)); break;
    default: list[Uniform(0, std::ssize(list) - 1)] = AnyInteger();
  }
}

// It repeats the old elements' bytes.
void Rebuild(HostTensor& tensor, DType dtype, const Ints& sizes) {
  const absl::StatusOr<Shape> shape = Shape::FromSizes(sizes);
  if (!shape.ok() || shape->count() > kMaxOperandElements) return;
  const HostTensor old = std::exchange(tensor, HostTensor::Allocate(dtype, *shape));
  for (int64_t i = 0, bytes = tensor.byte_size(), had = old.byte_size(); i < bytes; ++i)
    tensor.data[i] = had > 0 ? old.data[i % had] : std::byte{0};
}

void ChangeElement(HostTensor& tensor) {
  if (tensor.count() == 0) return;
  const int64_t index = Uniform(0, tensor.count() - 1);
  if (tensor.dtype == DType::kFloat32) {
    tensor.floats()[index] = AnyFloat();
  } else {
    const int64_t bits = AnyInteger();
    std::memcpy(tensor.data + index * tensor.element_size(), &bits, tensor.element_size());
  }
}

void ChangeOperands(Tensors& operands) {
  const int64_t index = Uniform(0, std::ssize(operands) + 2);
  if (index >= std::ssize(operands)) operands.resize(index + 1);
  std::optional<HostTensor>& operand = operands[index];
  if (!operand) {
    const DType usual[] = {DType::kFloat32, DType::kInt32, DType::kInt64};
    operand = Counting(Coin() ? Shape{Uniform(0, 8)} : Shape{}, usual[Uniform(0, 2)]);
    return;
  }
  Ints sizes(operand->shape.begin(), operand->shape.end());
  switch (Uniform(0, 7)) {
    case 0: return operand.reset();
    case 1: return Rebuild(*operand, AnyDType(), sizes);
    case 2:
    case 3: ChangeList(sizes); return Rebuild(*operand, operand->dtype, sizes);
    default: ChangeElement(*operand);
  }
}

// Changes what several operands must agree on, a size or a dtype, in all of them.
void ChangeTogether(Tensors& operands) {
  const int64_t old_size = Uniform(0, 9);
  const int64_t new_size = Coin() ? AnyInteger() : old_size;
  const DType new_dtype = Coin() ? AnyDType() : DType::kFloat32;
  for (std::optional<HostTensor>& operand : operands) {
    if (!operand) continue;
    Ints sizes(operand->shape.begin(), operand->shape.end());
    std::replace(sizes.begin(), sizes.end(), old_size, new_size);
    Rebuild(*operand, operand->dtype == DType::kFloat32 ? new_dtype : operand->dtype, sizes);
  }
}

std::string AnyChain() {
  std::vector<Chain::Step> steps(Uniform(1, 4));
  for (int64_t i = 0; i < std::ssize(steps); ++i) {
    steps[i].fn = static_cast<Fn>(Uniform(0, kNumFns - 1));
    if (NamesItsType(steps[i].fn)) steps[i].cast_to = AnyDType();
    for (Chain::Ref& argument : steps[i].arguments)
      argument = i > 0 && Coin() ? Chain::StepRef(Uniform(0, i - 1)) : Uniform(0, 2);
  }
  return Chain(steps).ToString();
}

void ChangeAttributes(const Operator& op, AttributeList& attributes) {
  const AttributeList known = op.possible_attrs();
  if (known.empty()) return;
  Attribute changed = known[Uniform(0, std::ssize(known) - 1)];
  const auto old =
      std::ranges::find_if(attributes, [&](const Attribute& a) { return a.name == changed.name; });
  if (auto* list = std::get_if<Ints>(&changed.value)) {
    if (old != attributes.end()) *list = std::get<Ints>(old->value);
    for (int64_t times = Uniform(1, 2); times > 0; --times) ChangeList(*list);
  } else if (std::holds_alternative<int64_t>(changed.value)) {
    changed.value = AnyInteger();
  } else if (std::holds_alternative<float>(changed.value)) {
    changed.value = AnyFloat();
  } else if (changed.name == "chain" || changed.name == "epilogue") {
    changed.value = AnyChain();
  }
  if (old != attributes.end()) attributes.erase(old);
  attributes.push_back(changed);
}

void Show(const Operator& op, const Sample& sample) {
  std::cerr << op.name << " " << ToString(sample.attributes) << "\n";
  for (const std::optional<HostTensor>& operand : sample.operands)
    std::cerr << "  " << (operand ? TypeString(*operand) + " " + ValuesString(*operand, 12) : "_")
              << "\n";
}

void CallAnyOperator() {
  const Operator& op = *AllOperators()[Uniform(0, std::ssize(AllOperators()) - 1)];
  const int threads = static_cast<int>(Uniform(1, 3));
  Sample sample = Samplers().at(op.name)();
  while (!choices.empty()) {
    switch (Uniform(0, 4)) {
      case 0: ChangeTogether(sample.operands); break;
      case 1:
      case 2: ChangeOperands(sample.operands); break;
      default: ChangeAttributes(op, sample.attributes);
    }
  }
  if (std::getenv("VMEXE_FUZZ_SHOW") != nullptr) Show(op, sample);
  const absl::StatusOr<AttrsPtr> attrs = op.read_attrs(sample.attributes);
  if (!attrs.ok()) return;
  std::vector<const TensorView*> operands;
  for (const std::optional<HostTensor>& operand : sample.operands)
    operands.push_back(operand ? &*operand : nullptr);
  const Watch watch({std::chrono::milliseconds(5)});
  Evaluator(threads)
      .Run(op, attrs->get(), operands, std::max(sample.results, op.num_results()))
      .IgnoreError();
}

}  // namespace

int64_t Uniform(int64_t low, int64_t high) {
  const uint64_t span = static_cast<uint64_t>(high) - low;
  uint64_t number = 0;
  for (uint64_t left = span; left > 0 && !choices.empty(); left >>= 8, choices.remove_prefix(1))
    number = number << 8 | choices.front();
  return low + static_cast<int64_t>(number % (span + 1));
}

uint64_t RandomSeed() { return 0; }

}  // namespace vmexe

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vmexe::choices = {data, size};
  return vmexe::IgnoringLackOfMemory(vmexe::CallAnyOperator);
}
