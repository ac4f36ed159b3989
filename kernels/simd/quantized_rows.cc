#include "kernels/simd/quantized_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/quantized_rows.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/dots-inl.h"
#include "kernels/simd/scaling-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

HWY_INLINE Ints LoadInts(const int32_t* from) { return LoadWide(Whole(), from); }

HWY_INLINE Vec LoadWords(const int32_t* from) { return AsFloats(LoadInts(from)); }

constexpr int64_t kChunk = ByteWriter::kVectors * kLanes;
static_assert(kChunk <= kSpareSums);

template <int kVectors, typename Prepare>
HWY_INLINE void ChunkToBytes(const int32_t* sums, int64_t stride, int64_t rows, int64_t count,
                             const Prepare& prepare, const ByteWriter& writer, uint8_t* out,
                             int64_t out_stride) {
  const decltype(prepare(0)) scale[] = {prepare(0), prepare(kLanes), prepare(2 * kLanes),
                                        prepare(3 * kLanes)};
  for (; rows > 0; --rows, sums += stride, out += out_stride) {
    Ints chunk[ByteWriter::kVectors];
    Unrolled<ByteWriter::kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
      chunk[kVector] =
          kVector < kVectors ? scale[kVector](LoadInts(sums + kVector * kLanes)) : chunk[0];
    });
    writer.Write(chunk, count, out);
  }
}

// `prepare(column)` gives the function from sums to rounded results, for the vector that starts
// there.
template <typename Prepare>
HWY_INLINE void ToBytes(SumBlock block, const Scaling& s, std::byte* out, const Prepare& prepare) {
  const ByteWriter writer(s.range.zero_point, s.range.low, s.range.high);
  int64_t out_stride = s.channels;
  int64_t last_row = block.columns;
  if (s.fold > 1 && block.columns == s.channels) {
    const int64_t count = block.rows * block.columns;
    out_stride *= s.fold;
    block = {block.sums, out_stride, DivideRoundingUp(block.rows, s.fold), out_stride};
    last_row = count - (block.rows - 1) * out_stride;
  }
  for (int64_t column = 0; column < block.columns; column += kChunk) {
    const auto from_here = [&](int64_t offset)
                               VMEXE_SIMD_LAMBDA { return prepare(column + offset); };
    const auto scale = [&](int64_t row, int64_t rows, int64_t count) VMEXE_SIMD_LAMBDA {
      const int32_t* sums = block.sums + row * block.stride + column;
      uint8_t* to = reinterpret_cast<uint8_t*>(out) + row * out_stride + column;
      if (count <= 2 * kLanes)
        return ChunkToBytes<2>(sums, block.stride, rows, count, from_here, writer, to, out_stride);
      ChunkToBytes<4>(sums, block.stride, rows, count, from_here, writer, to, out_stride);
    };
    const int64_t count = std::min(kChunk, block.columns - column);
    const int64_t whole_rows = block.rows - (last_row < column + count);
    scale(0, whole_rows, count);
    if (whole_rows < block.rows && last_row > column) scale(whole_rows, 1, last_row - column);
  }
}

template <typename Scaler>
void ScaleToBytes(const SumBlock& block, const Scaling& s, int64_t first, std::byte* out) {
  ToBytes(block, s, out,
          [&](int64_t column) VMEXE_SIMD_LAMBDA { return Scaler(s, first + column); });
}

void ScaleToFloats(SumBlock block, const Scaling& s, int64_t first, Finish finish, float* out) {
  const float* scales = s.scales + first;
  const float* shifts = s.shifts + first;
  const int64_t stride = s.channels;
  for (; block.rows > 0;
       --block.rows, block.sums += block.stride, out += stride, finish = finish.From(stride)) {
    ForEachVector(block.columns, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      Vec value = hn::ConvertTo(kFloats, LoadInts(block.sums + i)) * Whole::Load(scales + i) +
                  Whole::Load(shifts + i);
      if (finish.residual != nullptr) value += access.Load(finish.residual + i);
      Activate<1>(finish.activation, &value);
      access.Store(value, out + i);
    });
  }
}

