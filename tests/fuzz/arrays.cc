// .npy and .npz files.

#include "loader/npy.h"
#include "loader/npz.h"
#include "tests/fuzz/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return vmexe::IgnoringLackOfMemory([&] {
    const vmexe::FileContents file = vmexe::FileOf(data, size);
    if (const auto tensor = vmexe::ParseNpy(file); tensor.ok()) vmexe::Touch(*tensor);
    if (const auto arrays = vmexe::ParseNpz(file.bytes); arrays.ok()) {
      for (const vmexe::NamedTensor& array : *arrays) vmexe::Touch(array.tensor);
    }
  });
}
