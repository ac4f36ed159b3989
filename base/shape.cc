#include "base/shape.h"

#include "absl/strings/str_join.h"

namespace vmexe {

absl::StatusOr<Shape> Shape::FromSizes(absl::Span<const int64_t> sizes) {
  if (sizes.size() > kMaxRank) {
    return Unsupported("rank ", sizes.size(), " is above the limit of ", kMaxRank);
  }
  Shape shape;
  int64_t count = 1;
  for (int64_t size : sizes) {
    if (size < 0) return OutOfRange("shape [", absl::StrJoin(sizes, ", "), "] has a negative size");
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) || count > kMaxElements) {
      return ResourceExhausted("shape [", absl::StrJoin(sizes, ", "),
                               "] is above the limit of 2^48 elements");
    }
    shape.push_back(size);
  }
  return shape;
}

std::string ToString(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape.begin(), shape.end(), ", "), "]");
}

}  // namespace vmexe
