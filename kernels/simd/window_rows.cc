#include "kernels/simd/window_rows.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/window_rows.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

constexpr int kPixels = kDepthwisePixels;

// kPixels neighbouring outputs, through all channels.
struct DepthwiseTile {
  const float* input;    // The first row under the window, at x = 0.
  const float* weights;  // Those of that row.
  const float* bias;
  float* out;
  int64_t rows;
  int64_t row_stride;
  int64_t channels;
  int64_t origin;  // The input column under the first output's tap 0.
  int64_t pixels;  // How many of the outputs are wanted.
};

// Walks along a row, with zeros beyond its ends.
template <bool kAtEdge>
struct ColumnWalker {
  template <typename Access>
  HWY_INLINE Vec Next(Access access) {
    const bool outside = kAtEdge && static_cast<uint64_t>(column) >= static_cast<uint64_t>(width);
    const Vec value = outside ? hn::Zero(kFloats) : Pinned(access.Load(address));
    column += step;
    address += step * channels;
    // Otherwise the compiler keeps an offset for each column, and spills them.
    asm("" : "+r"(address));
    return value;
  }

  const float* address;
  int64_t column;
  int64_t step;
  int64_t width;
  int64_t channels;
};

// With kTaps and kStride fixed, each input is loaded once and serves every
// output that it lies under. A kTaps of 0 stands for any window.
template <int kTaps, int kStride, bool kAtEdge>
HWY_INLINE void RunDepthwiseTile(const WindowAxis& x, const DepthwiseTile& t) {
  ForEachVector(t.channels, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
    Vec sums[kPixels];
    const Vec bias = t.bias != nullptr ? access.Load(t.bias + channel) : hn::Zero(kFloats);
#pragma GCC unroll 8
    for (Vec& sum : sums) sum = bias;
    for (int64_t r = 0; r < t.rows; ++r) {
      const float* row = t.input + r * t.row_stride + channel;
      const float* row_weights = t.weights + r * x.kernel * t.channels + channel;
      if constexpr (kTaps > 0) {
        Vec weights[kTaps];
#pragma GCC unroll 8
        for (int tap = 0; tap < kTaps; ++tap) {
          weights[tap] = access.Load(row_weights + tap * t.channels);
        }
        ColumnWalker<kAtEdge> walker = {row + t.origin * t.channels, t.origin, 1, x.input,
                                        t.channels};
#pragma GCC unroll 32
        for (int i = 0; i < (kPixels - 1) * kStride + kTaps; ++i) {
          const Vec value = walker.Next(access);
#pragma GCC unroll 8
          for (int pixel = 0; pixel < kPixels; ++pixel) {
            const int tap = i - pixel * kStride;
            if (tap >= 0 && tap < kTaps) sums[pixel] = hn::MulAdd(value, weights[tap], sums[pixel]);
          }
        }
      } else {
        for (int64_t tap = 0; tap < x.kernel; ++tap) {
          const Vec weight = access.Load(row_weights + tap * t.channels);
          const int64_t first = t.origin + tap * x.dilation;
          ColumnWalker<kAtEdge> walker = {row + first * t.channels, first, x.stride, x.input,
                                          t.channels};
#pragma GCC unroll 8
          for (Vec& sum : sums) sum = hn::MulAdd(walker.Next(access), weight, sum);
        }
      }
    }
    float* out = t.out + channel;
#pragma GCC unroll 8
    for (int pixel = 0; pixel < kPixels; ++pixel, out += t.channels) {
      asm("" : "+r"(out));
      if (!kAtEdge || pixel < t.pixels) access.Store(sums[pixel], out);
    }
  });
}

template <int kTaps, int kStride>
HWY_NOINLINE void RunDepthwiseTiles(const WindowAxis x, const PixelRun run, DepthwiseTile tile) {
  const int64_t reach = (kPixels - 1) * x.stride + (x.kernel - 1) * x.dilation;
  for (int64_t first = run.first_x; first < run.end_x;
       first += kPixels, tile.out += kPixels * tile.channels) {
    tile.origin = x.Origin(first);
    tile.pixels = run.end_x - first;
    if (tile.pixels >= kPixels && tile.origin >= 0 && tile.origin + reach < x.input) {
      RunDepthwiseTile<kTaps, kStride, false>(x, tile);
    } else {
      RunDepthwiseTile<kTaps, kStride, true>(x, tile);
    }
  }
}

