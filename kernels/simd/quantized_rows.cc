#include "kernels/simd/quantized_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/quantized_rows.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

HWY_INLINE Ints LoadInts(const int32_t* from) { return LoadWide(Whole(), from); }

// `prepare(channel)` gives the function (sums, offset in the output, access) of a vector of
// channels.
template <typename Out, typename Prepare>
HWY_INLINE void ScaleColumns(SumBlock block, std::byte* out, int64_t out_stride,
                             const Prepare& prepare) {
  ForEachVector(block.columns, [&](int64_t column, auto access) VMEXE_SIMD_LAMBDA {
    const auto scale = prepare(column);
    const int32_t* sums = block.sums + column;
#pragma GCC unroll 2
    for (int64_t row = 0; row < block.rows; ++row, sums += block.stride) {
      const int64_t offset = row * out_stride + column;
      StoreNarrow(access, scale(LoadInts(sums), offset, access),
                  reinterpret_cast<Out*>(out) + offset);
    }
  });
}

template <typename Rescale>
void RescaleColumns(const SumBlock& block, Scaling s, int64_t first, std::byte* out,
                    int64_t out_stride) {
  const Ints zero_point = SplatInt(s.zero_point);
  const Ints low = SplatInt(s.low - s.zero_point);
  const Ints high = SplatInt(s.high - s.zero_point);
  ScaleColumns<uint8_t>(block, out, out_stride, [&](int64_t column) VMEXE_SIMD_LAMBDA {
    const Rescale rescale(LoadInts(s.multipliers + first + column),
                          LoadInts(s.exponents + first + column));
    return [=](Ints sums, int64_t /*offset*/, auto /*access*/) VMEXE_SIMD_LAMBDA {
      return hn::Min(hn::Max(rescale(sums), low), high) + zero_point;
    };
  });
}

void ToFloats(const SumBlock& block, Scaling s, int64_t first, Finish finish, std::byte* out,
              int64_t out_stride) {
  ScaleColumns<float>(block, out, out_stride, [&](int64_t column) VMEXE_SIMD_LAMBDA {
    const Vec scale = Whole::Load(s.scales + first + column);
    const Vec shift = Whole::Load(s.shifts + first + column);
    return [=](Ints sums, int64_t offset, auto access) VMEXE_SIMD_LAMBDA {
      Vec value = hn::ConvertTo(kFloats, sums) * scale + shift;
      if (finish.residual != nullptr) value += access.Load(finish.residual + offset);
      Activate<1>(finish.activation, &value);
      return value;
    };
  });
}

void ToBytes(const SumBlock& block, Scaling s, int64_t first, std::byte* out, int64_t out_stride) {
  const Ints zero_point = SplatInt(s.zero_point);
  const Vec low = Splat(static_cast<float>(s.low - s.zero_point));
  const Vec high = Splat(static_cast<float>(s.high - s.zero_point));
  ScaleColumns<uint8_t>(block, out, out_stride, [&](int64_t column) VMEXE_SIMD_LAMBDA {
    const Vec scale = Whole::Load(s.scales + first + column);
    const Vec shift = Whole::Load(s.shifts + first + column);
    return [=](Ints sums, int64_t /*offset*/, auto /*access*/) VMEXE_SIMD_LAMBDA {
      return RoundSmall(Saturate(hn::ConvertTo(kFloats, sums) * scale + shift, low, high),
                        zero_point);
    };
  });
}

void Scale(const SumBlock& block, const Scaling& s, int64_t first, const Finish& finish,
           std::byte* out, int64_t out_stride) {
  switch (s.kind) {
    case Scaling::Kind::kToFloats: return ToFloats(block, s, first, finish, out, out_stride);
    case Scaling::Kind::kToBytes: return ToBytes(block, s, first, out, out_stride);
    case Scaling::Kind::kRescale: return RescaleColumns<Rescaler>(block, s, first, out, out_stride);
    case Scaling::Kind::kRescaleRectified:
      return RescaleColumns<RectifiedRescaler>(block, s, first, out, out_stride);
    case Scaling::Kind::kNone:
      return ScaleColumns<int32_t>(block, out, out_stride,
                                   [](int64_t /*column*/) VMEXE_SIMD_LAMBDA {
                                     return [](Ints sums, int64_t /*offset*/, auto /*access*/)
                                                VMEXE_SIMD_LAMBDA { return sums; };
                                   });
  }
}

void SubtractOuter(const SumBlock& given, const int32_t* of_rows, int64_t row_step,
                   const int32_t* of_columns) {
  const SumBlock block = given;
  for (int64_t column = 0; column < block.columns; column += kLanes) {
    const Ints factor = LoadInts(of_columns + column);
    int32_t* sums = block.sums + column;
    for (int64_t row = 0; row < block.rows; ++row, sums += block.stride) {
      StoreNarrow(Whole(), LoadInts(sums) - SplatInt(of_rows[row * row_step]) * factor, sums);
    }
  }
}

