// NumPy's .npy format.
#ifndef VMEXE_LOADER_NPY_H_
#define VMEXE_LOADER_NPY_H_

#include <string>

#include "base/status.h"
#include "base/tensor.h"
#include "loader/file.h"

namespace vmexe {

// Reads versions 1 to 3, in either byte order and either axis order. The tensor
// shares the file's memory where it can.
absl::StatusOr<HostTensor> ParseNpy(const FileContents& file);

// What precedes the tensor's bytes in its file.
absl::StatusOr<std::string> NpyHeader(const TensorView& tensor);

}  // namespace vmexe

#endif  // VMEXE_LOADER_NPY_H_
