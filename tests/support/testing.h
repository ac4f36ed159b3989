// Matchers and fixtures that the tests share.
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
#include "tests/support/tensors.h"
#include "vm/context.h"

namespace vmexe {

// The tolerance is a share of the largest expected magnitude. NaN equals NaN.
testing::AssertionResult Near(const TensorView& actual, const TensorView& expected,
                              double tolerance = 0);

// Also checks that three threads give the very bits of one.
absl::StatusOr<std::vector<HostTensor>> TryCall(const Operator& op, const void* attrs,
                                                const Tensors& operands, int num_results = 0);

template <typename Attrs>
absl::Status StatusOfCall(const TypedOperator<Attrs>& op, const Tensors& operands,
                          const std::type_identity_t<Attrs>& attrs = {}) {
  return TryCall(op, &attrs, operands).status();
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
