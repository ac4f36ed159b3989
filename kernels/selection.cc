#include "kernels/selection.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstdlib>
#include <numeric>

#include "kernels/parallel.h"
#include "kernels/ranking.h"
#include "kernels/simd/overlap.h"
#include "kernels/simd/statistics.h"
#include "kernels/sort_key.h"
#include "kernels/sorting.h"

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

// The usual case, in vectors: the greatest floats of long rows, none of them NaN.
bool CanRank(const TopKAttrs& attrs, const TensorView& x, const AxisSplit& split, int64_t count) {
  return x.dtype == DType::kFloat32 && attrs.largest && !attrs.prefer_last && split.inner == 1 &&
         count > 1 && split.length >= 64 && split.length <= INT32_MAX - kIndexSlack &&
         !std::isnan(ReduceRow(Reduction::kMax, x.floats(), x.count()));
}

absl::Status RankRows(const AxisSplit& split, int64_t count, const KernelContext& k) {
  const int workers = static_cast<int>(std::min<int64_t>(k.threads, split.outer));
  VMEXE_ASSIGN_OR_RETURN(const PerWorker<int32_t> indices,
                         k.ScratchPerWorker<int32_t>(split.length + kIndexSlack, workers));
  VMEXE_ASSIGN_OR_RETURN(const PerWorker<uint64_t> keys,
                         k.ScratchPerWorker<uint64_t>(split.length + kIndexSlack, workers));
  ParallelFor(workers, split.outer, static_cast<double>(split.length + 40 * count),
              [&](int64_t row, int64_t end, int worker) {
                for (; row < end; ++row) {
                  const float* scores = k.input(0).floats() + row * split.length;
                  float* values = k.output(0).floats() + row * count;
                  int64_t* places = k.output(1).as<int64_t>() + row * count;
                  Ranking ranking(scores, split.length, std::nullopt, count * 3 / 2,
                                  indices[worker], keys[worker]);
                  Lookout lookout;
                  for (int64_t done = 0; done < count;) {
                    for (const int32_t index : ranking.NextBand().subspan(0, count - done)) {
                      if (lookout.MustStopAfter(10)) return;
                      values[done] = scores[index];
                      places[done++] = index;
                    }
                  }
                }
              });
  return absl::OkStatus();
}

}  // namespace

absl::Status TopKKernel(const TopKAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const int axis = WrapAxis(attrs.axis, x.rank());
  const AxisSplit split(x.shape, axis);
  const int64_t count = k.output().shape[axis];
  if (CanRank(attrs, x, split, count)) return RankRows(split, count, k);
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

absl::Status UniqueKernel(const UniqueAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const int64_t rows = x.shape[0];
  const int64_t width = x.shape[1];
  VMEXE_ASSIGN_OR_RETURN(uint64_t * keys, k.Scratch<uint64_t>(x.count()));
  VisitDType(x.dtype, [&]<typename T>(T) {
    std::transform(x.as<T>(), x.as<T>() + x.count(), keys, SortKey<T>);
  });
  const auto compare = [&](int64_t a, int64_t b) {
    return std::lexicographical_compare_three_way(keys + a * width, keys + (a + 1) * width,
                                                  keys + b * width, keys + (b + 1) * width);
  };
  VMEXE_ASSIGN_OR_RETURN(int64_t * order, k.Scratch<int64_t>(rows));
  std::iota(order, order + rows, 0);
  const auto less = [&](int64_t a, int64_t b) {
    const std::strong_ordering ordering = compare(a, b);
    return std::is_eq(ordering) ? a < b : std::is_lt(ordering);
  };
  if (!SortInPieces(order, order + rows, 1 << 14, less,
                    [&](int64_t* first, int64_t* last) { std::sort(first, last, less); }))
    return absl::OkStatus();

  // At first each row gets the first row that equals it, and then that row's number.
  int64_t* classes = k.output(1).as<int64_t>();
  for (int64_t i = 0; i < rows; ++i) {
    classes[order[i]] =
        i > 0 && std::is_eq(compare(order[i - 1], order[i])) ? classes[order[i - 1]] : order[i];
  }
  int64_t* firsts = k.output(0).as<int64_t>();
  int64_t* counts = k.output(2).as<int64_t>();
  int64_t distinct = 0;
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t row = attrs.sorted ? order[i] : i;
    if (classes[row] == row) {
      firsts[distinct] = row;
      counts[distinct] = 0;
      classes[row] = distinct++;
    } else {
      classes[row] = classes[classes[row]];
    }
    ++counts[classes[row]];
  }
  k.output(0).shape[0] = k.output(2).shape[0] = distinct;
  return absl::OkStatus();
}

}  // namespace vmexe
