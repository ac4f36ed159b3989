#include "base/status.h"

#include <iterator>
#include <utility>

namespace vmexe {
namespace {

struct KindInfo {
  const char* name;
  absl::StatusCode code;
};

// In the order of ErrorKind. Each kind borrows a status code of its own.
constexpr KindInfo kKinds[] = {
    {"type_error", absl::StatusCode::kInvalidArgument},
    {"shape_mismatch", absl::StatusCode::kFailedPrecondition},
    {"zero_step", absl::StatusCode::kAborted},
    {"out_of_range", absl::StatusCode::kOutOfRange},
    {"unsupported", absl::StatusCode::kUnimplemented},
    {"invalid_file", absl::StatusCode::kDataLoss},
    {"io_error", absl::StatusCode::kUnavailable},
    {"resource_exhausted", absl::StatusCode::kResourceExhausted},
    {"cancelled", absl::StatusCode::kCancelled},
};

const KindInfo& Info(ErrorKind kind) { return kKinds[std::to_underlying(kind) - 1]; }

}  // namespace

absl::Status MakeError(ErrorKind kind, absl::string_view message) {
  return {Info(kind).code, message};
}

ErrorKind KindOf(const absl::Status& status) {
  for (int i = 0; i < std::ssize(kKinds); ++i) {
    if (kKinds[i].code == status.code()) return static_cast<ErrorKind>(i + 1);
  }
  return ErrorKind::kUnsupported;
}

const char* Name(ErrorKind kind) { return Info(kind).name; }

absl::Status WithContext(const absl::Status& status, absl::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace vmexe
