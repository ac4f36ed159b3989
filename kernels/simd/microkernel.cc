#include "kernels/simd/microkernel.h"

#include "kernels/simd/narrow_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/microkernel.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

struct FloatArithmetic {
  static constexpr int kWidest = kMaxVectors;
  using Factor = Vec;
  static HWY_INLINE Vec Left(Vec a) { return a; }
  static HWY_INLINE Vec Right(Vec b) { return b; }
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }
  static HWY_INLINE Vec Add(Vec a, Vec b) { return a + b; }
};

void MultiplyFloats(const BlockProduct& p) { MultiplyBlock<FloatArithmetic>(p); }

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(MultiplyFloats);
void Multiply(const BlockProduct& product) {
  if (product.end_column > kMaxNarrowColumns || !MultiplyNarrow(product))
    HWY_DYNAMIC_DISPATCH(MultiplyFloats)(product);
}

}  // namespace vmexe
#endif
