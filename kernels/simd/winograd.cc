#include "kernels/simd/winograd.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/winograd.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

// The points are 0, then pairs of +p and -p, and last infinity. Sums over the even
// and over the odd powers serve both points of a pair.
template <int kOutputs, int kTaps>
struct Toom {
  static constexpr int kPoints = kOutputs + kTaps - 1;
  static constexpr int kPairs = kPoints / 2 - 1;
  using Polynomial = std::array<double, kPoints>;

  // Chosen for a small rounding error.
  static constexpr double Point(int pair) {
    constexpr double kSix[] = {0.625, 1.5};
    constexpr double kMore[] = {1, 0.5, 2, 0.25};
    return kPoints == 6 ? kSix[pair] : kPoints == 10 && pair == 3 ? 1.375 : kMore[pair];
  }

  static constexpr double Power(int pair, int exponent) {
    return exponent == 0 ? 1 : Point(pair) * Power(pair, exponent - 1);
  }

  // The product of x^2 - p^2 over all pairs but one.
  static constexpr Polynomial Vanishing(int skipped) {
    Polynomial product = {1};
    for (int pair = 0; pair < kPairs; ++pair) {
      for (int i = kPoints - 1; i >= 0 && pair != skipped; --i) {
        product[i] = (i >= 2 ? product[i - 2] : 0) - Power(pair, 2) * product[i];
      }
    }
    return product;
  }

  // What Lagrange's polynomial of a pair's points must be divided by.
  static constexpr double Divisor(int pair) {
    double divisor = 2 * Power(pair, 2);
    for (int other = 0; other < kPairs; ++other)
      divisor *= other != pair ? Power(pair, 2) - Power(other, 2) : 1;
    return divisor;
  }

  // The sum over i below kCount of kFactor(i) * term(i).
  template <int kCount, auto kFactor, typename Term>
  static HWY_INLINE Vec Combine(const Term& term) {
    constexpr auto kLast = static_cast<float>(kFactor(kCount - 1));
    if constexpr (kCount == 1) {
      return kLast == 1 ? term(0) : term(0) * Splat(kLast);
    } else {
      const Vec before = Combine<kCount - 1, kFactor>(term);
      return kLast == 1 ? before + term(kCount - 1)
                        : hn::MulAdd(term(kCount - 1), Splat(kLast), before);
    }
  }

  template <int kSkipped>
  static constexpr double VanishingFromTop(int i) {
    return Vanishing(kSkipped)[2 * (kPairs - (kSkipped >= 0) - i)];
  }

  template <int kPair, int kParity>
  static constexpr double TapFactor(int i) {
    return Power(kPair, 2 * i + kParity) / Divisor(kPair);
  }

  template <int kExponent>
  static constexpr double OutputFactor(int pair) {
    return Power(pair, kExponent);
  }

  // Each reads in(i) and calls out(i, value).

  template <typename In, typename Out>
  static HWY_INLINE void Input(const In& in, const Out& out) {
    const auto even_from = [&](int top) VMEXE_SIMD_LAMBDA {
      return [&in, top](int i) VMEXE_SIMD_LAMBDA { return in(top - 2 * i); };
    };
    out(0, Combine<kPairs + 1, VanishingFromTop<-1>>(even_from(kPoints - 2)));
    Unrolled<kPairs>([&]<int kPair>() VMEXE_SIMD_LAMBDA {
      const Vec even = Combine<kPairs, VanishingFromTop<kPair>>(even_from(kPoints - 2));
      const Vec odd = Combine<kPairs, VanishingFromTop<kPair>>(even_from(kPoints - 3));
      constexpr auto kPoint = static_cast<float>(Point(kPair));
      out(1 + 2 * kPair, hn::MulAdd(odd, Splat(kPoint), even));
      out(2 + 2 * kPair, hn::NegMulAdd(odd, Splat(kPoint), even));
    });
    out(kPoints - 1, Combine<kPairs + 1, VanishingFromTop<-1>>(even_from(kPoints - 1)));
  }

  template <typename In, typename Out>
  static HWY_INLINE void Weights(const In& in, const Out& out) {
    constexpr auto kFirst = static_cast<float>(1 / Vanishing(-1)[0]);
    out(0, in(0) * Splat(kFirst));
    Unrolled<kPairs>([&]<int kPair>() VMEXE_SIMD_LAMBDA {
      const Vec even = Combine<(kTaps + 1) / 2, TapFactor<kPair, 0>>(
          [&](int i) VMEXE_SIMD_LAMBDA { return in(2 * i); });
      const Vec odd = Combine<kTaps / 2, TapFactor<kPair, 1>>(
          [&](int i) VMEXE_SIMD_LAMBDA { return in(2 * i + 1); });
      out(1 + 2 * kPair, even + odd);
      out(2 + 2 * kPair, even - odd);
    });
    out(kPoints - 1, in(kTaps - 1));
  }

  template <typename In, typename Out>
  static HWY_INLINE void Output(const In& in, const Out& out) {
    Vec halves[2][kPairs];
    Unrolled<kPairs>([&]<int kPair>() VMEXE_SIMD_LAMBDA {
      halves[0][kPair] = in(1 + 2 * kPair) + in(2 + 2 * kPair);
      halves[1][kPair] = in(1 + 2 * kPair) - in(2 + 2 * kPair);
    });
    Unrolled<kOutputs>([&]<int kIndex>() VMEXE_SIMD_LAMBDA {
      const Vec sum = Combine<kPairs, OutputFactor<kIndex>>(
          [&](int pair) VMEXE_SIMD_LAMBDA { return halves[kIndex % 2][pair]; });
      out(kIndex, kIndex == 0 ? sum + in(0) : kIndex == kOutputs - 1 ? sum + in(kPoints - 1) : sum);
    });
  }
};

