// The kernel of top_k, which is also argmax.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "kernels/copy.h"
#include "kernels/parallel.h"
#include "kernels/ranking.h"
#include "kernels/selection.h"
#include "kernels/short_rows.h"
#include "kernels/simd/overlap.h"
#include "kernels/simd/statistics.h"
#include "kernels/simd/vectorized.h"
#include "kernels/sort_key.h"

namespace vmexe {
namespace {

// The greatest floats of long rows, none of them NaN.
bool CanRank(const TopKAttrs& attrs, const TensorView& x, const AxisSplit& split, int64_t count) {
  if (x.dtype != DType::kFloat32 || !attrs.largest || attrs.prefer_last || split.inner > 1 ||
      count == 1 || split.length < 64 || split.length > INT32_MAX - kIndexSlack)
    return false;
  float largest = 0;
  ReduceRows(Reduction::kMax, x.floats(), 1, x.count(), &largest);
  return !std::isnan(largest);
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

// The keys of T, which are the greater the better.
template <typename T>
struct Keys {
  KeyOf<T> operator()(T value) const { return SortKey(value) ^ flip; }

  KeyOf<T> flip;
};

// The best few of many columns at once, best first. Each row is inserted into all their lists.
template <typename T>
struct ColumnLists {
  static constexpr int64_t kMaxCount = 16;
  static constexpr int64_t kRoom = 2048;
  using Key = KeyOf<T>;

  static int64_t MaxColumns(int64_t count) { return std::min(kRoom / count / 16 * 16, kRoom / 2); }

  static void Fill(ColumnLists* lists, const T* in, AxisSplit split, int64_t columns, int64_t count,
                   Keys<T> key_of, bool prefer_last) {
    const int64_t stride = RoundUp(columns, 16);
    for (int64_t seen = 0; seen < split.length; ++seen) {
      const auto place = static_cast<Key>(prefer_last ? split.length - 1 - seen : seen);
      const T* row = in + place * split.inner;
      for (int64_t rank = std::min(seen, count - 1); rank >= 0; --rank) {
        Key* keys = lists->keys + rank * stride;
        Key* places = lists->places + rank * stride;
        const bool is_empty = rank == seen;
        if (rank == 0) {
          Offer<true>(row, columns, key_of, place, is_empty, nullptr, nullptr, keys, places);
        } else {
          Offer<false>(row, columns, key_of, place, is_empty, keys - stride, places - stride, keys,
                       places);
        }
      }
    }
  }

  // If an element beats the entry above too, it is that one which moves here.
  template <bool kIsFirst>
  static void Offer(const T* __restrict row, int64_t columns, Keys<T> key_of, Key place,
                    bool is_empty, const Key* __restrict keys_above,
                    const Key* __restrict places_above, Key* __restrict keys,
                    Key* __restrict places) {
    const auto blend = [](Key mask, Key a, Key b) { return (a & mask) | (b & ~mask); };
    const Key always = -Key{is_empty};
    for (int64_t i = 0; i < columns; ++i) {
      const Key key = key_of(row[i]);
      const Key enters = always | -Key{key > keys[i]};
      const Key above = kIsFirst ? key : keys_above[i];
      const Key its_place = kIsFirst ? place : blend(-Key{key > above}, places_above[i], place);
      keys[i] = blend(enters, std::min(key, above), keys[i]);
      places[i] = blend(enters, its_place, places[i]);
    }
  }

  alignas(kAlignment) Key keys[kRoom] = {};
  alignas(kAlignment) Key places[kRoom] = {};
};

// Orders best first.
struct Ranked {
  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : order < other.order;
  }

  uint64_t key;
  int64_t order;  // The index, negated if the last of equals wins.
};

template <typename T>
void FindPeaks(const T* line, int64_t chunks, int64_t chunk, Keys<T> key_of, KeyOf<T>* peaks) {
  for (int64_t i = 0; i < chunks; ++i, line += chunk) {
    KeyOf<T> peak = 0;
    for (int64_t j = 0; j < chunk; ++j) peak = std::max(peak, key_of(line[j]));
    peaks[i] = peak;
  }
}

template <typename T>
class TopK {
 public:
  using Key = KeyOf<T>;
  using Lists = ColumnLists<T>;

  TopK(const TopKAttrs& attrs, const AxisSplit& split, int64_t count, const KernelContext& k)
      : k_(k),
        split_(split),
        count_(count),
        prefer_last_(attrs.prefer_last),
        key_of_{attrs.largest ? 0 : ~Key{0}},
        in_(k.input(0).as<T>()) {}

  absl::Status Run() const {
    const bool has_columns = split_.inner >= 8 && split_.length <= UINT32_MAX;
    if (count_ > Lists::kMaxCount || !(has_columns || HasShortRows(split_))) return OfLines();
    has_columns ? OfColumns() : OfShortRows();
    return absl::OkStatus();
  }

 private:
  double CyclesPerColumn() const { return static_cast<double>(count_ * (9 + split_.length)) / 3; }

  // The results for column i start at `first + i * step`.
  void Select(Lists& lists, const T* in, int64_t stride, int64_t columns, int64_t first,
              int64_t step) const {
    VectorizedFor<T, Lists::Fill>(&lists, in, AxisSplit(1, split_.length, stride), columns, count_,
                                  key_of_, prefer_last_);
    for (int64_t rank = 0; rank < count_; ++rank, first += split_.inner) {
      const Key* places = lists.places + rank * RoundUp(columns, 16);
      T* values = k_.output(0).as<T>() + first;
      int64_t* indices = k_.output(1).as<int64_t>() + first;
      for (int64_t i = 0; i < columns; ++i) {
        values[i * step] = in[places[i] * stride + i];
        indices[i * step] = places[i];
      }
    }
  }

