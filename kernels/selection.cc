#include "kernels/selection.h"

#include <algorithm>
#include <compare>
#include <numeric>

#include "kernels/simd/vectorized.h"
#include "kernels/sort_key.h"
#include "kernels/sorting.h"

namespace vmexe {
namespace {

// Takes the last coordinate off flat indices. Doubles divide those exactly, and in vectors.
void PeelAxis(int64_t* flat, int64_t count, int64_t size, int64_t* coordinates) {
  for (int64_t i = 0; i < count; ++i) {
    const auto rest =
        static_cast<int64_t>(static_cast<double>(flat[i]) / static_cast<double>(size));
    coordinates[i] = flat[i] - rest * size;
    flat[i] = rest;
  }
}

}  // namespace

absl::Status NonZeroKernel(const KernelContext& k) {
  const TensorView& mask = k.input(0);
  const int64_t count = k.output().shape[1];
  const int64_t total = mask.count();
  int64_t* out = k.output().as<int64_t>();
  // The first row gets the flat indices, and the later ones are peeled off them.
  const uint8_t* truths = mask.as<uint8_t>();
  for (int64_t i = 0, found = 0; found < count && i < total; ++i) {
    out[found] = i;
    found += truths[i] != 0;
  }
  for (int axis = mask.rank() - 1; axis > 0; --axis)
    Vectorized<PeelAxis>(out, count, mask.shape[axis], out + axis * count);
  return absl::OkStatus();
}

absl::Status UniqueKernel(const UniqueAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  const int64_t rows = x.shape[0];
  const int64_t width = x.shape[1];
  VMEXE_ASSIGN_OR_RETURN(uint64_t* keys, k.Scratch<uint64_t>(x.count()));
  VisitDType(x.dtype, [&]<typename T>(T) {
    std::transform(x.as<T>(), x.as<T>() + x.count(), keys, SortKey<T>);
  });
  const auto compare = [&](int64_t a, int64_t b) {
    return std::lexicographical_compare_three_way(keys + a * width, keys + (a + 1) * width,
                                                  keys + b * width, keys + (b + 1) * width);
  };
  VMEXE_ASSIGN_OR_RETURN(int64_t* order, k.Scratch<int64_t>(rows));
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
