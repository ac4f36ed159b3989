#include "kernels/window_geometry.h"

#include <utility>

namespace vmexe {

WindowGeometry::WindowGeometry(const Window& window, const int64_t* kernel,
                               const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  const Shape& out = k.output().shape;
  batch = in[0];
  input_channels = in.back();
  output_channels = out.back();
  const auto axis_at = [&](int axis) {
    return WindowAxis{.input = in[axis + 1],
                      .output = out[axis + 1],
                      .kernel = kernel[axis],
                      .stride = window.stride(axis),
                      .dilation = window.dilation(axis),
                      .start = k.mapping.start[axis + 1],
                      .limit = k.mapping.limit[axis + 1]};
  };
  x = axis_at(in.rank() - 3);
  if (in.rank() == 4) y = axis_at(0);
  // An image of one column has the memory of one row, and rows run faster.
  if (x.input == 1 && x.IsIdentity()) std::swap(x, y);
}

}  // namespace vmexe
