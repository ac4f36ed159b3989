// One step of an elementwise chain, applied to a tile.
#ifndef VMEXE_KERNELS_STEP_H_
#define VMEXE_KERNELS_STEP_H_

#include <cstddef>
#include <cstdint>

namespace vmexe {

// The part of a tensor that lies under a tile.
struct Strip {
  template <typename T>
  T* row(int64_t index) const {
    return reinterpret_cast<T*>(data) + index * row_stride;
  }

  template <typename T>
  Strip From(int64_t row_index, int64_t column) const {
    return {reinterpret_cast<std::byte*>(row<T>(row_index) + (repeats ? 0 : column)), row_stride,
            repeats};
  }

  std::byte* data;
  int64_t row_stride;  // In elements.
  bool repeats;        // One element stands for the whole row.
};

// `out` never repeats. It may be one of the arguments, if as wide as that one.
using StepFn = void (*)(const Strip* arguments, const Strip& out, int64_t rows, int64_t columns);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_STEP_H_
