// The sizes of a real tensor.
#ifndef VMEXE_BASE_SHAPE_H_
#define VMEXE_BASE_SHAPE_H_

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/types/span.h"
#include "base/status.h"

namespace vmexe {

inline constexpr int kMaxRank = 12;

// Bounds the product of a shape's non-zero sizes, so that no count of elements
// or bytes derived from a shape can overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

// Holds at most kMaxRank sizes. Sizes from outside come through FromSizes.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) {
    for (int64_t size : sizes) push_back(size);
  }
  static absl::StatusOr<Shape> FromSizes(absl::Span<const int64_t> sizes);

  int rank() const { return rank_; }
  int64_t operator[](int axis) const { return sizes_[axis]; }
  int64_t& operator[](int axis) { return sizes_[axis]; }
  int64_t back() const { return sizes_[rank_ - 1]; }
  const int64_t* begin() const { return sizes_; }
  const int64_t* end() const { return sizes_ + rank_; }

  void clear() { rank_ = 0; }
  void push_back(int64_t size) { sizes_[rank_++] = size; }

  // The product of the sizes of axes [first, last).
  int64_t Count(int first, int last) const {
    int64_t count = 1;
    for (int axis = first; axis < last; ++axis) count *= sizes_[axis];
    return count;
  }
  int64_t CountFrom(int first) const { return Count(first, rank_); }
  int64_t count() const { return CountFrom(0); }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  int rank_ = 0;
  int64_t sizes_[kMaxRank];
};

// A tensor seen from one of its axes.
struct AxisSplit {
  AxisSplit(int64_t outer, int64_t length, int64_t inner)
      : outer(outer), length(length), inner(inner) {}
  AxisSplit(const Shape& shape, int axis)
      : AxisSplit(shape.Count(0, axis), shape[axis], shape.CountFrom(axis + 1)) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// Counts a valid negative axis from the back.
inline int WrapAxis(int64_t axis, int rank) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

// For a non-negative `a` and a positive `b`.
constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return DivideRoundingUp(a, b) * b; }

// The larger part when `total` is cut evenly into the fewest parts of at most
// `limit`. Even parts avoid a last sliver, which would run at a fraction of peak.
constexpr int64_t EvenPart(int64_t total, int64_t limit) {
  return total <= limit ? total : DivideRoundingUp(total, DivideRoundingUp(total, limit));
}

std::string ToString(const Shape& shape);

}  // namespace vmexe

#endif  // VMEXE_BASE_SHAPE_H_
