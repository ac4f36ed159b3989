// Tensors as plain memory.
#ifndef VMEXE_BASE_TENSOR_H_
#define VMEXE_BASE_TENSOR_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>

#include "absl/types/span.h"
#include "base/dtype.h"
#include "base/shape.h"

namespace vmexe {

// Every buffer and constant starts on a cache line.
inline constexpr int64_t kAlignment = 64;

// How elements are ordered in memory. Only constant weights are ever packed.
enum class Layout : uint8_t {
  kRowMajor,
  // Each matrix of MatrixStack as [ceil(columns / 16), rows, 16], zero-padded.
  kPanels16,
};
inline constexpr int64_t kPanelWidth = 16;

// Weights of rank 2 are one matrix. Above that, the first axis counts matrices,
// the last is their columns, and those between are their rows.
struct MatrixStack {
  MatrixStack(int64_t count, int64_t rows, int64_t columns)
      : count(count), rows(rows), columns(columns) {}
  explicit MatrixStack(const Shape& shape)
      : MatrixStack(shape.rank() > 2 ? shape[0] : 1,
                    shape.Count(shape.rank() > 2 ? 1 : 0, shape.rank() - 1), shape.back()) {}
  int64_t packed_matrix_size() const { return rows * RoundUp(columns, kPanelWidth); }

  int64_t count;
  int64_t rows;
  int64_t columns;
};

// A dense tensor in memory that someone else owns.
struct TensorView {
  int rank() const { return shape.rank(); }
  int64_t count() const { return shape.count(); }
  int element_size() const { return SizeOf(dtype); }
  int64_t byte_size() const {
    if (layout == Layout::kRowMajor) return count() * element_size();
    const MatrixStack stack(shape);
    return stack.count * stack.packed_matrix_size() * element_size();
  }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  float* floats() const { return as<float>(); }

  // An element of an integer or bool tensor. Large uint64 values saturate.
  int64_t IntegerAt(int64_t index) const {
    return dtype == DType::kInt64 ? as<int64_t>()[index] : WidenedAt(index);
  }

  std::byte* data = nullptr;
  DType dtype = DType::kFloat32;
  Layout layout = Layout::kRowMajor;
  Shape shape;

 private:
  int64_t WidenedAt(int64_t index) const;
};

// A tensor that keeps its memory alive. Copies share it.
struct HostTensor : TensorView {
  // The elements are not initialized.
  static HostTensor Allocate(DType dtype, const Shape& shape, Layout layout = Layout::kRowMajor);
  static HostTensor CopyOf(const TensorView& source);

  // Converts each value to `dtype`, which must not be half-precision.
  template <typename T>
  static HostTensor Of(DType dtype, const Shape& shape, absl::Span<const T> values) {
    HostTensor tensor = Allocate(dtype, shape);
    VisitDType(dtype, [&]<typename Element>(Element) {
      std::transform(values.begin(), values.end(), tensor.as<Element>(),
                     [](T value) { return static_cast<Element>(value); });
    });
    return tensor;
  }

  std::shared_ptr<const void> owner;
};

// Such as "float32[2, 3]".
std::string TypeString(const TensorView& tensor);

// The first `limit` elements in row-major order, such as "[1, 2, ...]".
std::string ValuesString(const TensorView& tensor, int64_t limit);

}  // namespace vmexe

#endif  // VMEXE_BASE_TENSOR_H_