void Scale(const SumBlock& block, const Scaling& s, int64_t first, const Finish& finish,
           std::byte* out) {
  switch (s.kind) {
    case Scaling::Kind::kToFloats:
      return ScaleToFloats(block, s, first, finish, reinterpret_cast<float*>(out));
    case Scaling::Kind::kToBytes: return ScaleToBytes<FloatScaler>(block, s, first, out);
    case Scaling::Kind::kRescale: return ScaleToBytes<FixedScaler<Rescaler>>(block, s, first, out);
    case Scaling::Kind::kRescaleDown:
      return ScaleToBytes<FixedScaler<DownRescaler<true>>>(block, s, first, out);
    case Scaling::Kind::kRescaleRectified:
      return ScaleToBytes<FixedScaler<DownRescaler<false>>>(block, s, first, out);
    case Scaling::Kind::kNone:
      for (int64_t row = 0; row < block.rows; ++row) {
        std::copy_n(block.sums + row * block.stride, block.columns,
                    reinterpret_cast<int32_t*>(out) + row * s.channels);
      }
  }
}

void SubtractOuter(const SumBlock& given, const int32_t* of_rows, const int32_t* of_columns) {
  const SumBlock block = given;
  ForEachVector(block.columns, [&](int64_t column, auto access) VMEXE_SIMD_LAMBDA {
    const Ints factor = LoadWide(access, of_columns + column);
    int32_t* sums = block.sums + column;
    for (int64_t row = 0; row < block.rows; ++row, sums += block.stride) {
      StoreNarrow(access, LoadWide(access, sums) - SplatInt(of_rows[row]) * factor, sums);
    }
  });
}

// `rounded(offset, access)` gives a vector of results, without their zero point.
template <typename Rounded>
HWY_INLINE void WriteBytes(int64_t count, const ByteRange& range, uint8_t* out,
                           const Rounded& rounded) {
  const ByteWriter writer(range.zero_point, range.low, range.high);
  Ints chunk[ByteWriter::kVectors];
  int64_t i = 0;
  for (; i + kChunk <= count; i += kChunk) {
    Unrolled<ByteWriter::kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
      chunk[kVector] = rounded(i + kVector * kLanes, Whole());
    });
    writer.Write(chunk, kChunk, out + i);
  }
  for (; i < count; i += kLanes) {
    const Partial part(std::min(kLanes, count - i));
    std::fill_n(chunk, ByteWriter::kVectors, rounded(i, part));
    writer.Write(chunk, part.count(), out + i);
  }
}

template <typename Byte, typename Sum>
HWY_INLINE void AddChunks(const Byte* a, const Byte* b, int64_t count, const ByteRange& range,
                          const Sum& sum, uint8_t* out) {
  WriteBytes(count, range, out, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    return sum(LoadWide(access, a + i), LoadWide(access, b + i));
  });
}

template <typename Byte, bool kSigned>
void AddInFixedPoint(const QuantizedAddAttrs& attrs, const Byte* a, const Byte* b, int64_t count,
                     uint8_t* out) {
  const DownRescaler<true> rescale_b(SplatInt(attrs.b_rescaling.multiplier),
                                     SplatInt(attrs.b_rescaling.exponent));
  const DownRescaler<kSigned> rescale(SplatInt(attrs.rescaling.multiplier),
                                      SplatInt(attrs.rescaling.exponent));
  const Ints a_zero = SplatInt(attrs.a.zero_point);
  const Ints b_zero = SplatInt(attrs.b.zero_point);
  const Ints b_shift = SplatInt(attrs.b_shift);
  const auto sum = [&](Ints x, Ints y) VMEXE_SIMD_LAMBDA {
    return rescale(hn::ShiftLeft<QuantizedAddAttrs::kShiftOfA>(x - a_zero) +
                   rescale_b(hn::Shl(y - b_zero, b_shift)));
  };
  AddChunks(a, b, count, attrs.range, sum, out);
}

