#include "kernels/selection.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <type_traits>

#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/overlap.h"

namespace vmexe {
namespace {

// An integer that sorts as the value does, with NaN above everything.
template <typename T>
uint64_t SortKey(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    if (std::isnan(value)) return std::numeric_limits<Bits>::max();
    const auto bits = std::bit_cast<Bits>(value + T{0});  // Adding turns -0 into 0.
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? uint64_t{1} << 63 : 0);
  }
}

// Orders best first.
struct Ranked {
  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : order < other.order;
  }

  uint64_t key;
  int64_t order;  // The index, negated if the last of equals wins.
};

template <typename T>
void SelectBest(const TopKAttrs& attrs, const T* line, const AxisSplit& split, int64_t count,
                Ranked* best) {
  // Keeps up to twice as many as needed, and then drops the worse half.
  const int64_t capacity = std::min(split.length, 2 * count);
  int64_t held = 0;
  bool bounded = false;
  for (int64_t i = 0; i < split.length; ++i) {
    const uint64_t key = SortKey(line[i * split.inner]);
    const Ranked entry = {attrs.largest ? key : ~key, attrs.prefer_last ? -i : i};
    if (bounded && best[count - 1] < entry) continue;
    if (held == capacity) {
      std::nth_element(best, best + count - 1, best + held);
      held = count;
      bounded = true;
    }
    best[held++] = entry;
  }
  std::nth_element(best, best + count - 1, best + held);
  std::sort(best, best + count);
}

Box BoxAt(const float* c, bool centered) {
  Box box;
  for (int axis = 0; axis < 2; ++axis) {
    const float a = centered ? c[axis] - c[axis + 2] / 2 : c[axis];
    const float b = centered ? c[axis] + c[axis + 2] / 2 : c[axis + 2];
    box.low[axis] = std::min(a, b);
    box.high[axis] = std::max(a, b);
  }
  box.area = (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
  return box;
}

struct Suppression {
  // Writes the indices of the boxes kept for one class, and returns how many.
  int64_t Run(const float* boxes, const float* scores, uint64_t* candidates, float* storage,
              int64_t* kept_indices) const {
    // A key is the score above the inverted index, so that earlier boxes win ties.
    uint64_t* end = candidates;
    for (int64_t i = 0; i < count; ++i) {
      if (score_threshold == nullptr || scores[i] > *score_threshold)
        *end++ = (std::isnan(scores[i]) ? 0 : SortKey(scores[i]) << 32) | ~static_cast<uint32_t>(i);
    }
    BoxList kept(storage, limit);
    // Candidates are sorted in growing batches, since the limit may come early.
    for (int64_t batch = 2 * limit; candidates < end; batch *= 4) {
      uint64_t* sorted_end = candidates + std::min(batch, end - candidates);
      std::nth_element(candidates, sorted_end, end, std::greater<>());
      std::sort(candidates, sorted_end, std::greater<>());
      for (; candidates < sorted_end; ++candidates) {
        const int64_t index = ~static_cast<uint32_t>(*candidates);
        const Box box = BoxAt(boxes + 4 * index, centered);
        if (OverlapsAny(box, kept, iou_threshold)) continue;
        kept_indices[kept.size()] = index;
        kept.push_back(box);
        if (kept.size() == limit) return limit;
      }
    }
    return kept.size();
  }

  int64_t count;
  int64_t limit;
  float iou_threshold;
  const float* score_threshold;
  bool centered;
};

}  // namespace