  void OfColumns() const {
    ParallelFor(k_.threads, split_.outer * split_.inner, CyclesPerColumn(),
                [&](int64_t line, int64_t end, int /*worker*/) {
                  Lists lists;
                  for (int64_t columns = 0; line < end; line += columns) {
                    const int64_t outer = line / split_.inner;
                    const int64_t column = line % split_.inner;
                    columns =
                        std::min({end - line, split_.inner - column, Lists::MaxColumns(count_)});
                    Select(lists, in_ + outer * split_.length * split_.inner + column, split_.inner,
                           columns, outer * count_ * split_.inner + column, 1);
                  }
                });
  }

  void OfShortRows() const {
    ParallelFor(k_.threads, split_.outer, CyclesPerColumn(),
                [&](int64_t begin, int64_t end, int /*worker*/) {
                  Lists lists;
                  ForShortRowsAsColumns(in_, split_.length, begin, end,
                                        [&](const T* columns, int64_t first, int64_t rows) {
                                          Select(lists, columns, kShortRowBand, rows,
                                                 first * count_, count_);
                                        });
                });
  }

  absl::Status OfLines() const {
    const int64_t length = split_.length;
    const int64_t lines = split_.outer * split_.inner;
    const int workers = static_cast<int>(std::min<int64_t>(k_.threads, lines));
    const int64_t chunk = std::clamp<int64_t>(length / (8 * count_) / 16 * 16, 16, 256);
    VMEXE_ASSIGN_OR_RETURN(const PerWorker<Ranked> best,
                           k_.ScratchPerWorker<Ranked>(2 * count_, workers));
    VMEXE_ASSIGN_OR_RETURN(const PerWorker<Key> peaks,
                           k_.ScratchPerWorker<Key>(length / chunk * 2, workers));
    VMEXE_ASSIGN_OR_RETURN(const PerWorker<T> copies,
                           k_.ScratchPerWorker<T>(split_.inner > 1 ? length : 0, workers));
    const auto select = [&](int64_t item, int64_t end, int worker) {
      for (; item < end; ++item) {
        const int64_t outer = split_.inner == 1 ? item : item / split_.inner;
        const int64_t inner = item - outer * split_.inner;
        const T* line = in_ + outer * length * split_.inner + inner;
        if (split_.inner > 1) {
          TransposeMatrix(line, split_.inner, length, 1, copies[worker], length);
          line = copies[worker];
        }
        SelectBest(line, chunk, peaks[worker], best[worker]);
        for (int64_t i = 0; i < count_; ++i) {
          const int64_t index = std::abs(best[worker][i].order);
          const int64_t place = (outer * count_ + i) * split_.inner + inner;
          k_.output(0).as<T>()[place] = line[index];
          k_.output(1).as<int64_t>()[place] = index;
        }
      }
    };
    ParallelFor(workers, lines, static_cast<double>(length + 200 * count_) / 2, select);
    return absl::OkStatus();
  }

  // The peaks of chunks give a bound, and show which chunks have anything above it.
  void SelectBest(const T* line, int64_t chunk, Key* peaks, Ranked* best) const {
    const int64_t length = split_.length;
    const int64_t count = count_;
    const int64_t chunks = length / chunk >= count ? length / chunk : 0;
    Key bound = 0;
    if (chunks > 0) {
      VectorizedFor<T, FindPeaks<T>>(line, chunks, chunk, key_of_, peaks);
      bound = count == 1 ? *std::max_element(peaks, peaks + chunks)
                         : NthGreatest(peaks, chunks, peaks + chunks);
    }
    // Keeps up to twice as many as needed, and then drops the worse half.
    int64_t held = 0;
    const Keys<T> key_of = key_of_;
    for (int64_t number = 0, first = 0; first < length; ++number, first += chunk) {
      if (number < chunks && peaks[number] < bound) continue;
      for (int64_t i = first, end = std::min(first + chunk, length); i < end; ++i) {
        const Key key = key_of(line[i]);
        best[held] = {key, prefer_last_ ? -i : i};
        held += key >= bound;
        if (held < 2 * count) continue;
        std::nth_element(best, best + count - 1, best + held);
        held = count;
        bound = static_cast<Key>(best[count - 1].key);
        bound += !prefer_last_ && bound < ~Key{0};  // Later equals lose.
      }
    }
    if (held > 1) std::sort(best, best + held);
  }

  Key NthGreatest(const Key* keys, int64_t size, Key* scratch) const {
    std::copy_n(keys, size, scratch);
    std::nth_element(scratch, scratch + count_ - 1, scratch + size, std::greater());
    return scratch[count_ - 1];
  }

  const KernelContext& k_;
  AxisSplit split_;
  int64_t count_;
  bool prefer_last_;
  Keys<T> key_of_;
  const T* in_;
};

}  // namespace

absl::Status TopKKernel(const TopKAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const int axis = WrapAxis(attrs.axis, x.rank());
  const AxisSplit split(x.shape, axis);
  const int64_t count = k.output().shape[axis];
  if (CanRank(attrs, x, split, count)) return RankRows(split, count, k);
  return VisitDType(x.dtype, [&]<typename T>(T) { return TopK<T>(attrs, split, count, k).Run(); });
}

}  // namespace vmexe
