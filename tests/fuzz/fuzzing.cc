#include "tests/fuzz/fuzzing.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/container.h"
#include "vm/context.h"

namespace vmexe {

// These take the place of the real ones, as if this were a small container.
int64_t CpuQuota() { return 1; }
int64_t AvailableMemory() { return kFuzzingMemory; }

namespace {

constexpr int64_t kMaxInputElements = 1 << 14;

// Dynamic sizes are all `size`. Small numbers are mostly valid as indices and counts.
std::optional<HostTensor> InputFor(const Port& port, int64_t size) {
  std::vector<int64_t> sizes;
  for (const Port::Size& declared : port.shape.value_or(std::vector<Port::Size>(size % 5)))
    sizes.push_back(port.shape && declared.value != Port::kDynamic ? declared.value : size);
  const absl::StatusOr<Shape> shape = Shape::FromSizes(sizes);
  if (!shape.ok() || shape->count() > kMaxInputElements) return std::nullopt;
  HostTensor input = HostTensor::Allocate(port.dtype, *shape);
  std::fill_n(input.data, input.byte_size(), std::byte{0});
  for (int64_t i = 0; i < input.count(); ++i) {
    const int64_t value = (i + size) % 3;
    if (port.dtype == DType::kFloat32) {
      input.floats()[i] = static_cast<float>(value) - 0.5f;
    } else {
      input.data[i * input.element_size()] = static_cast<std::byte>(value);
    }
  }
  return input;
}

}  // namespace

void Touch(const TensorView& tensor) { static_cast<void>(HostTensor::CopyOf(tensor)); }

void RunBriefly(const Executable::Ptr& executable) {
  Context context(executable);
  context.set_limits({std::chrono::milliseconds(5)});
  context.pool().set_limit(kFuzzingMemory / 8);
  for (const int64_t size : {4, 1, 0}) {
    std::vector<HostTensor> inputs;
    for (const Port& port : executable->program().inputs) {
      const std::optional<HostTensor> input = InputFor(port, size);
      if (!input) return;
      inputs.push_back(*input);
    }
    std::vector<Output> outputs(executable->program().outputs.size());
    const absl::Status status =
        context.Run(std::vector<TensorView>(inputs.begin(), inputs.end()), absl::MakeSpan(outputs));
    if (!status.ok() && KindOf(status) == ErrorKind::kCancelled) return;
    for (size_t i = 0; status.ok() && i < outputs.size(); ++i) Touch(outputs[i]->tensor);
  }
}

}  // namespace vmexe
