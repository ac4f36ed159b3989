// Convolution as a matrix product whose rows are windows, read where they lie.

#include "kernels/convolution.h"

#include <algorithm>

#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/parallel.h"
#include "kernels/simd/window_rows.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace {

// Describes windows as the segments of a BlockProduct. A segment is a row of
// the window if its taps lie side by side in memory, and else a single tap.
class WindowSegments {
 public:
  WindowSegments(const WindowGeometry& g, int64_t groups)
      : g_(g),
        group_channels_(g.input_channels / groups),
        taps_(groups == 1 && g.x.dilation == 1 ? g.x.kernel : 1),
        per_row_(g.x.kernel / taps_) {}

  int64_t count() const { return g_.z.kernel * g_.y.kernel * per_row_; }
  int64_t length() const { return taps_ * group_channels_; }

  absl::Status Reserve(const GemmTiling& tiling, const KernelContext& k) {
    pointers_per_worker_ = RoundUp(count() * tiling.block_rows(), kAlignment);
    copies_per_worker_ = taps_ > 1 ? pointers_per_worker_ * length() : 0;
    VMEXE_ASSIGN_OR_RETURN(pointers_,
                           k.Scratch<const float*>(pointers_per_worker_, tiling.workers()));
    VMEXE_ASSIGN_OR_RETURN(copies_, k.Scratch<float>(copies_per_worker_, tiling.workers()));
    VMEXE_ASSIGN_OR_RETURN(zeros_, k.Scratch<float>(length()));
    std::fill_n(zeros_, length(), 0.0f);
    return absl::OkStatus();
  }

  // `input` points at a group's first channel.
  const float* const* Locate(const float* input, const GemmBlock& block) const {
    const float** table = pointers_ + block.worker * pointers_per_worker_;
    float* copies = copies_ + block.worker * copies_per_worker_;
    ForEachPixelRun(g_, block.first_row, block.first_row + block.rows, block.rows,
                    [&](const PixelRun& run, int64_t pixel) {
                      const float** segments = table + (pixel - block.first_row);
                      for (int64_t tap_z = 0; tap_z < g_.z.kernel; ++tap_z) {
                        const int64_t z = g_.z.Source(run.plane % g_.z.output, tap_z);
                        const int64_t plane = run.plane / g_.z.output * g_.z.input + z;
                        for (int64_t tap_y = 0; tap_y < g_.y.kernel; ++tap_y) {
                          const int64_t y = g_.y.Source(run.y, tap_y);
                          for (int64_t part = 0; part < per_row_; ++part, segments += block.rows) {
                            if (z < 0 || y < 0) {
                              std::fill_n(segments, run.end_x - run.first_x, zeros_);
                            } else {
                              LocateInRow(
                                  input + (plane * g_.y.input + y) * g_.x.input * g_.input_channels,
                                  run, part, segments, copies);
                            }
                          }
                        }
                      }
                    });
    return table;
  }

 private:
  void LocateInRow(const float* row, const PixelRun& run, int64_t part, const float** segments,
                   float*& copies) const {
    const int64_t channels = g_.input_channels;
    const int64_t width = g_.x.input;
    const int64_t stride = g_.x.stride;
    const int64_t taps = taps_;
    int64_t x = g_.x.Origin(run.first_x) + part * g_.x.dilation;
    for (const float** end = segments + (run.end_x - run.first_x); segments < end;
         ++segments, x += stride) {
      if (x >= 0 && x + taps <= width) {
        *segments = row + x * channels;
      } else if (x + taps <= 0 || x >= width) {
        *segments = zeros_;
      } else {  // It straddles an edge, so it is copied beside its padding.
        const int64_t first = std::max<int64_t>(x, 0);
        std::fill_n(copies, length(), 0.0f);
        std::copy(row + first * channels, row + std::min(x + taps, width) * channels,
                  copies + (first - x) * channels);
        *segments = copies;
        copies += length();
      }
    }
  }

  const WindowGeometry& g_;
  int64_t group_channels_;
  int64_t taps_;     // In a segment.
  int64_t per_row_;  // Segments in a row of the window.
  int64_t pointers_per_worker_ = 0;
  int64_t copies_per_worker_ = 0;
  const float** pointers_ = nullptr;
  float* copies_ = nullptr;
  float* zeros_ = nullptr;
};

}  // namespace

absl::Status ConvKernel(const ConvAttrs& attrs, const KernelContext& k) {
  if (!HasTunedKernel(k)) return PlainConvolution(attrs, /*transposed=*/false, k);
  const TensorView& weights = k.input(1);
  const WindowGeometry g(attrs.window, weights.shape.begin() + 1, k);
  const MatrixStack stack(weights.shape);
  VMEXE_ASSIGN_OR_RETURN(const PanelStack panels, PanelsOf(weights, stack, k));
  const GemmTiling tiling({.rows = g.num_pixels(),
                           .depth = stack.rows,
                           .columns = stack.columns,
                           .groups = stack.count},
                          k.threads);
  const bool pointwise = g.z.IsIdentity() && g.y.IsIdentity() && g.x.IsIdentity();
  WindowSegments segments(g, stack.count);
  if (!pointwise) VMEXE_RETURN_IF_ERROR(segments.Reserve(tiling, k));

  const float* bias = k.optional_floats(kBiasOperand);
  const ChainRunner epilogue(attrs.epilogue, k, kOperandsWithBias);
  const auto multiply = [&](const GemmBlock& block) {
    for (int64_t group = 0; group < stack.count; ++group) {
      const float* input = k.input(0).floats() + group * weights.shape[weights.rank() - 2];
      BlockProduct product = {
          .rows = block.rows,
          .b = panels[group],
          .first_column = block.first_column,
          .end_column = block.end_column,
          .initial = bias != nullptr ? bias + group * stack.columns : nullptr,
          .out = k.output().floats() + block.first_row * g.output_channels + group * stack.columns,
          .out_stride = g.output_channels};
      if (pointwise) {
        MultiplyRows(input + block.first_row * g.input_channels, g.input_channels, product);
      } else {
        product.a = segments.Locate(input, block);
        product.segments = segments.count();
        product.segment_length = segments.length();
        Multiply(product);
      }
    }
  };
  tiling.Run(multiply, &epilogue);
  return absl::OkStatus();
}

absl::Status DepthwiseConvKernel(const ConvAttrs& attrs, const KernelContext& k) {
  const WindowGeometry g(attrs.window, k.input(1).shape.begin(), k);
  const int64_t channels = g.output_channels;
  const ChainRunner epilogue(attrs.epilogue, k, kOperandsWithBias);
  // A run's outputs stay in L1 for the epilogue.
  const int64_t longest_run = RoundUp(DivideRoundingUp(4096, channels), kDepthwisePixels);
  const double cycles_per_pixel = CyclesPerRow(g.y.kernel * g.x.kernel, channels) +
                                  epilogue.cycles_per_element() * static_cast<double>(channels);
  ParallelFor(
      k.threads, g.num_pixels(), cycles_per_pixel, [&](int64_t begin, int64_t end, int /*worker*/) {
        ForEachPixelRun(g, begin, end, longest_run, [&](const PixelRun& run, int64_t pixel) {
          DepthwiseRun(g, run, k.input(0).floats(), k.input(1).floats(),
                       k.optional_floats(kBiasOperand), k.output().floats() + pixel * channels);
          epilogue.Run(pixel * channels, (pixel + run.end_x - run.first_x) * channels);
        });
      });
  return absl::OkStatus();
}

}  // namespace vmexe
