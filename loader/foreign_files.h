// Files that people mistake for models.
#ifndef VMEXE_LOADER_FOREIGN_FILES_H_
#define VMEXE_LOADER_FOREIGN_FILES_H_

#include "absl/strings/string_view.h"
#include "base/status.h"

namespace vmexe {

// An error that says what `name` is instead, if that is known.
absl::Status RefuseForeign(absl::string_view name, absl::string_view bytes);

bool LooksLikeOnnx(absl::string_view bytes);

}  // namespace vmexe

#endif  // VMEXE_LOADER_FOREIGN_FILES_H_
