#include "kernels/simd/pool_rows.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/pool_rows.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

template <bool kMax>
HWY_INLINE Vec Combine(Vec a, Vec b) {
  return kMax ? Larger(a, b) : a + b;
}
template <bool kMax>
HWY_INLINE Vec Finished(Vec total, Vec divisor) {
  return kMax ? total : total / divisor;
}

template <bool kMax>
class RunPooler {
 public:
  RunPooler(const WindowGeometry& g, const PixelRun& run, Pooling kind, RowRing input, float* out)
      : g_(g),
        run_(run),
        kind_(kind),
        channels_(g.input_channels),
        rows_(g.y.RealTaps(run.y).count()),
        first_row_(input.data + input.PlaceOf(FirstRealRow(g, run)) * g.x.input * channels_),
        ring_size_(input.rows * g.x.input * channels_),
        ring_end_(input.data + ring_size_),
        out_(out) {}

  void Run() const {
    const WindowAxis& x = g_.x;
    // The outputs whose windows lie wholly within the row.
    const int64_t slack = x.input - x.start - (x.kernel - 1) * x.dilation;
    const int64_t begin = std::clamp(DivideRoundingUp(std::max<int64_t>(-x.start, 0), x.stride),
                                     run_.first_x, run_.end_x);
    const int64_t end =
        std::clamp(slack > 0 ? DivideRoundingUp(slack, x.stride) : 0, begin, run_.end_x);
    if (rows_ > 0 && channels_ > 0 && x.stride == 1 && x.dilation == 1 && x.kernel > 1 &&
        x.kernel <= kRoom / 2 / channels_)
      return Slide(begin, end);
    Singly(run_.first_x, begin);
    if (rows_ == x.kernel && x.dilation == 1 && (rows_ == 2 || rows_ == 3)) {
      rows_ == 2 ? Squares<2>(begin, end) : Squares<3>(begin, end);
    } else {
      Singly(begin, end);
    }
    Singly(end, run_.end_x);
  }

 private:
  static constexpr int64_t kRoom = 6 * 1024;

  HWY_INLINE Vec Divisor(int64_t x) const {
    return Splat(kMax ? 1.0f : static_cast<float>(PoolDivisor(g_, kind_, run_.y, x)));
  }
  HWY_INLINE const float* Row(int64_t tap) const {
    const float* row = first_row_ + tap * g_.y.dilation * g_.x.input * channels_;
    return row < ring_end_ ? row : row - ring_size_;
  }
  HWY_INLINE float* Out(int64_t x) const { return out_ + (x - run_.first_x) * channels_; }

  void Singly(int64_t x, int64_t end) const {
    for (; x < end; ++x) {
      const TapRange taps = g_.x.RealTaps(x);
      const bool empty = rows_ == 0 || taps.count() == 0;
      const Vec initial = Splat(!kMax   ? 0.0f
                                : empty ? std::numeric_limits<float>::lowest()
                                        : -kInfinity);
      const Vec divisor = Divisor(x);
      ForEachVector(channels_, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
        Vec total = initial;
        for (int64_t r = 0; !empty && r < rows_; ++r) {
          const float* row = Row(r) + g_.x.Origin(x) * channels_ + channel;
          for (int64_t tap = taps.begin; tap < taps.end; ++tap)
            total = Combine<kMax>(total, access.Load(row + tap * g_.x.dilation * channels_));
        }
        access.Store(Finished<kMax>(total, divisor), Out(x) + channel);
      });
    }
  }

  template <int kSize>
  void Squares(int64_t begin, int64_t end) const {
    const int64_t channels = channels_;
    const int64_t step = g_.x.stride * channels;
    const Vec divisor = Divisor(begin);
    const float* rows[kSize];
    for (int r = 0; r < kSize; ++r) rows[r] = Row(r) + g_.x.Origin(begin) * channels;
    float* out = Out(begin);
    for (int64_t offset = 0; begin < end; ++begin, offset += step, out += channels) {
      ForEachVector(channels, [&](int64_t channel, auto access) VMEXE_SIMD_LAMBDA {
        Vec total;
        Unrolled<kSize * kSize>([&]<int kTap>() VMEXE_SIMD_LAMBDA {
          const Vec value =
              Pinned(access.Load(rows[kTap / kSize] + offset + kTap % kSize * channels + channel));
          total = kTap == 0 ? value : Combine<kMax>(total, value);
        });
        access.Store(Finished<kMax>(total, divisor), out + channel);
      });
    }
  }

  // out[i] combines line(0)[i] to line(count - 1)[i].
  template <typename Lines>
  static HWY_INLINE void CombineLines(int64_t count, const Lines& line, int64_t length, Vec divisor,
                                      float* out) {
    const auto combine = [&]<int kVectors>(int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      Vec totals[kVectors];
      const float* from = line(0) + i;
      Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
        totals[kVector] = access.Load(from + kVector * kLanes);
      });
      for (int64_t tap = 1; tap < count; ++tap) {
        from = line(tap) + i;
        Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
          totals[kVector] =
              Combine<kMax>(totals[kVector], Pinned(access.Load(from + kVector * kLanes)));
        });
      }
      Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
        access.Store(Finished<kMax>(totals[kVector], divisor), out + i + kVector * kLanes);
      });
    };
    int64_t done = 0;
    for (; done + 4 * kLanes <= length; done += 4 * kLanes)
      combine.template operator()<4>(done, Whole());
    ForEachVector(length - done, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      combine.template operator()<1>(done + i, access);
    });
  }

  // Without a stride, the window's rows are combined first, and then the pixels of that line. Both
  // go along the pixels and their channels as one.
  void Slide(int64_t inside_begin, int64_t inside_end) const {
    HWY_ALIGN float line[kRoom];
    const int64_t channels = channels_;
    const int64_t taps = g_.x.kernel;
    const int64_t most = kRoom / channels - taps + 1;
    for (int64_t first = run_.first_x; first < run_.end_x; first += most) {
      const int64_t end = std::min(first + most, run_.end_x);
      const int64_t origin = g_.x.Origin(first);
      const int64_t width = end - first + taps - 1;
      const int64_t head = std::clamp<int64_t>(-origin, 0, width);
      const int64_t real = std::clamp<int64_t>(g_.x.input - origin - head, 0, width - head);
      const float padding = kMax ? -kInfinity : 0;
      std::fill_n(line, head * channels, padding);
      std::fill(line + (head + real) * channels, line + width * channels, padding);
      CombineLines(
          rows_, [&](int64_t r) VMEXE_SIMD_LAMBDA { return Row(r) + (origin + head) * channels; },
          real * channels, Splat(1), line + head * channels);
      for (int64_t x = first, pixels = 0; x < end; x += pixels) {
        pixels = x >= inside_begin && x < inside_end ? std::min(end, inside_end) - x : 1;
        if (g_.x.RealTaps(x).count() == 0) {
          Singly(x, x + 1);
          continue;
        }
        const float* window = line + (x - first) * channels;
        CombineLines(
            taps, [&](int64_t tap) VMEXE_SIMD_LAMBDA { return window + tap * channels; },
            pixels * channels, Divisor(x), Out(x));
      }
    }
  }

  const WindowGeometry& g_;
  PixelRun run_;
  Pooling kind_;
  int64_t channels_;
  int64_t rows_;  // The real ones under the window.
  const float* first_row_;
  int64_t ring_size_;
  const float* ring_end_;
  float* out_;
};

