#include "tests/support/testing.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>

#include "absl/strings/match.h"
#include "bytecode/file_format.h"
#include "hwy/highway.h"
#include "vm/invoker.h"

namespace vmexe {
namespace {

std::mt19937_64& Generator() {
  static std::mt19937_64 generator;
  return generator;
}

class Reseeder : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    Generator().seed(GTEST_FLAG_GET(random_seed));
  }
};

}  // namespace

int64_t Uniform(int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(Generator());
}

uint64_t RandomSeed() { return Generator()(); }

testing::AssertionResult Near(const TensorView& actual, const TensorView& expected,
                              double tolerance) {
  if (TypeString(actual) != TypeString(expected)) {
    return testing::AssertionFailure()
           << "got " << TypeString(actual) << ", expected " << TypeString(expected);
  }
  if (actual.dtype == DType::kInt64 &&
      !std::equal(actual.data, actual.data + actual.byte_size(), expected.data)) {
    return testing::AssertionFailure()
           << ValuesString(actual, 50) << " is not " << ValuesString(expected, 50);
  }
  const std::vector<double> got = ValuesOf(actual);
  const std::vector<double> want = ValuesOf(expected);
  double largest = 1;
  for (double value : want) {
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  }
  for (size_t i = 0; i < want.size(); ++i) {
    if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i])) ||
        std::abs(got[i] - want[i]) <= tolerance * largest) {
      continue;
    }
    return testing::AssertionFailure() << "element " << i << " of " << TypeString(actual) << " is "
                                       << got[i] << ", expected " << want[i];
  }
  return testing::AssertionSuccess();
}

absl::StatusOr<std::vector<HostTensor>> TryCall(const Operator& op, const void* attrs,
                                                const Tensors& operands, int num_results) {
  static Evaluator serial(1);
  static Evaluator parallel(3);
  std::vector<const TensorView*> views;
  for (const std::optional<HostTensor>& operand : operands) {
    views.push_back(operand ? &*operand : nullptr);
  }
  num_results = std::max(num_results, op.num_results());
  VMEXE_ASSIGN_OR_RETURN(std::vector<HostTensor> results,
                         serial.Run(op, attrs, views, num_results));
  const std::vector<HostTensor> again = Must(parallel.Run(op, attrs, views, num_results));
  for (int i = 0; i < num_results; ++i) {
    EXPECT_TRUE(again[i].shape == results[i].shape &&
                std::memcmp(again[i].data, results[i].data, results[i].byte_size()) == 0)
        << op.name << " depends on the number of threads";
  }
  return results;
}

absl::StatusOr<std::vector<HostTensor>> RunOn(Context& context,
                                              const std::vector<HostTensor>& inputs) {
  std::vector<Output> outputs(context.program().outputs.size());
  VMEXE_RETURN_IF_ERROR(
      context.Run(std::vector<TensorView>(inputs.begin(), inputs.end()), absl::MakeSpan(outputs)));
  std::vector<HostTensor> results(outputs.size());
  std::transform(outputs.begin(), outputs.end(), results.begin(),
                 [](const Output& output) { return HostTensor::CopyOf(output->tensor); });
  return results;
}

absl::StatusOr<std::vector<HostTensor>> RunProgram(const Program& program,
                                                   const std::vector<HostTensor>& inputs) {
  VMEXE_ASSIGN_OR_RETURN(const Executable::Ptr executable,
                         Executable::FromContents(FileContents::CopyOf(Serialize(program))));
  Context context(executable);
  return RunOn(context, inputs);
}

std::string Serialize(const Program& program) {
  const SerializedProgram serialized(program);
  std::string bytes;
  for (absl::string_view piece : serialized.pieces()) absl::StrAppend(&bytes, piece);
  return bytes;
}

testing::AssertionResult Fails(const absl::Status& status, ErrorKind kind, absl::string_view text) {
  if (status.ok()) return testing::AssertionFailure() << "it succeeded";
  if (KindOf(status) == kind && absl::StrContains(status.message(), text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "it failed with " << Name(KindOf(status)) << ": " << status.message();
}

std::vector<int64_t> SimdTest::Targets() { return hwy::SupportedAndGeneratedTargets(); }
std::string SimdTest::TargetName(const testing::TestParamInfo<int64_t>& info) {
  return hwy::TargetName(info.param);
}
void SimdTest::SetUp() { hwy::SetSupportedTargetsForTest(GetParam()); }
void SimdTest::TearDown() { hwy::SetSupportedTargetsForTest(0); }

}  // namespace vmexe

// Random tests are the same on every run, unless --gtest_random_seed or
// RC_PARAMS asks for others.
int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=1000", /*replace=*/0);
  testing::InitGoogleMock(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new vmexe::Reseeder);
  return RUN_ALL_TESTS();
}
