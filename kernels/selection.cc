#include "kernels/selection.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/parallel.h"
#include "kernels/sort_key.h"

namespace vmexe {
namespace {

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

absl::Status NonZeroKernel(const KernelContext& k) {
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

}  // namespace vmexe