template <typename Byte>
void AddAs(const QuantizedAddAttrs& attrs, const Byte* a, const Byte* b, int64_t count,
           uint8_t* out) {
  if (attrs.fixed_point) {
    return (attrs.range.low < attrs.range.zero_point
                ? AddInFixedPoint<Byte, true>
                : AddInFixedPoint<Byte, false>)(attrs, a, b, count, out);
  }
  const auto term = [](const QuantizedAddAttrs::Operand& operand) VMEXE_SIMD_LAMBDA {
    return [zero = SplatInt(operand.zero_point), scale = Splat(operand.scale)](Ints x)
               VMEXE_SIMD_LAMBDA { return hn::ConvertTo(kFloats, x - zero) * scale; };
  };
  const auto sum = [of_a = term(attrs.a), of_b = term(attrs.b)](Ints x, Ints y)
                       VMEXE_SIMD_LAMBDA { return RoundForBytes(of_a(x) + of_b(y)); };
  AddChunks(a, b, count, attrs.range, sum, out);
}

void Add(const QuantizedAddAttrs& attrs, bool is_signed, const uint8_t* a, const uint8_t* b,
         int64_t count, uint8_t* out) {
  if (!is_signed) return AddAs(attrs, a, b, count, out);
  AddAs(attrs, reinterpret_cast<const int8_t*>(a), reinterpret_cast<const int8_t*>(b), count, out);
}

template <typename Arithmetic, bool kCentres, int kPixels, typename Access>
HWY_INLINE void SumPixels(const DepthwiseWords& d, const SumBlock& block, int64_t pixel,
                          int64_t channel, Access access) {
  Vec sums[kPixels];
  Vec excess[kPixels];
  Unrolled<kPixels>([&]<int kPixel>() VMEXE_SIMD_LAMBDA {
    sums[kPixel] = LoadWords(d.bias + channel);
    excess[kPixel] = hn::Zero(kFloats);
  });
  const auto centre =
      Arithmetic::Right(kCentres ? LoadWords(d.weight_zero_points + channel) : hn::Zero(kFloats));
  const int32_t* weights = d.weights + channel;
  for (int64_t plane = 0; plane < d.planes; ++plane) {
    const int32_t* input = d.input + plane * d.plane_step + pixel * d.pixel_step + channel;
    for (int64_t tap = 0; tap < d.taps; ++tap, input += d.tap_step, weights += block.columns) {
      const auto weight = Arithmetic::Right(LoadWords(weights));
      Unrolled<kPixels>([&]<int kPixel>() VMEXE_SIMD_LAMBDA {
        const auto x = Arithmetic::Left(LoadWords(input + kPixel * d.pixel_step));
        sums[kPixel] = Arithmetic::MulAdd(x, weight, sums[kPixel]);
        if constexpr (kCentres) excess[kPixel] = Arithmetic::MulAdd(x, centre, excess[kPixel]);
      });
    }
  }
  Unrolled<kPixels>([&]<int kPixel>() VMEXE_SIMD_LAMBDA {
    StoreNarrow(access, AsInts(sums[kPixel]) - AsInts(excess[kPixel]),
                block.sums + (pixel + kPixel) * block.stride + channel);
  });
}

// The usual window, whose weights stay in registers.
template <typename Arithmetic, bool kCentres>
HWY_INLINE void SumThreeTaps(const DepthwiseWords& d, const SumBlock& block) {
  ForEachVector(block.columns, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
    const auto weight = [&](int tap) VMEXE_SIMD_LAMBDA {
      return Arithmetic::Right(LoadWords(d.weights + tap * block.columns + channel));
    };
    const typename Arithmetic::Factor weights[] = {weight(0), weight(1), weight(2)};
    const auto centre =
        Arithmetic::Right(kCentres ? LoadWords(d.weight_zero_points + channel) : hn::Zero(kFloats));
    const Vec bias = LoadWords(d.bias + channel);
    const int32_t* input = d.input + channel;
    int32_t* out = block.sums + channel;
#pragma GCC unroll 2
    for (int64_t pixel = 0; pixel < block.rows;
         ++pixel, input += d.pixel_step, out += block.stride) {
      Vec sum = bias;
      Vec excess = hn::Zero(kFloats);
      Unrolled<3>([&]<int kTap>() VMEXE_SIMD_LAMBDA {
        const auto x = Arithmetic::Left(LoadWords(input + kTap * d.tap_step));
        sum = Arithmetic::MulAdd(x, weights[kTap], sum);
        if constexpr (kCentres) excess = Arithmetic::MulAdd(x, centre, excess);
      });
      StoreNarrow(access, AsInts(sum) - AsInts(excess), out);
    }
  });
}