HWY_INLINE Vec LoadEveryOther(const float* from) {
#if HWY_TARGET == HWY_SCALAR
  return Whole::Load(from);
#else
  return hn::ConcatEven(kFloats, Whole::Load(from + kLanes), Whole::Load(from));
#endif
}

// The window's rows are combined into a padded line, and then every other pixel of that.
template <bool kMax>
void PoolPlanes(const WindowGeometry g, Pooling kind, const PlaneRows rows) {
  float* const widths = rows.scratch;
  float* const line = widths + g.x.output;
  for (int64_t x = 0; x < g.x.output; ++x)
    widths[x] = static_cast<float>(CountedTaps(g.x, kind, x));
  std::fill(line, rows.scratch + PlaneRows::ScratchFloats(g), kMax ? -kInfinity : 0);
  const int64_t real = std::min(g.x.input, g.x.Origin(g.x.output - 1) + g.x.kernel);
  for (int64_t row = rows.first; row < rows.end; ++row) {
    const PixelRun run = {row / g.y.output, row % g.y.output, 0, g.x.output};
    const float* first = rows.input + FirstRealRow(g, run) * g.x.input;
    const int64_t height = g.y.RealTaps(run.y).count();
    ForEachVector(real, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      Vec total = access.Load(first + i);
      for (int64_t r = 1; r < height; ++r)
        total = Combine<kMax>(total, access.Load(first + r * g.x.input + i));
      Whole::Store(access.Or(total, Splat(kMax ? -kInfinity : 0)), line - g.x.start + i);
    });
    const Vec counted = Splat(static_cast<float>(CountedTaps(g.y, kind, run.y)));
    ForEachVector(g.x.output, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      Vec total = LoadEveryOther(line + 2 * i);
      for (int64_t tap = 1; tap < g.x.kernel; ++tap)
        total = Combine<kMax>(total, LoadEveryOther(line + 2 * i + tap));
      access.Store(Finished<kMax>(total, Whole::Load(widths + i) * counted),
                   rows.output + row * g.x.output + i);
    });
  }
}

void Planes(const WindowGeometry& g, Pooling kind, const PlaneRows& rows) {
  (kind == Pooling::kMax ? PoolPlanes<true> : PoolPlanes<false>)(g, kind, rows);
}

void Pool(const WindowGeometry& g, const PixelRun& run, Pooling kind, RowRing input, float* out) {
  if (kind == Pooling::kMax) return RunPooler<true>(g, run, kind, input, out).Run();
  RunPooler<false>(g, run, kind, input, out).Run();
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Planes);
void PoolPlaneRows(const WindowGeometry& g, Pooling kind, const PlaneRows& rows) {
  HWY_DYNAMIC_DISPATCH(Planes)(g, kind, rows);
}

HWY_EXPORT(Pool);
void PoolRun(const WindowGeometry& g, const PixelRun& run, Pooling kind, RowRing input,
             float* out) {
  HWY_DYNAMIC_DISPATCH(Pool)(g, run, kind, input, out);
}

}  // namespace vmexe
#endif
