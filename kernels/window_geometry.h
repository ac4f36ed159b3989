// Where the windows of a convolution or a pool lie. Kernels see every image as
// two-dimensional; a one-dimensional signal is a single row.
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
  // `kernel` has a size for each spatial axis.
  WindowGeometry(const Window& window, const int64_t* kernel, const KernelContext& k);

  int64_t batch;
  int64_t input_channels;
  int64_t output_channels;
  WindowAxis y;
  WindowAxis x;
};

// A run of output pixels within one row.
struct PixelRun {
  int64_t image;
  int64_t y;
  int64_t first_x;
  int64_t end_x;
};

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
    ++run.image;
  }
}

}  // namespace vmexe

#endif  // VMEXE_KERNELS_WINDOW_GEOMETRY_H_
