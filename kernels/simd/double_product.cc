#include "kernels/simd/double_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/double_product.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

struct Operands {
  const double* a;
  const double* b;
  int64_t depth;
  int64_t columns;
  double* out;
};

// As many whole tiles as fit from `column` on. Returns where they end.
template <int kRows, int kVectors, typename D>
int64_t AddTiles(D d, const Operands p, int64_t column) {
  constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(D()));
  for (; column + kVectors * kWidth <= p.columns; column += kVectors * kWidth) {
    hn::Vec<D> sums[kRows * kVectors];
    const auto place = [&](int index) VMEXE_SIMD_LAMBDA {
      return p.out + index / kVectors * p.columns + column + index % kVectors * kWidth;
    };
    Unrolled<kRows * kVectors>(
        [&]<int kIndex>() VMEXE_SIMD_LAMBDA { sums[kIndex] = hn::LoadU(d, place(kIndex)); });
    for (int64_t k = 0; k < p.depth; ++k) {
      Unrolled<kRows * kVectors>([&]<int kIndex>() VMEXE_SIMD_LAMBDA {
        sums[kIndex] = hn::MulAdd(
            hn::Set(d, p.a[kIndex / kVectors * p.depth + k]),
            hn::LoadU(d, p.b + k * p.columns + column + kIndex % kVectors * kWidth), sums[kIndex]);
      });
    }
    Unrolled<kRows * kVectors>(
        [&]<int kIndex>() VMEXE_SIMD_LAMBDA { hn::StoreU(sums[kIndex], d, place(kIndex)); });
  }
  return column;
}

template <int kRows>
void AddRows(const Operands& p) {
  constexpr hn::ScalableTag<double> kDoubles;
  int64_t done = AddTiles<kRows, kRows == 1 ? 8 : kRegisters / 8>(kDoubles, p, 0);
  done = AddTiles<kRows, 1>(kDoubles, p, done);
  AddTiles<kRows, 1>(hn::CappedTag<double, 1>(), p, done);
}

void OfDoubles(const double* a, const double* b, int64_t rows, int64_t depth, int64_t columns,
               double* out) {
  if (rows == kPlainTileRows) return AddRows<kPlainTileRows>({a, b, depth, columns, out});
  for (int64_t row = 0; row < rows; ++row)
    AddRows<1>({a + row * depth, b, depth, columns, out + row * columns});
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(OfDoubles);
void AddProductOfDoubles(const double* a, const double* b, int64_t rows, int64_t depth,
                         int64_t columns, double* out) {
  HWY_DYNAMIC_DISPATCH(OfDoubles)(a, b, rows, depth, columns, out);
}

}  // namespace vmexe
#endif
