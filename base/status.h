// Errors. Every failure is an absl::Status of one of the kinds below.
#ifndef VMEXE_BASE_STATUS_H_
#define VMEXE_BASE_STATUS_H_

#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace vmexe {

// The numbers are those of the C API's vmexe_error_kind.
enum class ErrorKind {
  kTypeError = 1,
  kShapeMismatch,
  kZeroStep,
  kOutOfRange,
  kUnsupported,
  kInvalidFile,
  kIoError,
  kResourceExhausted,
  kCancelled,
};

absl::Status MakeError(ErrorKind kind, absl::string_view message);

// `status` must be an error.
ErrorKind KindOf(const absl::Status& status);

// The name users see, such as "shape_mismatch".
const char* Name(ErrorKind kind);

// Puts "`context`: " before an error's message. Success passes through.
absl::Status WithContext(const absl::Status& status, absl::string_view context);

// Builds errors out of line, which keeps the paths that check for them small.
template <ErrorKind kKind>
struct ErrorFactory {
  template <typename... Parts>
  ABSL_ATTRIBUTE_COLD ABSL_ATTRIBUTE_NOINLINE absl::Status operator()(const Parts&... parts) const {
    return MakeError(kKind, absl::StrCat(parts...));
  }
};

// NOLINTBEGIN(readability-identifier-naming): these are called like functions.
inline constexpr ErrorFactory<ErrorKind::kTypeError> TypeError;
inline constexpr ErrorFactory<ErrorKind::kShapeMismatch> ShapeMismatch;
inline constexpr ErrorFactory<ErrorKind::kOutOfRange> OutOfRange;
inline constexpr ErrorFactory<ErrorKind::kUnsupported> Unsupported;
inline constexpr ErrorFactory<ErrorKind::kInvalidFile> InvalidFile;
inline constexpr ErrorFactory<ErrorKind::kIoError> IoError;
inline constexpr ErrorFactory<ErrorKind::kResourceExhausted> ResourceExhausted;
inline constexpr ErrorFactory<ErrorKind::kCancelled> Cancelled;
// NOLINTEND(readability-identifier-naming)

}  // namespace vmexe

#define VMEXE_RETURN_IF_ERROR(expression)                                               \
  if (absl::Status vmexe_status = (expression); ABSL_PREDICT_FALSE(!vmexe_status.ok())) \
  return vmexe_status

#define VMEXE_ASSIGN_OR_RETURN(target, expression) \
  VMEXE_ASSIGN_THROUGH(VMEXE_JOIN(vmexe_result_, __COUNTER__), target, expression)

#define VMEXE_JOIN_TOKENS(a, b) a##b
#define VMEXE_JOIN(a, b) VMEXE_JOIN_TOKENS(a, b)
#define VMEXE_ASSIGN_THROUGH(result, target, expression)                   \
  auto result = (expression);                                              \
  if (ABSL_PREDICT_FALSE(!result.ok())) return std::move(result).status(); \
  target = *std::move(result)

#endif  // VMEXE_BASE_STATUS_H_