absl::Status TopKKernel(const TopKAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const int axis = WrapAxis(attrs.axis, x.rank());
  const AxisSplit split(x.shape, axis);
  const int64_t count = k.output().shape[axis];
  VMEXE_ASSIGN_OR_RETURN(Ranked * scratch, k.Scratch<Ranked>(2 * count, k.threads));
  ParallelFor(k.threads, split.outer * split.inner, 4 * static_cast<double>(split.length),
              [&](int64_t begin, int64_t end, int worker) {
                Ranked* best = scratch + worker * 2 * count;
                VisitDType(x.dtype, [&]<typename T>(T) {
                  for (int64_t item = begin; item < end; ++item) {
                    const int64_t outer = item / split.inner;
                    const int64_t inner = item % split.inner;
                    const T* line = x.as<T>() + outer * split.length * split.inner + inner;
                    SelectBest(attrs, line, split, count, best);
                    for (int64_t i = 0; i < count; ++i) {
                      const int64_t index = std::abs(best[i].order);
                      const int64_t place = (outer * count + i) * split.inner + inner;
                      k.output(0).as<T>()[place] = line[index * split.inner];
                      k.output(1).as<int64_t>()[place] = index;
                    }
                  }
                });
              });
  return absl::OkStatus();
}

absl::Status NonZeroKernel(const NoAttrs& /*attrs*/, const KernelContext& k) {
  const TensorView& mask = k.input(0);
  const int64_t count = k.output().shape[1];
  const int64_t total = mask.count();
  int64_t* out = k.output().as<int64_t>();
  // The first row gets the flat indices, and the later ones are peeled off them.
  for (int64_t i = 0, found = 0; found < count && i < total; ++i) {
    out[found] = i;
    found += mask.as<uint8_t>()[i] != 0;
  }
  for (int axis = mask.rank() - 1; axis > 0; --axis) {
    const int64_t size = mask.shape[axis];
    for (int64_t i = 0; i < count; ++i) {
      out[axis * count + i] = out[i] % size;
      out[i] /= size;
    }
  }
  return absl::OkStatus();
}

absl::Status NmsKernel(const NmsAttrs& attrs, const KernelContext& k) {
  const TensorView& scores = k.input(NmsAttrs::kScores);
  const int64_t classes = scores.shape[1];
  const int64_t problems = scores.shape[0] * classes;
  const float* iou_threshold = k.optional_floats(NmsAttrs::kIouThreshold);
  TensorView& out = k.output();
  const Suppression nms = {.count = scores.shape[2],
                           .limit = out.shape[0] / problems,
                           .iou_threshold = iou_threshold != nullptr ? *iou_threshold : 0,
                           .score_threshold = k.optional_floats(NmsAttrs::kScoreThreshold),
                           .centered = attrs.centered};
  if (!(nms.iou_threshold >= 0 && nms.iou_threshold <= 1))
    return OutOfRange("the IoU threshold ", nms.iou_threshold, " is outside [0, 1]");

  const int workers = static_cast<int>(std::min<int64_t>(k.threads, problems));
  VMEXE_ASSIGN_OR_RETURN(uint64_t * candidates, k.Scratch<uint64_t>(nms.count, workers));
  VMEXE_ASSIGN_OR_RETURN(float* storage, k.Scratch<float>(BoxList::kFields * nms.limit, workers));
  VMEXE_ASSIGN_OR_RETURN(int64_t * kept, k.Scratch<int64_t>(nms.limit, problems));
  VMEXE_ASSIGN_OR_RETURN(int64_t * kept_counts, k.Scratch<int64_t>(problems));
  ParallelFor(workers, problems, 10 * static_cast<double>(nms.count),
              [&](int64_t begin, int64_t end, int worker) {
                for (int64_t problem = begin; problem < end; ++problem) {
                  kept_counts[problem] = nms.Run(
                      k.input(NmsAttrs::kBoxes).floats() + problem / classes * nms.count * 4,
                      scores.floats() + problem * nms.count, candidates + worker * nms.count,
                      storage + worker * nms.limit * BoxList::kFields, kept + problem * nms.limit);
                }
              });

  int64_t* row = out.as<int64_t>();
  for (int64_t problem = 0; problem < problems; ++problem) {
    for (int64_t i = 0; i < kept_counts[problem]; ++i) {
      for (int64_t value : {problem / classes, problem % classes, kept[problem * nms.limit + i]})
        *row++ = value;
    }
  }
  out.shape[0] = (row - out.as<int64_t>()) / 3;
  return absl::OkStatus();
}

}  // namespace vmexe
