#include "kernels/simd/limit.h"

#include <cstdlib>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "hwy/targets.h"

namespace vmexe {
namespace {

absl::Status Apply(const char* wanted) {
  if (wanted == nullptr || *wanted == 0) return absl::OkStatus();
  std::string names;
  // The better a target, the lower its bit.
  for (int64_t targets = HWY_TARGETS; targets != 0; targets &= targets - 1) {
    const int64_t target = targets & -targets;
    if (absl::EqualsIgnoreCase(hwy::TargetName(target), wanted)) {
      hwy::DisableTargets(target - 1);
      return absl::OkStatus();
    }
    absl::StrAppend(&names, " ", absl::AsciiStrToLower(hwy::TargetName(target)));
  }
  return OutOfRange("VMEXE_SIMD is '", wanted, "', and should be one of:", names);
}

}  // namespace

absl::Status ApplySimdLimit() {
  static const absl::Status status =
      Apply(std::getenv("VMEXE_SIMD"));  // NOLINT(concurrency-mt-unsafe)
  return status;
}

}  // namespace vmexe
