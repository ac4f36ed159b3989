// Tensors, matchers and fixtures that the tests share.
#ifndef VMEXE_TESTS_SUPPORT_TESTING_H_
#define VMEXE_TESTS_SUPPORT_TESTING_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "bytecode/operators.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "vm/context.h"

namespace vmexe {

using Ints = std::vector<int64_t>;

// Seeded anew for each test.
int64_t Uniform(int64_t low, int64_t high);  // Both included.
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

// The tolerance is a share of the largest expected magnitude. NaN equals NaN.
testing::AssertionResult Near(const TensorView& actual, const TensorView& expected,
                              double tolerance = 0);

// Stands for an omitted operand.
inline const std::optional<HostTensor> kAbsent;
using Tensors = std::vector<std::optional<HostTensor>>;

// Also checks that three threads give the very bits of one.
absl::StatusOr<std::vector<HostTensor>> TryCall(const Operator& op, const void* attrs,
                                                const Tensors& operands, int num_results = 0);

template <typename Attrs>
absl::Status StatusOfCall(const TypedOperator<Attrs>& op, const Tensors& operands,
                          const std::type_identity_t<Attrs>& attrs = {}) {
  return TryCall(op, &attrs, operands).status();
}

// Throws if it fails, which ends the test with the message.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

template <typename Attrs>
HostTensor Call(const TypedOperator<Attrs>& op, const Tensors& operands,
                const std::type_identity_t<Attrs>& attrs = {}) {
  return Must(TryCall(op, &attrs, operands))[0];
}

inline Chain ChainOf(absl::string_view text) { return Must(Chain::Parse(text)); }

absl::StatusOr<std::vector<HostTensor>> RunOn(Context& context,
                                              const std::vector<HostTensor>& inputs);
absl::StatusOr<std::vector<HostTensor>> RunProgram(const Program& program,
                                                   const std::vector<HostTensor>& inputs);
std::string Serialize(const Program& program);

testing::AssertionResult Fails(const absl::Status& status, ErrorKind kind,
                               absl::string_view text = "");
template <typename T>
testing::AssertionResult Fails(const absl::StatusOr<T>& result, ErrorKind kind,
                               absl::string_view text = "") {
  return Fails(result.status(), kind, text);
}

// Runs a test once for each SIMD target that this machine has.
class SimdTest : public testing::TestWithParam<int64_t> {
 public:
  static std::vector<int64_t> Targets();
  static std::string TargetName(const testing::TestParamInfo<int64_t>& info);

 protected:
  void SetUp() override;
  void TearDown() override;
};

#define VMEXE_SIMD_SUITE(Suite)                                                 \
  using Suite = SimdTest;                                                       \
  INSTANTIATE_TEST_SUITE_P(Simd, Suite, testing::ValuesIn(SimdTest::Targets()), \
                           SimdTest::TargetName)

}  // namespace vmexe

#endif  // VMEXE_TESTS_SUPPORT_TESTING_H_