// Applies `transform`, from kFrom values to kTo, along the rows of a tile, after doing so
// down its columns if it is square. Values are counted row by row.
template <bool kSquare, int kFrom, int kTo, typename Transform, typename Load, typename Store>
HWY_INLINE void OverTile(const Transform& transform, const Load& load, const Store& store) {
  Vec rows[kSquare ? kTo : 1][kFrom];
  Unrolled<kFrom>([&]<int kColumn>() VMEXE_SIMD_LAMBDA {
    if constexpr (kSquare) {
      Vec column[kFrom];
      Unrolled<kFrom>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
        column[kRow] = Pinned(load(kRow * kFrom + kColumn));
      });
      transform([&](int i) VMEXE_SIMD_LAMBDA { return column[i]; },
                [&](int i, Vec value) VMEXE_SIMD_LAMBDA { rows[i][kColumn] = value; });
    } else {
      rows[0][kColumn] = Pinned(load(kColumn));
    }
  });
  Unrolled<kSquare ? kTo : 1>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
    transform([&](int i) VMEXE_SIMD_LAMBDA { return rows[kRow][i]; },
              [&](int i, Vec value) VMEXE_SIMD_LAMBDA { store(kRow * kTo + i, value); });
  });
}

template <int kForm>
struct Tile {
  static constexpr WinogradForm kSizes = kWinogradForms[kForm];
  static constexpr int kColumns = kSizes.columns();
  using Line = Toom<kSizes.outputs, kSizes.taps>;

  // Stores come in the order of the points. `out` is padded to whole vectors.
  static HWY_INLINE auto Writer(float*& out, int64_t point_stride) {
    return [&out, point_stride](int /*point*/, Vec value) VMEXE_SIMD_LAMBDA {
      Whole::Store(value, out);
      out = Opaque(out + point_stride);
    };
  }

  static void Input(const float* const* pixels, int64_t channels, float* out,
                    int64_t point_stride) {
    ForEachVector(channels, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
      float* to = out + channel;
      OverTile<kSizes.is_square, kColumns, kColumns>(
          [](const auto& in, const auto& put) VMEXE_SIMD_LAMBDA { Line::Input(in, put); },
          [&](int i) VMEXE_SIMD_LAMBDA { return access.Load(pixels[i] + channel); },
          Writer(to, point_stride));
    });
  }

  static void Weights(const float* panel, int64_t tap_stride, int64_t count, float* out,
                      int64_t point_stride) {
    constexpr int64_t kFloatsAhead = 128;
    for (int64_t i = 0; i < count; i += kLanes) {
      float* to = out + i;
      const auto load = [&](int tap) VMEXE_SIMD_LAMBDA {
        __builtin_prefetch(panel + tap * tap_stride + i + kFloatsAhead);
        return Whole::Load(panel + tap * tap_stride + i);
      };
      OverTile<kSizes.is_square, kSizes.taps, kColumns>(
          [](const auto& in, const auto& put) VMEXE_SIMD_LAMBDA { Line::Weights(in, put); }, load,
          Writer(to, point_stride));
    }
  }

  static void Output(const float* products, int64_t point_stride, int64_t channels,
                     const float* bias, const Finish& shared_finish, const int64_t* places,
                     float* out) {
    const Finish finish = shared_finish;  // The stores below could alias the original.
    ForEachVector(channels, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
      const Vec shift = bias != nullptr ? access.Load(bias + channel) : hn::Zero(kFloats);
      constexpr int kCount = kSizes.output_rows() * kSizes.outputs;
      Vec sums[kCount];
      OverTile<kSizes.is_square, kColumns, kSizes.outputs>(
          [](const auto& in, const auto& put) VMEXE_SIMD_LAMBDA { Line::Output(in, put); },
          [&](int point)
              VMEXE_SIMD_LAMBDA { return Whole::Load(products + point * point_stride + channel); },
          [&](int i, Vec value) VMEXE_SIMD_LAMBDA { sums[i] = value + shift; });
      if (finish.residual != nullptr) {
        Unrolled<kCount>([&]<int kIndex>() VMEXE_SIMD_LAMBDA {
          if (places[kIndex] >= 0)
            sums[kIndex] += access.Load(finish.residual + places[kIndex] + channel);
        });
      }
      Activate<kCount>(finish.activation, sums);
      Unrolled<kCount>([&]<int kIndex>() VMEXE_SIMD_LAMBDA {
        if (places[kIndex] >= 0) access.Store(sums[kIndex], out + places[kIndex] + channel);
      });
    });
  }
};

template <int kForm = 0>
WinogradTransforms FindFrom(WinogradForm form) {
  if constexpr (kForm + 1 < std::size(kWinogradForms)) {
    if (form != kWinogradForms[kForm]) return FindFrom<kForm + 1>(form);
  }
  return {Tile<kForm>::Input, Tile<kForm>::Weights, Tile<kForm>::Output};
}

WinogradTransforms FindTransforms(WinogradForm form) { return FindFrom(form); }

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(FindTransforms);
WinogradTransforms TransformsOf(WinogradForm form) {
  return HWY_DYNAMIC_DISPATCH(FindTransforms)(form);
}

}  // namespace vmexe
#endif
