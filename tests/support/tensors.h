// Tensors for tests, random or from formulas.
#ifndef VMEXE_TESTS_SUPPORT_TENSORS_H_
#define VMEXE_TESTS_SUPPORT_TENSORS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "base/status.h"
#include "base/tensor.h"

namespace vmexe {

using Ints = std::vector<int64_t>;

// The program defines these two: the tests with a generator that is seeded anew for each, and the
// fuzzer with its input.
int64_t Uniform(int64_t low, int64_t high);  // Both included.
uint64_t RandomSeed();

inline bool Coin() { return Uniform(0, 1) == 1; }
inline int64_t OneOf(const Ints& choices) { return choices[Uniform(0, std::ssize(choices) - 1)]; }
Ints UniformList(int64_t length, int64_t low, int64_t high);
Ints Shuffled(int64_t count);  // The numbers below `count`.

Shape ShapeFrom(const Ints& sizes);
HostTensor Noise(const Shape& shape, float low = -1, float high = 1);
HostTensor Make(DType dtype, const Shape& shape, const std::vector<double>& values);
HostTensor Vector(const std::vector<double>& values, DType dtype = DType::kFloat32);
HostTensor Single(double value, DType dtype = DType::kFloat32);
HostTensor Int64s(const Ints& values);
// Holds 0, 1, 2 and so on, modulo 100.
HostTensor Counting(const Shape& shape, DType dtype = DType::kFloat32);

// References are written as the value at each position.
HostTensor Tabulate(DType dtype, const Shape& shape,
                    const std::function<double(const Ints&)>& value);
// Aligns the position with the last axis, and broadcasts axes of size 1.
double At(const TensorView& tensor, const Ints& position);
std::vector<double> ValuesOf(const TensorView& tensor);

// Stands for an omitted operand.
inline const std::optional<HostTensor> kAbsent;
using Tensors = std::vector<std::optional<HostTensor>>;

// Throws if it fails, which ends the test with the message.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace vmexe

#endif  // VMEXE_TESTS_SUPPORT_TENSORS_H_
