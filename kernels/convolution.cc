#include "kernels/convolution.h"

#include "kernels/bfloat16.h"
#include "kernels/direct_convolution.h"
#include "kernels/parallel.h"
#include "kernels/simd/window_rows.h"
#include "kernels/winograd.h"

namespace vmexe {

Reuse ConvReuse(const ConvAttrs& attrs, const KernelContext& k) {
  return HasTunedKernel(k) ? Epilogue::Reusing(attrs.epilogue, k, kOperandsWithBias) : Reuse();
}

absl::StatusOr<Convolution> ConvolutionOf(const ConvAttrs& attrs, const KernelContext& k) {
  const TensorView& weights = k.input(1);
  const MatrixStack stack(weights.shape);
  VMEXE_ASSIGN_OR_RETURN(const PanelStack panels, PanelsOf(weights, stack, k));
  Convolution conv = {{attrs.window, weights.shape.begin() + 1, k},
                      k.input(0).floats(),
                      panels,
                      k.optional_floats(kBiasOperand),
                      k.output().floats()};
  if (stack.count == 1 || stack.run != 1 || stack.columns != 1) return conv;
  VMEXE_ASSIGN_OR_RETURN(float* by_tap, k.Scratch<float>(stack.rows, stack.count));
  for (int64_t channel = 0; channel < stack.count; ++channel) {
    for (int64_t tap = 0; tap < stack.rows; ++tap)
      by_tap[tap * stack.count + channel] = panels[channel].data[tap * kPanelWidth];
  }
  conv.weights = {by_tap, MatrixStack(1, stack.rows, stack.count)};
  conv.is_depthwise = true;
  return conv;
}

absl::Status ConvKernel(const ConvAttrs& attrs, const KernelContext& k) {
  if (k.input(1).dtype == DType::kBfloat16) return Bfloat16Conv(attrs, k);
  if (!HasTunedKernel(k)) return PlainConvolution(attrs, /*transposed=*/false, k);
  VMEXE_ASSIGN_OR_RETURN(const Convolution conv, ConvolutionOf(attrs, k));
  const Epilogue epilogue(attrs.epilogue, k, kOperandsWithBias);
  if (const std::optional<WinogradForm> form = ChooseWinograd(conv))
    return RunWinograd(*form, conv, epilogue, k);

  VMEXE_ASSIGN_OR_RETURN(const Multiplier multiplier, conv.ChooseMultiplier(k));
  const GemmTiling tiling(conv.AsProduct(), multiplier, k.threads);
  DirectConvolution direct(conv, multiplier);
  VMEXE_RETURN_IF_ERROR(direct.Reserve(tiling.block_rows(), tiling.workers(), k));
  const RowRing input = {conv.input, conv.g.input_rows()};
  const auto multiply = [&](const GemmBlock& block) {
    const int64_t offset = block.first_row * conv.g.output_channels;
    direct.Run(block, input, epilogue.At(offset), conv.output + offset);
  };
  tiling.Run(multiply, &epilogue);
  return absl::OkStatus();
}

absl::Status DepthwiseConvKernel(const ConvAttrs& attrs, const KernelContext& k) {
  const WindowGeometry g(attrs.window, k.input(1).shape.begin(), k);
  const Depthwise depthwise = {g,
                               {k.input(0).floats(), g.planes * g.y.input},
                               k.input(1).floats(),
                               k.optional_floats(kBiasOperand)};
  const int64_t channels = g.output_channels;
  const Epilogue epilogue(attrs.epilogue, k, kOperandsWithBias);
  // A run's outputs stay in L1 for the rest of the epilogue.
  const int64_t longest_run = epilogue.has_rest()
                                  ? RoundUp(DivideRoundingUp(4096, channels), kDepthwisePixels)
                                  : g.x.output;
  const double cycles_per_pixel = CyclesPerRow(g.y.kernel * g.x.kernel, channels) +
                                  epilogue.cycles_per_element() * static_cast<double>(channels);
  ParallelFor(
      k.threads, g.num_pixels(), cycles_per_pixel, [&](int64_t begin, int64_t end, int /*worker*/) {
        ForEachPixelRun(g, begin, end, longest_run, [&](const PixelRun& run, int64_t pixel) {
          DepthwiseRun(depthwise, run, epilogue.At(pixel * channels),
                       k.output().floats() + pixel * channels);
          epilogue.RunRest(pixel * channels, (pixel + run.end_x - run.first_x) * channels);
        });
      });
  return absl::OkStatus();
}

}  // namespace vmexe
