// The inner loops of non-maximum suppression.
#ifndef VMEXE_KERNELS_SIMD_OVERLAP_H_
#define VMEXE_KERNELS_SIMD_OVERLAP_H_

#include <cstddef>
#include <cstdint>

namespace vmexe {

struct Box {
  float low[2];
  float high[2];
  float area;
  float group;  // Only boxes of one group suppress each other.
};

// Boxes stored field by field, so that a vector holds one field of many. The
// places left over hold empty boxes, which overlap nothing.
struct BoxBlock {
  static constexpr int64_t kSize = 16;

  float low[2][kSize];
  float high[2][kSize];
  float area[kSize];
  float group[kSize];
};

class BoxList {
 public:
  explicit BoxList(BoxBlock* storage) : blocks_(storage) {}

  const BoxBlock* begin() const { return blocks_; }
  const BoxBlock* end() const { return blocks_ + (size_ + BoxBlock::kSize - 1) / BoxBlock::kSize; }

  void push_back(const Box& box) {
    BoxBlock& block = blocks_[size_ / BoxBlock::kSize];
    const size_t place = size_++ % BoxBlock::kSize;
    if (place == 0) block = {};
    for (int axis = 0; axis < 2; ++axis) {
      block.low[axis][place] = box.low[axis];
      block.high[axis][place] = box.high[axis];
    }
    block.area[place] = box.area;
    block.group[place] = box.group;
  }

 private:
  BoxBlock* blocks_;
  size_t size_ = 0;
};

// Whether the intersection over union of `box` with any of the list is above
// `threshold`, which is not negative.
bool OverlapsAny(const Box& box, const BoxList& list, float threshold);

// For each of a few scores, none NaN, how many of them are greater. Both arrays
// have room for a multiple of kRankGrain.
inline constexpr int64_t kRankGrain = 64;
void CountGreater(const float* scores, int64_t count, int32_t* greater);

// Lists the indices of the scores in (low, high], and returns how many there are.
// `indices` has room for count + kIndexSlack.
inline constexpr int64_t kIndexSlack = 16;
int64_t IndicesWithin(const float* scores, int64_t count, float low, float high, int32_t* indices);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_OVERLAP_H_