template <typename Arithmetic, bool kCentres, int kPixels>
HWY_INLINE void SumPixels(const DepthwiseWords& d, const SumBlock& block, int64_t pixel,
                          int64_t channel) {
  const auto words = [](const int32_t* from) VMEXE_SIMD_LAMBDA { return AsFloats(LoadInts(from)); };
  Vec sums[kPixels];
  Vec excess[kPixels];
  Unrolled<kPixels>([&]<int kPixel>() VMEXE_SIMD_LAMBDA {
    sums[kPixel] = words(d.bias + channel);
    excess[kPixel] = hn::Zero(kFloats);
  });
  const auto centre =
      Arithmetic::Right(kCentres ? words(d.weight_zero_points + channel) : hn::Zero(kFloats));
  const int32_t* weights = d.weights + channel;
  for (int64_t plane = 0; plane < d.planes; ++plane) {
    const int32_t* input = d.input + plane * d.plane_step + pixel * d.pixel_step + channel;
    for (int64_t tap = 0; tap < d.taps; ++tap, input += d.tap_step, weights += block.columns) {
      const auto weight = Arithmetic::Right(words(weights));
      Unrolled<kPixels>([&]<int kPixel>() VMEXE_SIMD_LAMBDA {
        const auto x = Arithmetic::Left(words(input + kPixel * d.pixel_step));
        sums[kPixel] = Arithmetic::MulAdd(x, weight, sums[kPixel]);
        if constexpr (kCentres) excess[kPixel] = Arithmetic::MulAdd(x, centre, excess[kPixel]);
      });
    }
  }
  Unrolled<kPixels>([&]<int kPixel>() VMEXE_SIMD_LAMBDA {
    StoreNarrow(Whole(), AsInts(sums[kPixel]) - AsInts(excess[kPixel]),
                block.sums + (pixel + kPixel) * block.stride + channel);
  });
}

template <typename Arithmetic, bool kCentres>
void SumRun(DepthwiseWords d, SumBlock block) {
  const auto sum = [&]<int kPixels>(int64_t pixel) VMEXE_SIMD_LAMBDA {
    for (; pixel + kPixels <= block.rows; pixel += kPixels) {
      for (int64_t channel = 0; channel < block.columns; channel += kLanes) {
        SumPixels<Arithmetic, kCentres, kPixels>(d, block, pixel, channel);
      }
    }
    return pixel;
  };
  sum.template operator()<1>(
      sum.template operator()<3>(sum.template operator()<kRegisters / 5>(0)));
}

void Depthwise(const DepthwiseWords& d, const SumBlock& block) {
  WithBest<NativeBytes, PortableBytes>([&]<typename Arithmetic>() VMEXE_SIMD_LAMBDA {
    d.weight_zero_points != nullptr ? SumRun<Arithmetic, true>(d, block)
                                    : SumRun<Arithmetic, false>(d, block);
  });
}

Extremes FindExtremes(const float* x, int64_t count) {
  constexpr int kChains = 4;
  Vec lows[kChains];
  Vec highs[kChains];
  Unrolled<kChains>([&]<int kChain>()
                        VMEXE_SIMD_LAMBDA { lows[kChain] = highs[kChain] = hn::Zero(kFloats); });
  for (; count >= kChains * kLanes; count -= kChains * kLanes, x += kChains * kLanes) {
    Unrolled<kChains>([&]<int kChain>() VMEXE_SIMD_LAMBDA {
      lows[kChain] = AtMost(lows[kChain], Whole::Load(x + kChain * kLanes));
      highs[kChain] = AtLeast(highs[kChain], Whole::Load(x + kChain * kLanes));
    });
  }
  Vec low = hn::Min(hn::Min(lows[0], lows[1]), hn::Min(lows[2], lows[3]));
  Vec high = hn::Max(hn::Max(highs[0], highs[1]), hn::Max(highs[2], highs[3]));
  ForEachVector(count, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    low = AtMost(low, access.Load(x + i));
    high = AtLeast(high, access.Load(x + i));
  });
  return {-MaxOf(hn::Neg(low)), MaxOf(high)};
}

void QuantizeAll(const float* x, int64_t count, float scale, int32_t zero_point, uint8_t* out) {
  ForEachVector(count, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    StoreNarrow(
        access,
        Quantize<uint8_t>(access.Load(x + i), Splat(scale), Splat(static_cast<float>(zero_point))),
        out + i);
  });
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Scale);
void ScaleSums(const SumBlock& block, const Scaling& scaling, int64_t first_channel,
               const Finish& finish, std::byte* out, int64_t out_stride) {
  HWY_DYNAMIC_DISPATCH(Scale)(block, scaling, first_channel, finish, out, out_stride);
}

HWY_EXPORT(SubtractOuter);
void SubtractOuterProduct(const SumBlock& block, const int32_t* of_rows, int64_t row_step,
                          const int32_t* of_columns) {
  HWY_DYNAMIC_DISPATCH(SubtractOuter)(block, of_rows, row_step, of_columns);
}

HWY_EXPORT(Depthwise);
void SumDepthwise(const DepthwiseWords& words, const SumBlock& block) {
  HWY_DYNAMIC_DISPATCH(Depthwise)(words, block);
}

HWY_EXPORT(FindExtremes);
Extremes ExtremesOf(const float* x, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(FindExtremes)(x, count);
}

HWY_EXPORT(QuantizeAll);
void QuantizeRow(const float* x, int64_t count, float scale, int32_t zero_point, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(QuantizeAll)(x, count, scale, zero_point, out);
}

}  // namespace vmexe
#endif