// The first real row under a run's windows, or any row if there is none.
const float* FirstRow(const WindowGeometry& g, const PixelRun& run, TapRange taps,
                      const float* input) {
  if (taps.count() == 0) return input;
  const int64_t y = g.y.Origin(run.y) + taps.begin * g.y.dilation;
  return input + (run.plane * g.y.input + y) * g.x.input * g.input_channels;
}

void Depthwise(const WindowGeometry& g, const PixelRun& run, const float* input,
               const float* weights, const float* bias, float* out) {
  const TapRange taps = g.y.RealTaps(run.y);
  const int64_t channels = g.input_channels;
  const DepthwiseTile tile = {FirstRow(g, run, taps, input),
                              weights + taps.begin * g.x.kernel * channels,
                              bias,
                              out,
                              taps.count(),
                              g.y.dilation * g.x.input * channels,
                              channels,
                              0,
                              0};
  const auto is = [&](int kernel, int stride) {
    return g.x.kernel == kernel && g.x.stride == stride && g.x.dilation == 1;
  };
  if (is(3, 1)) return RunDepthwiseTiles<3, 1>(g.x, run, tile);
  if (is(3, 2)) return RunDepthwiseTiles<3, 2>(g.x, run, tile);
  if (is(5, 1)) return RunDepthwiseTiles<5, 1>(g.x, run, tile);
  if (is(5, 2)) return RunDepthwiseTiles<5, 2>(g.x, run, tile);
  RunDepthwiseTiles<0, 0>(g.x, run, tile);
}

template <bool kMax>
void PoolPixels(const WindowGeometry g, const PixelRun run, Pooling kind, const float* input,
                float* out) {
  const int64_t channels = g.input_channels;
  const TapRange rows = g.y.RealTaps(run.y);
  const float* first_row = FirstRow(g, run, rows, input);
  const int64_t row_stride = g.y.dilation * g.x.input * channels;
  for (int64_t x = run.first_x; x < run.end_x; ++x, out += channels) {
    const TapRange taps = g.x.RealTaps(x);
    const bool empty = rows.count() == 0 || taps.count() == 0;
    const Vec initial = Splat(!kMax   ? 0.0f
                              : empty ? std::numeric_limits<float>::lowest()
                                      : -kInfinity);
    const Vec divisor = Splat(kMax ? 1.0f : static_cast<float>(PoolDivisor(g, kind, run.y, x)));
    ForEachVector(channels, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
      Vec result = initial;
      for (int64_t r = 0; r < rows.count(); ++r) {
        for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
          const Vec value = access.Load(first_row + r * row_stride +
                                        (g.x.Origin(x) + tap * g.x.dilation) * channels + channel);
          result = kMax ? Larger(result, value) : result + value;
        }
      }
      access.Store(kMax ? result : result / divisor, out + channel);
    });
  }
}

void Pool(const WindowGeometry& g, const PixelRun& run, Pooling kind, const float* input,
          float* out) {
  (kind == Pooling::kMax ? PoolPixels<true> : PoolPixels<false>)(g, run, kind, input, out);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Depthwise);
void DepthwiseRun(const WindowGeometry& g, const PixelRun& run, const float* input,
                  const float* weights, const float* bias, float* out) {
  HWY_DYNAMIC_DISPATCH(Depthwise)(g, run, input, weights, bias, out);
}

HWY_EXPORT(Pool);
void PoolRun(const WindowGeometry& g, const PixelRun& run, Pooling kind, const float* input,
             float* out) {
  HWY_DYNAMIC_DISPATCH(Pool)(g, run, kind, input, out);
}

}  // namespace vmexe
#endif
