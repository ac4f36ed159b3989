#include "kernels/simd/vectorized.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/vectorized.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

int Width() { return static_cast<int>(hn::MaxLanes(kFloats) * sizeof(float)); }

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Width);
int VectorBytes() { return HWY_DYNAMIC_DISPATCH(Width)(); }

}  // namespace vmexe
#endif
