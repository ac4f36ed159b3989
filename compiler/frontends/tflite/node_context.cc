#include "compiler/frontends/tflite/node_context.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace vmexe {
namespace tflite {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// By the number of a fused activation. The next is tanh.
constexpr std::pair<float, float> kBounds[] = {
    {-kInfinity, kInfinity}, {0, kInfinity}, {-1, 1}, {0, 6}};

const Tensor& TensorAt(const Graph& graph, const std::vector<int>& indices, int index) {
  static const auto* const kAbsent = new Tensor();
  return index < std::ssize(indices) && indices[index] >= 0 ? graph.tensors[indices[index]]
                                                            : *kAbsent;
}

}  // namespace

const Tensor& NodeContext::InputTensor(int index) const {
  return TensorAt(graph_, node_.inputs, index);
}
const Tensor& NodeContext::OutputTensor(int index) const {
  return TensorAt(graph_, node_.outputs, index);
}

NodeContext::Step NodeContext::StepOf(const Tensor& tensor) const {
  builder().Unwrap(tensor.dtype);
  const Quantization& q = tensor.quantization;
  if (IsQuantized(tensor) && q.scales.size() == 1 && q.scales[0] > 0)
    return {q.scales[0], q.zero_points[0]};
  builder().Fail(
      Unsupported("the tensor '", tensor.name, "' needs one positive scale, and 8 bits"));
  return {1, 0};
}

Term NodeContext::RealInput(int index) const {
  const Term x = Input(index);
  if (!IsQuantized(InputTensor(index))) return x;
  const Quantization& q = InputTensor(index).quantization;
  const auto spread = [&]<typename T>(const std::vector<T>& list) {
    const Term flat =
        With(builder().Constant(HostTensor::Of<T>(DType::kFloat32, {std::ssize(list)}, list)));
    return list.size() == 1 ? flat.Reshape({}) : flat.Along(x, q.axis);
  };
  return x.Dequantize(spread(q.scales), spread(q.zero_points));
}

Term NodeContext::AsOutput(Term real, int index) const {
  if (!IsQuantized(OutputTensor(index)) || real.dtype() != DType::kFloat32) return real;
  const Step step = StepOf(OutputTensor(index));
  return (real / step.scale).Apply(Fn::kRoundAway).Quantize(1, step.zero_point, OutputType(index));
}

Term NodeContext::Activate(Term x) const {
  const int64_t kind = Integer("activation", 0);
  if (kind == 0) return x;
  if (kind == 1) return x.Apply(Fn::kRelu);
  if (kind == std::ssize(kBounds)) return Tanh(x);
  if (kind > 0 && kind < std::ssize(kBounds))
    return Clip(x, kBounds[kind].first, kBounds[kind].second);
  Refuse(absl::StrCat("fused activation number ", kind));
  return x;
}

ByteRange NodeContext::ActivationRange() const {
  const Step step = StepOf(OutputTensor());
  const int64_t kind = Integer("activation", 0);
  if (kind < 0 || kind >= std::ssize(kBounds))
    Refuse(absl::StrCat("on integers, fused activation number ", kind));
  if (!builder().status().ok()) return {};
  const auto quantized = [&, range = RangeOf(OutputType())](float bound) {
    return static_cast<int64_t>(
        std::clamp<float>(std::round(bound / step.scale) + static_cast<float>(step.zero_point),
                          range.min, range.max));
  };
  return {step.zero_point, quantized(kBounds[kind].first), quantized(kBounds[kind].second)};
}

FixedPoint::FixedPoint(double factor) {
  int power = 0;
  multiplier = std::llround(std::ldexp(std::frexp(std::min(factor, 0x1p64), &power), 31));
  exponent = power;
  if (multiplier > INT32_MAX) {
    multiplier /= 2;
    ++exponent;
  }
  if (exponent < -31) multiplier = 0;
  if (multiplier == 0) exponent = -1;  // Which the faster kernels take.
}

}  // namespace tflite
}  // namespace vmexe
