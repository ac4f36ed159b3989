#include "kernels/simd/shuffle.h"

#include <algorithm>
#include <cstring>

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/shuffle.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

void TransposeElements(const float* in, int64_t in_stride, int64_t rows, int64_t columns,
                       float* out, int64_t out_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(out + column * out_stride + row, in + row * in_stride + column, sizeof(float));
    }
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr int64_t kBlock = 1;
HWY_INLINE void TransposeBlock(const float* in, int64_t /*in_stride*/, float* out,
                               int64_t /*out_stride*/) {
  std::memcpy(out, in, sizeof(float));
}
#else
constexpr int64_t kBlock = 4;
HWY_INLINE void TransposeBlock(const float* in, int64_t in_stride, float* out, int64_t out_stride) {
  const hn::Full128<float> d;
  const auto r0 = hn::LoadU(d, in);
  const auto r1 = hn::LoadU(d, in + in_stride);
  const auto r2 = hn::LoadU(d, in + 2 * in_stride);
  const auto r3 = hn::LoadU(d, in + 3 * in_stride);
  const auto low_even = hn::InterleaveLower(d, r0, r2);
  const auto low_odd = hn::InterleaveLower(d, r1, r3);
  const auto high_even = hn::InterleaveUpper(d, r0, r2);
  const auto high_odd = hn::InterleaveUpper(d, r1, r3);
  hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, out);
  hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, out + out_stride);
  hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, out + 2 * out_stride);
  hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, out + 3 * out_stride);
}
#endif

void Transpose(const float* in, int64_t in_stride, int64_t rows, int64_t columns, float* out,
               int64_t out_stride) {
  if (rows == 3 && out_stride == 3) {  // Colour planes into pixels.
    int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      hn::StoreInterleaved3(Whole::Load(in + i), Whole::Load(in + in_stride + i),
                            Whole::Load(in + 2 * in_stride + i), kFloats, out + 3 * i);
    }
    return TransposeElements(in + i, in_stride, rows, columns - i, out + 3 * i, out_stride);
  }
  // A band of rows fills whole cache lines of the output.
  constexpr int64_t kBand = 16;
  const int64_t block_rows = rows - rows % kBlock;
  const int64_t block_columns = columns - columns % kBlock;
  for (int64_t band = 0; band < block_rows; band += kBand) {
    for (int64_t column = 0; column < block_columns; column += kBlock) {
      for (int64_t row = band; row < std::min(band + kBand, block_rows); row += kBlock) {
        TransposeBlock(in + row * in_stride + column, in_stride, out + column * out_stride + row,
                       out_stride);
      }
    }
  }
  if (block_columns < columns) {
    TransposeElements(in + block_columns, in_stride, block_rows, columns - block_columns,
                      out + block_columns * out_stride, out_stride);
  }
  if (block_rows < rows) {
    TransposeElements(in + block_rows * in_stride, in_stride, rows - block_rows, columns,
                      out + block_rows, out_stride);
  }
}

// Two taps on rows as short as the pixels of a picture, where whole vectors would be slower.
template <int kLength>
void BlendPixels(const float* HWY_RESTRICT in, const int64_t* indices,
                 const float* HWY_RESTRICT weights, int64_t rows, float* HWY_RESTRICT out) {
  for (int64_t row = 0; row < rows; ++row, indices += 2, weights += 2) {
    for (int i = 0; i < kLength; ++i)
      *out++ =
          weights[0] * in[indices[0] * kLength + i] + weights[1] * in[indices[1] * kLength + i];
  }
}

void Blend(const float* in, int64_t length, const int64_t* indices, const float* weights,
           int64_t taps, int64_t rows, float* out) {
  static constexpr std::array kShort = {&BlendPixels<1>, &BlendPixels<2>, &BlendPixels<3>,
                                        &BlendPixels<4>};
  if (taps == 2 && length > 0 && length <= std::ssize(kShort))
    return kShort[length - 1](in, indices, weights, rows, out);
  for (int64_t row = 0; row < rows; ++row, indices += taps, weights += taps) {
    ForEachVector(length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      Vec sum = hn::Zero(kFloats);
      for (int64_t tap = 0; tap < taps; ++tap) {
        sum = hn::MulAdd(Splat(weights[tap]), access.Load(in + indices[tap] * length + i), sum);
      }
      access.Store(sum, out + row * length + i);
    });
  }
}

template <int kVectors, typename Access>
HWY_INLINE void GridVectors(const float* image, int64_t width, int64_t channels,
                            WeightedPixels rows, WeightedPixels columns, Access access,
                            float* out) {
  Vec sums[kVectors];
  for (Vec& sum : sums) sum = hn::Zero(kFloats);
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t j = 0; j < columns.count; ++j) {
      const Vec weight = Splat(rows.weights[i] * columns.weights[j]);
      const float* pixel = image + (rows.positions[i] * width + columns.positions[j]) * channels;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v)
        sums[v] = hn::MulAdd(weight, access.Load(pixel + v * kLanes), sums[v]);
    }
  }
  for (int v = 0; v < kVectors; ++v) access.Store(sums[v], out + v * kLanes);
}

void Grid(const float* image, int64_t width, int64_t channels, WeightedPixels rows,
          WeightedPixels columns, float* out) {
  constexpr int kVectors = 8;
  int64_t done = 0;
  for (; done + kVectors * kLanes <= channels; done += kVectors * kLanes) {
    GridVectors<kVectors>(image + done, width, channels, rows, columns, Whole(), out + done);
  }
  ForEachVector(channels - done, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    GridVectors<1>(image + done + i, width, channels, rows, columns, access, out + done + i);
  });
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Transpose);
void TransposeMatrix(const float* in, int64_t in_stride, int64_t rows, int64_t columns, float* out,
                     int64_t out_stride) {
  HWY_DYNAMIC_DISPATCH(Transpose)(in, in_stride, rows, columns, out, out_stride);
}

HWY_EXPORT(Grid);
void BlendGrid(const float* image, int64_t width, int64_t channels, WeightedPixels rows,
               WeightedPixels columns, float* out) {
  HWY_DYNAMIC_DISPATCH(Grid)(image, width, channels, rows, columns, out);
}

HWY_EXPORT(Blend);
void BlendRows(const float* in, int64_t length, const int64_t* indices, const float* weights,
               int64_t taps, int64_t rows, float* out) {
  HWY_DYNAMIC_DISPATCH(Blend)(in, length, indices, weights, taps, rows, out);
}

}  // namespace vmexe
#endif
