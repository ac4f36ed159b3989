// Multiply, for words of bytes and of bfloat16s.

#include "kernels/simd/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/dot_products.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/dots-inl.h"
#include "kernels/simd/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

void OfBytes(const BlockProduct& p) {
  WithBest<NativeBytes, PortableBytes>([&]<typename Arithmetic>()
                                           VMEXE_SIMD_LAMBDA { MultiplyBlock<Arithmetic>(p); });
}

void OfBfloat16s(const BlockProduct& p) {
  WithBest<NativeBfloat16s, PortableBfloat16s>(
      [&]<typename Arithmetic>() VMEXE_SIMD_LAMBDA { MultiplyBlock<Arithmetic>(p); });
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(OfBytes);
void MultiplyBytes(const BlockProduct& product) { HWY_DYNAMIC_DISPATCH(OfBytes)(product); }

HWY_EXPORT(OfBfloat16s);
void MultiplyBfloat16s(const BlockProduct& product) { HWY_DYNAMIC_DISPATCH(OfBfloat16s)(product); }

}  // namespace vmexe
#endif
