#include "kernels/simd/window_rows.h"

#include <algorithm>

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

// A whole 3 x 3 window with a stride of 1 stays in registers, and slides along the run. Each
// column of inputs ends one output, continues the next and begins a third. Its rows come
// from L2, whose speed is the limit, so it pays to serve two rows of outputs at once.
template <int kRows>
HWY_NOINLINE void SlideWindow(const WindowAxis x, const PixelRun run, const DepthwiseTile t,
                              int64_t out_stride) {
  const float* rows[kRows + 2] = {t.input};
  for (int r = 1; r < kRows + 2; ++r) {
    rows[r] = rows[r - 1] + t.row_stride;
    if (rows[r] >= t.ring_end) rows[r] -= t.ring_size;
  }
  const int64_t first = x.Origin(run.first_x);
  const int64_t end = x.Origin(run.end_x) + 2;
  ForEachVector(t.channels, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
    Vec weights[9];
    Unrolled<9>([&]<int kTap>() VMEXE_SIMD_LAMBDA {
      weights[kTap] = access.Load(t.weights + kTap * t.channels + channel);
    });
    const Vec bias = t.bias != nullptr ? access.Load(t.bias + channel) : hn::Zero(kFloats);
    Vec sums[3][kRows];
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA { sums[0][kRow] = sums[1][kRow] = bias; });
    int64_t offset = first * t.channels + channel;
    const auto step = [&](bool is_inside) VMEXE_SIMD_LAMBDA {
      Vec values[kRows + 2];
      Unrolled<kRows + 2>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
        values[kRow] = is_inside ? Pinned(access.Load(rows[kRow] + offset)) : hn::Zero(kFloats);
      });
      Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
        const auto with_column = [&](int tap, Vec sum) VMEXE_SIMD_LAMBDA {
          Unrolled<3>([&]<int kY>() VMEXE_SIMD_LAMBDA {
            sum = hn::MulAdd(values[kRow + kY], weights[3 * kY + tap], sum);
          });
          return sum;
        };
        sums[2][kRow] = with_column(2, sums[1][kRow]);
        sums[1][kRow] = with_column(1, sums[0][kRow]);
        sums[0][kRow] = with_column(0, bias);
      });
      offset += t.channels;
    };
    int64_t place = channel;
    const auto put = [&]() VMEXE_SIMD_LAMBDA {
      if (t.finish.residual != nullptr) {
        Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
          sums[2][kRow] += access.Load(t.finish.residual + place + kRow * out_stride);
        });
      }
      Activate<kRows>(t.finish.activation, sums[2]);
      Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
        access.Store(sums[2][kRow], t.out + place + kRow * out_stride);
      });
      place += t.channels;
    };
    for (int64_t column = first; column < end;) {
      const bool has_output = column >= first + 2;
      if (has_output && column >= 0 && column < x.input) {
        for (const int64_t inside = std::min(end, x.input); column < inside; ++column) {
          step(true);
          put();
        }
      } else {
        step(column >= 0 && column < x.input);
        if (has_output) put();
        ++column;
      }
    }
  });
}

void DepthwisePixels(const Depthwise& d, const PixelRun& run, const Finish& finish, float* out,
                     int64_t second_row) {
  const WindowGeometry& g = d.g;
  const TapRange taps = g.y.RealTaps(run.y);
  const int64_t channels = g.input_channels;
  const int64_t row_size = g.x.input * channels;

  const DepthwiseTile tile = {d.input.data + d.input.PlaceOf(FirstRealRow(g, run)) * row_size,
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
  if (second_row != 0) return SlideWindow<2>(g.x, run, tile, second_row);
  if (is(3, 1) && tile.rows == 3) return SlideWindow<1>(g.x, run, tile, 0);
  if (is(3, 1)) return RunDepthwiseTiles<3, 1>(g.x, run, tile);
  if (is(3, 2)) return RunDepthwiseTiles<3, 2>(g.x, run, tile);
  if (is(5, 1)) return RunDepthwiseTiles<5, 1>(g.x, run, tile);
  if (is(5, 2)) return RunDepthwiseTiles<5, 2>(g.x, run, tile);
  RunDepthwiseTiles<0, 0>(g.x, run, tile);
}

template <int kRows>
HWY_INLINE void ChannelwiseTile(const BlockProduct& p, int64_t row) {
  ForEachVector(p.end_column - p.first_column, [&](int64_t offset, auto access) VMEXE_SIMD_LAMBDA {
    const int64_t channel = p.first_column + offset;
    Vec sums[kRows];
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
      sums[kRow] = p.bias != nullptr ? access.Load(p.bias + channel) : hn::Zero(kFloats);
      if (p.finish.residual != nullptr)
        sums[kRow] += access.Load(p.finish.residual + (row + kRow) * p.out_stride + channel);
    });
    for (int64_t segment = 0; segment < p.segments; ++segment) {
      const int64_t depth =
          p.segment_depths != nullptr ? p.segment_depths[segment] : segment * p.segment_length;
      const Vec weights = Pinned(access.Load(p.b.data + depth + channel));
      const float* const* pixels = p.table + segment * p.rows + row;
      Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
        sums[kRow] = hn::MulAdd(access.Load(pixels[kRow] + channel), weights, sums[kRow]);
      });
    }
    Activate<kRows>(p.finish.activation, sums);
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
      access.Store(sums[kRow], p.out + (row + kRow) * p.out_stride + channel);
    });
  });
}

void Channelwise(const BlockProduct& given) {
  const BlockProduct p = given;
  int64_t row = 0;
  for (; row + 8 <= p.rows; row += 8) ChannelwiseTile<8>(p, row);
  for (; row < p.rows; ++row) ChannelwiseTile<1>(p, row);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(DepthwisePixels);
void DepthwiseRun(const Depthwise& depthwise, const PixelRun& run, const Finish& finish, float* out,
                  int64_t second_row) {
  HWY_DYNAMIC_DISPATCH(DepthwisePixels)(depthwise, run, finish, out, second_row);
}

HWY_EXPORT(Channelwise);
void MultiplyChannelwise(const BlockProduct& product) {
  HWY_DYNAMIC_DISPATCH(Channelwise)(product);
}

}  // namespace vmexe
#endif
