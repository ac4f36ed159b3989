// Dot products of the bytes or the bfloat16s in each 32-bit lane. An arithmetic makes a Factor of a
// vector of words from the Left or the Right, and has MulAdd on sums that are held as floats.
//
// Highway's include guard toggles with the target.
#if defined(VMEXE_KERNELS_SIMD_DOTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VMEXE_KERNELS_SIMD_DOTS_INL_H_
#undef VMEXE_KERNELS_SIMD_DOTS_INL_H_
#else
#define VMEXE_KERNELS_SIMD_DOTS_INL_H_
#endif

#include "kernels/simd/dot_products.h"
#include "kernels/simd/extensions.h"
#include "kernels/simd/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {

struct DotArithmetic {
  using Factor = Vec;
  static HWY_INLINE Vec Left(Vec a) { return a; }
  static HWY_INLINE Vec Right(Vec b) { return b; }
};

struct ByteArithmetic : DotArithmetic {};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3

HWY_INLINE Vec AddPairProducts(Shorts a, Shorts b, Vec sum) {
  Ints unused = hn::Zero(kInts);  // On x86, each lane gets the sum of its own pair.
  return AsFloats(hn::ReorderWidenMulAccumulate(kInts, a, b, AsInts(sum), unused));
}

// Multiplies the bytes themselves in pairs, which saturates unless the weights are mild.
struct MildBytes : ByteArithmetic {
  static HWY_INLINE Shorts PairProducts(Vec a, Vec b) {
#if HWY_TARGET <= HWY_AVX3
    return Shorts{_mm512_maddubs_epi16(AsInts(a).raw, AsInts(b).raw)};
#elif HWY_TARGET == HWY_AVX2
    return Shorts{_mm256_maddubs_epi16(AsInts(a).raw, AsInts(b).raw)};
#else
    return Shorts{_mm_maddubs_epi16(AsInts(a).raw, AsInts(b).raw)};
#endif
  }
  // The magnitude of each pair's sum. A pair is mild if that times any byte of A fits int16.
  static HWY_INLINE Shorts Strengths(Vec b) {
    return hn::Abs(PairProducts(AsFloats(SplatInt(0x01010101)), b));
  }
  static HWY_INLINE bool AreMild(Shorts strengths, int16_t limit) {
    return hn::AllFalse(kShorts, hn::Gt(strengths, hn::Set(kShorts, limit)));
  }
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) {
    return AddPairProducts(PairProducts(a, b), hn::Set(kShorts, 1), sum);
  }
};

// Widens to 16 bits first, which takes almost twice as long.
struct PortableBytes : ByteArithmetic {
  using Mild = MildBytes;
  struct Factor {
    Shorts even;
    Shorts odd;
  };
  static HWY_INLINE Factor Left(Vec a) {
    const auto shorts = hn::BitCast(hn::RebindToUnsigned<decltype(kShorts)>(), a);
    return {hn::And(hn::BitCast(kShorts, a), hn::Set(kShorts, 0xFF)),
            hn::BitCast(kShorts, hn::ShiftRight<8>(shorts))};
  }
  static HWY_INLINE Factor Right(Vec b) {
    const auto shorts = hn::BitCast(kShorts, b);
    return {hn::ShiftRight<8>(hn::ShiftLeft<8>(shorts)), hn::ShiftRight<8>(shorts)};
  }
  static HWY_INLINE Vec MulAdd(const Factor& a, const Factor& b, Vec sum) {
    return AddPairProducts(a.odd, b.odd, AddPairProducts(a.even, b.even, sum));
  }
};

#else

struct PortableBytes : ByteArithmetic {
  struct Factor {
    Ints bytes[4];
  };
  static HWY_INLINE Factor Left(Vec a) {
    Factor left = {};
    Unrolled<4>([&]<int kByte>() VMEXE_SIMD_LAMBDA {
      left.bytes[kByte] =
          hn::And(hn::ShiftRight<8 * kByte>(AsInts(a)), SplatInt(0xFF)) - SplatInt(kByteOffset);
    });
    return left;
  }
  static HWY_INLINE Factor Right(Vec b) {
    Factor right = {};
    Unrolled<4>([&]<int kByte>() VMEXE_SIMD_LAMBDA {
      right.bytes[kByte] = hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * kByte>(AsInts(b)));
    });
    return right;
  }
  static HWY_INLINE Vec MulAdd(const Factor& a, const Factor& b, Vec sum) {
    return AsFloats(AsInts(sum) + a.bytes[0] * b.bytes[0] + a.bytes[1] * b.bytes[1] +
                    a.bytes[2] * b.bytes[2] + a.bytes[3] * b.bytes[3]);
  }
};

#endif

struct PortableBfloat16s : DotArithmetic {
  struct Factor {
    Vec even;
    Vec odd;
  };
  static HWY_INLINE Factor Left(Vec a) {
    return {AsFloats(hn::ShiftLeft<16>(AsInts(a))),
            AsFloats(hn::And(AsInts(a), SplatInt(-0x10000)))};
  }
  static HWY_INLINE Factor Right(Vec b) { return Left(b); }
  static HWY_INLINE Vec MulAdd(const Factor& a, const Factor& b, Vec sum) {
    return hn::MulAdd(a.even, b.even, hn::MulAdd(a.odd, b.odd, sum));
  }
};

// These are written in assembly because an intrinsic would need its own target attribute on every
// function that it is inlined into.
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2

struct NativeBytes : ByteArithmetic {
  static bool IsPresent() {
    return HWY_TARGET == HWY_AVX2 ? CpuExtensions().avx_vnni : CpuExtensions().avx512_vnni;
  }
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
    return sum;
  }
};

#elif HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON

struct NativeBytes : ByteArithmetic {
  static bool IsPresent() { return CpuExtensions().neon_dot_product; }
  static HWY_INLINE Vec Left(Vec a) { return hn::Xor(a, AsFloats(SplatInt(kByteSigns))); }
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) {
    asm(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(a.raw), "w"(b.raw));
    return sum;
  }
};

#else

struct NativeBytes {};

#endif

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3

struct NativeBfloat16s : DotArithmetic {
  static bool IsPresent() { return CpuExtensions().avx512_bfloat16; }
  static HWY_INLINE Vec MulAdd(Vec a, Vec b, Vec sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
  static HWY_INLINE Vec Round(Vec first, Vec second) {
    Vec both;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
    return both;
  }
};

#else

struct NativeBfloat16s {};

#endif

// Calls body.operator()<Arithmetic>() with the better of the two that this CPU has.
template <typename Native, typename Portable, typename Body>
HWY_INLINE void WithBest(const Body& body) {
  if constexpr (std::is_base_of_v<DotArithmetic, Native>) {
    if (Native::IsPresent()) return body.template operator()<Native>();
  }
  body.template operator()<Portable>();
}

}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
