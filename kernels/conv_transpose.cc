// Transposed convolution, computed from the output's side so that each element
// is written once. Outputs that are a stride apart use the same taps, on
// neighbouring inputs, and so form one matrix product.

#include <algorithm>

#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/parallel.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace {

constexpr int64_t kBlockRows = 96;

// Calls visit(tap, input position) for each tap that reaches an output. The
// position may lie outside the input.
template <typename Visitor>
void ForEachReachingTap(const WindowAxis& axis, int64_t output, const Visitor& visit) {
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    const int64_t scaled = output - axis.start - tap * axis.dilation;
    if (scaled % axis.stride == 0) visit(tap, scaled / axis.stride);
  }
}

struct TransposedConv : Convolution {
  // Computes the outputs first_x, first_x + stride, ... of a run, for one group.
  void RunPhase(const PixelRun& run, int64_t first_x, int64_t group, int64_t offset,
                int worker) const {
    const int64_t rows = DivideRoundingUp(run.end_x - first_x, g.x.stride);
    const float** table = tables + worker * max_taps * kBlockRows;
    int64_t* depths = all_depths + worker * max_taps;
    int64_t segments = 0;
    for (int64_t tap_row = 0; tap_row < g.z.kernel * g.y.kernel; ++tap_row) {
      const int64_t z = g.z.TransposedSource(run.plane % g.z.output, tap_row / g.y.kernel);
      const int64_t y = g.y.TransposedSource(run.y, tap_row % g.y.kernel);
      if (z < 0 || y < 0) continue;
      const int64_t plane = run.plane / g.z.output * g.z.input + z;
      const float* row =
          input + (plane * g.y.input + y) * g.x.input * g.input_channels + group * group_inputs;
      ForEachReachingTap(g.x, first_x, [&](int64_t tap_x, int64_t x) {
        for (int64_t i = 0; i < rows; ++i, ++x) {
          table[segments * rows + i] = x >= 0 && x < g.x.input ? row + x * g.input_channels : zeros;
        }
        depths[segments++] = (tap_row * g.x.kernel + tap_x) * group_inputs;
      });
    }
    const int64_t columns = weights.stack.columns;
    (is_depthwise ? MultiplyChannelwise
                  : Multiply)({.table = table,
                               .rows = rows,
                               .segments = segments,
                               .segment_length = group_inputs,
                               .b = weights[group],
                               .segment_depths = depths,
                               .end_column = columns,
                               .bias = bias != nullptr ? bias + group * columns : nullptr,
                               .out = output + offset + group * columns,
                               .out_stride = rows > 1 ? g.x.stride * g.output_channels : 0,
                               .finish = epilogue.At(offset + group * columns)});
  }

  const Epilogue& epilogue;
  int64_t group_inputs;
  int64_t max_taps;
  const float** tables = nullptr;
  int64_t* all_depths = nullptr;
  float* zeros = nullptr;
};

}  // namespace

absl::Status ConvTransposeKernel(const ConvTransposeAttrs& attrs, const KernelContext& k) {
  if (!HasTunedKernel(k)) return PlainConvolution(attrs, /*transposed=*/true, k);
  VMEXE_ASSIGN_OR_RETURN(const Convolution operands, ConvolutionOf(attrs, k));
  const WindowGeometry& g = operands.g;
  const MatrixStack& stack = operands.weights.stack;
  const Epilogue epilogue(attrs.epilogue, k, kOperandsWithBias);
  TransposedConv conv = {operands, epilogue, g.input_channels / stack.count,
                         g.z.kernel * g.y.kernel * g.x.kernel};
  VMEXE_ASSIGN_OR_RETURN(conv.tables,
                         k.Scratch<const float*>(conv.max_taps * kBlockRows, k.threads));
  VMEXE_ASSIGN_OR_RETURN(conv.all_depths, k.Scratch<int64_t>(conv.max_taps, k.threads));
  VMEXE_ASSIGN_OR_RETURN(conv.zeros, k.Scratch<float>(conv.group_inputs));
  std::fill_n(conv.zeros, conv.group_inputs, 0.0f);

  const int64_t channels = g.output_channels;

  const double cycles_per_pixel =
      CyclesPerRow(stack.rows / (g.y.stride * g.x.stride), stack.columns) *
      static_cast<double>(stack.count);
  ParallelFor(
      k.threads, g.num_pixels(), cycles_per_pixel, [&](int64_t begin, int64_t end, int worker) {
        ForEachPixelRun(g, begin, end, kBlockRows * g.x.stride,
                        [&](const PixelRun& run, int64_t pixel) {
                          const int64_t pixels = run.end_x - run.first_x;
                          for (int64_t phase = 0; phase < std::min(g.x.stride, pixels); ++phase) {
                            for (int64_t group = 0; group < stack.count; ++group) {
                              conv.RunPhase(run, run.first_x + phase, group,
                                            (pixel + phase) * channels, worker);
                            }
                          }
                          epilogue.RunRest(pixel * channels, (pixel + pixels) * channels);
                        });
      });
  return absl::OkStatus();
}

}  // namespace vmexe
