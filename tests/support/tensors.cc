#include "tests/support/tensors.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace vmexe {

Ints UniformList(int64_t length, int64_t low, int64_t high) {
  Ints list(length);
  std::generate(list.begin(), list.end(), [&] { return Uniform(low, high); });
  return list;
}

Ints Shuffled(int64_t count) {
  Ints list(count);
  std::ranges::iota(list, 0);
  for (int64_t i = 1; i < count; ++i) std::swap(list[i], list[Uniform(0, i)]);
  return list;
}

Shape ShapeFrom(const Ints& sizes) { return Must(Shape::FromSizes(sizes)); }

HostTensor Noise(const Shape& shape, float low, float high) {
  HostTensor tensor = HostTensor::Allocate(DType::kFloat32, shape);
  std::mt19937 generator(RandomSeed());
  std::generate_n(tensor.floats(), tensor.count(),
                  [&] { return std::uniform_real_distribution<float>(low, high)(generator); });
  return tensor;
}

HostTensor Make(DType dtype, const Shape& shape, const std::vector<double>& values) {
  if (std::ssize(values) != shape.count()) {
    throw std::logic_error("the values do not fill the shape");
  }
  return HostTensor::Of<double>(dtype, shape, values);
}

HostTensor Vector(const std::vector<double>& values, DType dtype) {
  return Make(dtype, {std::ssize(values)}, values);
}
HostTensor Single(double value, DType dtype) { return Make(dtype, {}, {value}); }
HostTensor Int64s(const Ints& values) {
  return HostTensor::Of<int64_t>(DType::kInt64, {std::ssize(values)}, values);
}

HostTensor Counting(const Shape& shape, DType dtype) {
  int next = 0;
  return Tabulate(dtype, shape, [&](const Ints& /*position*/) { return next++ % 100; });
}

HostTensor Tabulate(DType dtype, const Shape& shape,
                    const std::function<double(const Ints&)>& value) {
  std::vector<double> values(shape.count());
  Ints position(shape.rank());
  for (double& element : values) {
    element = value(position);
    for (int axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) {
      position[axis] = 0;
    }
  }
  return Make(dtype, shape, values);
}

double At(const TensorView& tensor, const Ints& position) {
  int64_t index = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    index = index * tensor.shape[axis] +
            (tensor.shape[axis] == 1 ? 0 : position[position.size() - tensor.rank() + axis]);
  }
  return static_cast<double>(tensor.NumberAt(index));
}

std::vector<double> ValuesOf(const TensorView& tensor) {
  std::vector<double> values(tensor.count());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = static_cast<double>(tensor.NumberAt(i));
  return values;
}

}  // namespace vmexe
