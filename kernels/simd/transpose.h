// Transposing a matrix of any type.
#ifndef VMEXE_KERNELS_SIMD_TRANSPOSE_H_
#define VMEXE_KERNELS_SIMD_TRANSPOSE_H_

#include <cstddef>
#include <cstdint>

namespace vmexe {

// out[column][row] = in[row][column]. Strides count elements.
struct Transposition {
  const std::byte* in;
  int64_t in_stride;
  int64_t rows;
  int64_t columns;
  std::byte* out;
  int64_t out_stride;
};
void TransposeElements(const Transposition& matrix, int element_size);

template <typename T>
void TransposeMatrix(const T* in, int64_t in_stride, int64_t rows, int64_t columns, T* out,
                     int64_t out_stride) {
  TransposeElements({reinterpret_cast<const std::byte*>(in), in_stride, rows, columns,
                     reinterpret_cast<std::byte*>(out), out_stride},
                    sizeof(T));
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_TRANSPOSE_H_
