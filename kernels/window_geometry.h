// Where the windows of a convolution or a pool lie. Tuned kernels see every image
// as planes of rows; a one-dimensional signal is a single row.
#ifndef VMEXE_KERNELS_WINDOW_GEOMETRY_H_
#define VMEXE_KERNELS_WINDOW_GEOMETRY_H_

#include <algorithm>
#include <cstdint>

#include "kernels/kernel_context.h"
#include "shape_funcs/window.h"

namespace vmexe {

struct TapRange {
  int64_t count() const { return end - begin; }

  int64_t begin;
  int64_t end;
};

struct WindowAxis {
  // The input position under tap 0 of an output.
  int64_t Origin(int64_t position) const { return start + position * stride; }

  // The input position under a tap of an output, or -1.
  int64_t Source(int64_t position, int64_t tap) const {
    const int64_t source = Origin(position) + tap * dilation;
    return source >= 0 && source < input ? source : -1;
  }
  int64_t TransposedSource(int64_t position, int64_t tap) const {
    const int64_t scaled = position - start - tap * dilation;
    return scaled >= 0 && scaled % stride == 0 && scaled / stride < input ? scaled / stride : -1;
  }

  // The taps of an output that fall within input positions [low, high).
  TapRange TapsWithin(int64_t position, int64_t low, int64_t high) const {
    const auto taps_before = [&](int64_t bound) {
      const int64_t distance = std::max<int64_t>(bound - Origin(position), 0);
      return std::min(dilation == 1 ? distance : DivideRoundingUp(distance, dilation), kernel);
    };
    return {taps_before(low), taps_before(high)};
  }
  TapRange RealTaps(int64_t position) const { return TapsWithin(position, 0, input); }

  bool IsIdentity() const {
    return kernel == 1 && start == 0 && input == output && (stride == 1 || input == 1);
  }

  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t start = 0;  // Minus the head padding.
  int64_t limit = 1;  // The end of the tail padding.
};

struct WindowGeometry {
  static constexpr int kMaxAxes = 3;

  WindowGeometry() = default;
  // `kernel` has a size for each spatial axis.
  WindowGeometry(const Window& window, const int64_t* kernel, const KernelContext& k);

  int64_t num_pixels() const { return planes * y.output * x.output; }
  int64_t input_rows() const { return planes / z.output * z.input * y.input; }
  bool IsPointwise() const { return z.IsIdentity() && y.IsIdentity() && x.IsIdentity(); }

  int64_t planes;  // Of the output, through the whole batch.
  int64_t input_channels;
  int64_t output_channels;
  WindowAxis z;
  WindowAxis y;
  WindowAxis x;
};

// The windows over any number of axes, one tap at a time.
class WindowWalk {
 public:
  // `outputs` and `kernel` have a size for each spatial axis.
  WindowWalk(const Window& window, const int64_t* outputs, const int64_t* kernel, bool transposed,
             const KernelContext& k);

  int64_t taps() const { return taps_; }

  // The input pixel under a tap of an output pixel, or -1. Both count through the batch.
  int64_t Source(int64_t pixel, int64_t tap) const;

 private:
  int rank_;
  bool transposed_;
  int64_t taps_ = 1;
  WindowAxis axes_[kMaxRank];
};

// The last `rows` rows of a batch of images. Rows are counted through the batch.
struct RowRing {
  int64_t PlaceOf(int64_t row) const { return row < rows || row == 0 ? row : row % rows; }

  const float* data;
  int64_t rows;
};

// A run of output pixels within one row.
struct PixelRun {
  int64_t plane;
  int64_t y;
  int64_t first_x;
  int64_t end_x;
};

// The first real row under a run's windows, counted through the batch, or 0 if there is none.
inline int64_t FirstRealRow(const WindowGeometry& g, const PixelRun& run) {
  const TapRange taps = g.y.RealTaps(run.y);
  return taps.count() == 0 ? 0
                           : run.plane * g.y.input + g.y.Origin(run.y) + taps.begin * g.y.dilation;
}

// Cuts the output pixels [begin, end), which are counted through the whole
// batch, into runs of at most `longest`. Calls visit(run, its first pixel).
template <typename Visitor>
void ForEachPixelRun(const WindowGeometry& g, int64_t begin, int64_t end, int64_t longest,
                     const Visitor& visit) {
  const int64_t row = begin / g.x.output;
  PixelRun run = {row / g.y.output, row % g.y.output, begin % g.x.output, 0};
  while (begin < end) {
    run.end_x = std::min(g.x.output, run.first_x + std::min(end - begin, longest));
    visit(run, begin);
    begin += run.end_x - run.first_x;
    run.first_x = run.end_x;
    if (run.first_x < g.x.output) continue;
    run.first_x = 0;
    if (++run.y < g.y.output) continue;
    run.y = 0;
    ++run.plane;
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WINDOW_GEOMETRY_H_
