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

// Neighbouring outputs, through all channels.
struct DepthwiseTile {
  const float* input;     // The first row under the window, at x = 0.
  const float* ring_end;  // Rows from there on are `ring_size` further back.
  int64_t ring_size;
  const float* weights;  // Those of that row.
  const float* bias;
  Finish finish;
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
    address = Opaque(address + step * channels);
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
template <int kTaps, int kStride, int kPixels, bool kAtEdge>
HWY_INLINE void RunDepthwiseTile(const WindowAxis& x, const DepthwiseTile& t) {
  ForEachVector(t.channels, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
    Vec sums[kPixels];
    const Vec bias = t.bias != nullptr ? access.Load(t.bias + channel) : hn::Zero(kFloats);
#pragma GCC unroll 8
    for (Vec& sum : sums) sum = bias;
    const float* row = t.input + channel;
    for (int64_t r = 0; r < t.rows; ++r, row += t.row_stride) {
      if (row >= t.ring_end) row -= t.ring_size;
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
    if (t.finish.residual != nullptr) {
      const float* residual = t.finish.residual + channel;
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kPixels; ++pixel, residual = Opaque(residual + t.channels)) {
        if (!kAtEdge || pixel < t.pixels) sums[pixel] += access.Load(residual);
      }
    }
    Activate<kPixels>(t.finish.activation, sums);
    float* out = t.out + channel;
#pragma GCC unroll 8
    for (int pixel = 0; pixel < kPixels; ++pixel, out = Opaque(out + t.channels)) {
      if (!kAtEdge || pixel < t.pixels) access.Store(sums[pixel], out);
    }
  });
}

template <int kTaps, int kStride>
HWY_NOINLINE void RunDepthwiseTiles(const WindowAxis x, const PixelRun run, DepthwiseTile tile) {
  constexpr int kMany = kDepthwisePixels;
  constexpr int kFew = 5;  // For the end of a row, and rows that two such tiles cover.
  const int64_t reach = (kMany - 1) * x.stride + (x.kernel - 1) * x.dilation;
  for (int64_t first = run.first_x; first < run.end_x;) {
    tile.origin = x.Origin(first);
    tile.pixels = run.end_x - first;
    const bool is_few = tile.pixels <= kFew || (tile.pixels > kMany && tile.pixels <= 2 * kFew);
    if (is_few) {
      RunDepthwiseTile<kTaps, kStride, kFew, true>(x, tile);
    } else if (tile.pixels >= kMany && tile.origin >= 0 && tile.origin + reach < x.input) {
      RunDepthwiseTile<kTaps, kStride, kMany, false>(x, tile);
    } else {
      RunDepthwiseTile<kTaps, kStride, kMany, true>(x, tile);
    }
    const int64_t done = is_few ? kFew : kMany;
    first += done;
    tile.out += done * tile.channels;
    tile.finish = tile.finish.From(done * tile.channels);
  }
}

// The first real row under a run's windows, counted through the batch, or 0 if there is none.
int64_t FirstRow(const WindowGeometry& g, const PixelRun& run, TapRange taps) {
  return taps.count() == 0 ? 0
                           : run.plane * g.y.input + g.y.Origin(run.y) + taps.begin * g.y.dilation;
}

void DepthwisePixels(const Depthwise& d, const PixelRun& run, const Finish& finish, float* out) {
  const WindowGeometry& g = d.g;
  const TapRange taps = g.y.RealTaps(run.y);
  const int64_t channels = g.input_channels;
  const int64_t row_size = g.x.input * channels;

  const DepthwiseTile tile = {d.input.data + d.input.PlaceOf(FirstRow(g, run, taps)) * row_size,
                              d.input.data + d.input.rows * row_size,
                              d.input.rows * row_size,
                              d.weights + taps.begin * g.x.kernel * channels,
                              d.bias,
                              finish,
                              out,
                              taps.count(),
                              g.y.dilation * row_size,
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
void PoolPixels(const WindowGeometry g, const PixelRun run, Pooling kind, RowRing input,
                float* out) {
  const int64_t channels = g.input_channels;
  const TapRange rows = g.y.RealTaps(run.y);
  const float* first_row =
      input.data + input.PlaceOf(FirstRow(g, run, rows)) * g.x.input * channels;
  const int64_t ring_size = input.rows * g.x.input * channels;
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
      const float* row = first_row;
      for (int64_t r = 0; r < rows.count(); ++r, row += row_stride) {
        if (row >= input.data + ring_size) row -= ring_size;

        for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
          const Vec value =
              access.Load(row + (g.x.Origin(x) + tap * g.x.dilation) * channels + channel);
          result = kMax ? Larger(result, value) : result + value;
        }
      }
      access.Store(kMax ? result : result / divisor, out + channel);
    });
  }
}

void Pool(const WindowGeometry& g, const PixelRun& run, Pooling kind, RowRing input, float* out) {
  (kind == Pooling::kMax ? PoolPixels<true> : PoolPixels<false>)(g, run, kind, input, out);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(DepthwisePixels);
void DepthwiseRun(const Depthwise& depthwise, const PixelRun& run, const Finish& finish,
                  float* out) {
  HWY_DYNAMIC_DISPATCH(DepthwisePixels)(depthwise, run, finish, out);
}

HWY_EXPORT(Pool);
void PoolRun(const WindowGeometry& g, const PixelRun& run, Pooling kind, RowRing input,
             float* out) {
  HWY_DYNAMIC_DISPATCH(Pool)(g, run, kind, input, out);
}

}  // namespace vmexe
#endif
