#include "kernels/simd/blend.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/blend.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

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

// A kChannels of 0 stands for any number, which go in vectors.
template <int kCorners, int kChannels>
void BlendSome(const CornerList& corners, const float* image, int64_t channels,
               float* HWY_RESTRICT out) {
  const float* const zeros = corners.zeros;
  for (int64_t point = 0, count = corners.points; point < count; ++point, out += channels) {
    const float* pixels[kCorners];
    for (int i = 0; i < kCorners; ++i) {
      const int64_t pixel = corners.pixels[i][point];
      const float* inside = Opaque(image + pixel * channels);  // Which avoids a branch.
      pixels[i] = pixel < 0 ? zeros : inside;
    }
    for (int channel = 0; channel < kChannels; ++channel) {
      float sum = corners.weights[0][point] * pixels[0][channel];
      for (int i = 1; i < kCorners; ++i) sum += corners.weights[i][point] * pixels[i][channel];
      out[channel] = sum;
    }
    ForEachVector(kChannels == 0 ? channels : 0, [&](int64_t channel,
                                                     auto access) VMEXE_SIMD_LAMBDA {
      Vec sum = hn::Zero(kFloats);
      for (int i = 0; i < kCorners; ++i)
        sum = hn::MulAdd(Splat(corners.weights[i][point]), access.Load(pixels[i] + channel), sum);
      access.Store(sum, out + channel);
    });
  }
}

void Corners(const CornerList& corners, const float* image, int64_t channels, float* out) {
  static constexpr std::array kNearest = {BlendSome<1, 0>, BlendSome<1, 1>, BlendSome<1, 2>,
                                          BlendSome<1, 3>};
  static constexpr std::array kLinear = {BlendSome<4, 0>, BlendSome<4, 1>, BlendSome<4, 2>,
                                         BlendSome<4, 3>};
  (corners.count == 1 ? kNearest : kLinear)[channels < 4 ? channels : 0](corners, image, channels,
                                                                         out);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Corners);
void BlendCorners(const CornerList& corners, const float* image, int64_t channels, float* out) {
  HWY_DYNAMIC_DISPATCH(Corners)(corners, image, channels, out);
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