template <typename Arithmetic, bool kCentres>
HWY_INLINE void SumRun(DepthwiseWords d, SumBlock block) {
  if (d.planes == 1 && d.taps == 3) return SumThreeTaps<Arithmetic, kCentres>(d, block);
  const auto sum = [&]<int kPixels>(int64_t pixel) VMEXE_SIMD_LAMBDA {
    for (; pixel + kPixels <= block.rows; pixel += kPixels) {
      ForEachVector(block.columns, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
        SumPixels<Arithmetic, kCentres, kPixels>(d, block, pixel, channel, access);
      });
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

// The last vector overlaps the one before.
template <typename Bytes>
HWY_INLINE void MaxOfVectors(Bytes bytes, BytePatch patch, bool is_signed, uint8_t* out) {
  constexpr auto kSize = static_cast<int64_t>(hn::MaxLanes(Bytes()));
  const auto flip = hn::Set(bytes, is_signed ? 0x80 : 0);
  for (int64_t next = 0; next < patch.channels; next += kSize) {
    const int64_t channel = std::min(next, patch.channels - kSize);
    auto largest = hn::Zero(bytes);
    for (int64_t i = 0; i < patch.rows; ++i) {
      for (int64_t j = 0; j < patch.columns; ++j) {
        largest = hn::Max(largest, hn::Xor(hn::LoadU(bytes, patch.first + i * patch.row_step +
                                                                j * patch.column_step + channel),
                                           flip));
      }
    }
    hn::StoreU(hn::Xor(largest, flip), bytes, out + channel);
  }
}

void MaxOfPatch(const BytePatch& patch, bool is_signed, uint8_t* out) {
  if (patch.channels >= 4 * kLanes)
    return MaxOfVectors(hn::ScalableTag<uint8_t>(), patch, is_signed, out);
  MaxOfVectors(hn::CappedTag<uint8_t, kMinPooledBytes>(), patch, is_signed, out);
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
  WriteBytes(count, ByteRange::Whole(DType::kUint8, zero_point), out,
             [x, step = Splat(scale)](int64_t i, auto access)
                 VMEXE_SIMD_LAMBDA { return RoundForBytes(access.Load(x + i) / step); });
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Scale);
void ScaleSums(const SumBlock& block, const Scaling& scaling, int64_t first_channel,
               const Finish& finish, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(Scale)(block, scaling, first_channel, finish, out);
}

HWY_EXPORT(Add);
void AddBytes(const QuantizedAddAttrs& attrs, bool is_signed, const uint8_t* a, const uint8_t* b,
              int64_t count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(Add)(attrs, is_signed, a, b, count, out);
}

HWY_EXPORT(SubtractOuter);
void SubtractOuterProduct(const SumBlock& block, const int32_t* of_rows,
                          const int32_t* of_columns) {
  HWY_DYNAMIC_DISPATCH(SubtractOuter)(block, of_rows, of_columns);
}

HWY_EXPORT(Depthwise);
void SumDepthwise(const DepthwiseWords& words, const SumBlock& block) {
  HWY_DYNAMIC_DISPATCH(Depthwise)(words, block);
}

HWY_EXPORT(MaxOfPatch);
void MaxOfBytes(const BytePatch& patch, bool is_signed, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(MaxOfPatch)(patch, is_signed, out);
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
