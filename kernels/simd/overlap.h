// The inner loop of non-maximum suppression.
#ifndef VMEXE_KERNELS_SIMD_OVERLAP_H_
#define VMEXE_KERNELS_SIMD_OVERLAP_H_

#include <cstdint>
#include <initializer_list>

namespace vmexe {

struct Box {
  float low[2];
  float high[2];
  float area;
};

// Boxes stored field by field, so that a vector holds one field of many.
class BoxList {
 public:
  static constexpr int kFields = 5;

  // `storage` has room for kFields * capacity floats.
  BoxList(float* storage, int64_t capacity) : storage_(storage), capacity_(capacity) {}

  int64_t size() const { return size_; }
  const float* field(int index) const { return storage_ + index * capacity_; }

  void push_back(const Box& box) {
    float* slot = storage_ + size_++;
    for (float value : {box.low[0], box.low[1], box.high[0], box.high[1], box.area}) {
      *slot = value;
      slot += capacity_;
    }
  }

 private:
  float* storage_;
  int64_t capacity_;
  int64_t size_ = 0;
};

// Whether the intersection over union of `box` with any of the list is above
// `threshold`, which is not negative.
bool OverlapsAny(const Box& box, const BoxList& list, float threshold);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_OVERLAP_H_
