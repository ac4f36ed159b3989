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
  for (int axis = in.rank() - 3; axis >= 0; --axis) {
    WindowAxis& along = axis == in.rank() - 3 ? x : y;
    along.input = in[axis + 1];
    along.output = out[axis + 1];
    along.kernel = kernel[axis];
    along.stride = window.stride(axis);
    along.dilation = window.dilation(axis);
    along.start = k.mapping.start[axis + 1];
    along.limit = k.mapping.limit[axis + 1];
  }
  // An image of one column has the memory of one row, and rows run faster.
  if (x.input == 1 && x.IsIdentity()) std::swap(x, y);
}

}  // namespace vmexe
