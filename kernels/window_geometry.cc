#include "kernels/window_geometry.h"

#include <utility>

namespace vmexe {
namespace {

WindowAxis AxisOf(const Window& window, int axis, const int64_t* outputs, const int64_t* kernel,
                  const KernelContext& k) {
  return {k.input(0).shape[axis + 1], outputs[axis],         kernel[axis],
          window.stride(axis),        window.dilation(axis), k.mapping.start[axis + 1],
          k.mapping.limit[axis + 1]};
}

}  // namespace

WindowGeometry::WindowGeometry(const Window& window, const int64_t* kernel,
                               const KernelContext& k) {
  const Shape& out = k.output().shape;
  WindowAxis* const from_back[kMaxAxes] = {&x, &y, &z};
  for (int axis = 0, spatial = out.rank() - 2; axis < spatial; ++axis) {
    *from_back[spatial - 1 - axis] = AxisOf(window, axis, out.begin() + 1, kernel, k);
  }
  planes = out[0] * z.output;
  input_channels = k.input(0).shape.back();
  output_channels = out.back();
  // An image of one column has the memory of one row, and rows run faster.
  if (x.input == 1 && x.IsIdentity()) std::swap(x, y);
}

WindowWalk::WindowWalk(const Window& window, const int64_t* outputs, const int64_t* kernel,
                       bool transposed, const KernelContext& k)
    : rank_(k.input(0).rank() - 2), transposed_(transposed) {
  for (int axis = 0; axis < rank_; ++axis) {
    axes_[axis] = AxisOf(window, axis, outputs, kernel, k);
    taps_ *= kernel[axis];
  }
}

int64_t WindowWalk::Source(int64_t pixel, int64_t tap) const {
  int64_t source = 0;
  int64_t stride = 1;
  for (int index = rank_ - 1; index >= 0; --index) {
    const WindowAxis& axis = axes_[index];
    const int64_t position = transposed_
                                 ? axis.TransposedSource(pixel % axis.output, tap % axis.kernel)
                                 : axis.Source(pixel % axis.output, tap % axis.kernel);
    if (position < 0) return -1;
    source += position * stride;
    stride *= axis.input;
    pixel /= axis.output;
    tap /= axis.kernel;
  }
  return source + pixel * stride;
}

}  // namespace vmexe
