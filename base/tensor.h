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
  // Each matrix of MatrixStack as [ceil(columns / 16), word rows, 16] words of 32 bits, padded with
  // zeros. A word holds a column's element of 1, 2 or 4 successive rows. After a matrix of int8
  // come the int32 sums of its padded columns.
  kPanels16,
};
inline constexpr int64_t kPanelWidth = 16;

// Weights of rank 2 are one matrix. Above that, the first axis counts matrices,
// the last is their columns, and those between are their rows.
struct MatrixStack {
  MatrixStack(int64_t count, int64_t rows, int64_t columns, DType dtype = DType::kFloat32)
      : count(count), rows(rows), columns(columns), run(rows), per_word(4 / SizeOf(dtype)) {}
  explicit MatrixStack(const Shape& shape, DType dtype = DType::kFloat32)
      : MatrixStack(shape.rank() > 2 ? shape[0] : 1,
                    shape.Count(shape.rank() > 2 ? 1 : 0, shape.rank() - 1), shape.back(), dtype) {
    run = shape[shape.rank() - 2];
  }

  int64_t words_per_run() const { return DivideRoundingUp(run, per_word); }
  int64_t word_rows() const {
    return per_word == 1 || rows == 0 ? rows : rows / run * words_per_run();
  }
  int64_t padded_columns() const { return RoundUp(columns, kPanelWidth); }
  int64_t packed_matrix_size() const { return (word_rows() + (per_word == 4)) * padded_columns(); }

  int64_t count;
  int64_t rows;
  int64_t columns;
  int64_t run;  // Rows come in runs of so many, such as a tap's channels. No word spans two.
  int per_word;
};

constexpr bool CanBePacked(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kBfloat16 || dtype == DType::kInt8;
}

// A dense tensor in memory that someone else owns.
struct TensorView {
  int rank() const { return shape.rank(); }
  int64_t count() const { return shape.count(); }
  int element_size() const { return SizeOf(dtype); }
  int64_t byte_size() const {
    if (layout == Layout::kRowMajor) return count() * element_size();
    const MatrixStack stack(shape, dtype);
    return stack.count * stack.packed_matrix_size() * 4;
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

  // An element of any dtype, exactly.
  long double NumberAt(int64_t index) const;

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
