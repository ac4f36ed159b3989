// NumPy's .npz format: a ZIP archive of .npy files.
#ifndef VMEXE_LOADER_NPZ_H_
#define VMEXE_LOADER_NPZ_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "base/status.h"
#include "base/tensor.h"
#include "loader/file.h"

namespace vmexe {

struct NamedTensor {
  std::string name;
  HostTensor tensor;
};

bool IsNpz(absl::string_view bytes);

absl::StatusOr<std::vector<NamedTensor>> ParseNpz(absl::string_view bytes);

// An archive without compression.
absl::StatusOr<std::string> SerializeNpz(absl::Span<const NamedTensor> arrays);

}  // namespace vmexe

#endif  // VMEXE_LOADER_NPZ_H_
