#include "kernels/block_step.h"

#include <algorithm>
#include <utility>

#include "kernels/parallel.h"
#include "kernels/simd/pool_rows.h"
#include "kernels/simd/transpose.h"
#include "kernels/simd/window_rows.h"

namespace vmexe {
namespace {

using Attrs = ConvBlockAttrs;

constexpr int64_t kBlockFloats = 4 * 1024;

WindowGeometry GeometryOf(const Attrs::Stage& stage, const Shape& image) {
  WindowGeometry g;
  g.planes = image[0];
  g.input_channels = g.output_channels = image[3];
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t length = image[1 + axis];
    WindowAxis& along = axis == 0 ? g.y : g.x;
    along = {.input = length, .output = length, .limit = length};
    if (stage.kind == Attrs::Stage::Kind::kInterleave) continue;
    const Slide slide = SlideOver(length, stage.window, axis, stage.kernel[axis], stage.rounding);
    along = {length,
             slide.count.value(),
             stage.kernel[axis],
             stage.window.stride(axis),
             stage.window.dilation(axis),
             -slide.head.value(),
             length + slide.tail.value()};
  }
  return g;
}

absl::StatusOr<PanelStack> PanelsOfStage(int stage, const KernelContext& k) {
  const TensorView& weights = k.input(Attrs::WeightsOf(stage));
  return PanelsOf(weights, MatrixStack(weights.shape), k);
}

}  // namespace

absl::Status BlockStep::Prepare(const Attrs& attrs, int first, const Shape& image,
                                const KernelContext& k) {
  kind_ = attrs.stages[first].kind;
  g_ = GeometryOf(attrs.stages[first], image);
  bias_ = k.optional_floats(Attrs::BiasOf(first));
  activation_ = attrs.stages[first].activation;
  cycles_per_pixel_ = CyclesPerRow(g_.y.kernel * g_.x.kernel, g_.input_channels);
  if (kind_ == Kind::kConv) {
    VMEXE_ASSIGN_OR_RETURN(const PanelStack panels, PanelsOfStage(first, k));
    g_.output_channels = panels.stack.columns;
    cycles_per_pixel_ = CyclesPerRow(panels.stack.rows, panels.stack.columns);
    conv_ = {g_, nullptr, panels, bias_, nullptr};
    VMEXE_ASSIGN_OR_RETURN(multiplier_, conv_->ChooseMultiplier(k));
    return direct_.emplace(*conv_, multiplier_)
        .Reserve(std::min(g_.num_pixels(), GemmTiling::kMaxBlockRows), k.threads, k);
  }
  if (kind_ != Kind::kDepthwise) return absl::OkStatus();

  const TensorView& weights = k.input(Attrs::WeightsOf(first));
  if (weights.layout != Layout::kRowMajor) return TypeError("depthwise weights cannot be packed");
  weights_ = weights.floats();
  block_pixels_ = std::max(
      kBlockFloats / std::max<int64_t>(g_.input_channels, 1) / (2 * kRowGrain) * (2 * kRowGrain),
      kMinBlockPixels);
  if (first + 1 == Attrs::kMaxStages || attrs.stages[first + 1].kind != Kind::kConv)
    return absl::OkStatus();
  const WindowGeometry next = GeometryOf(attrs.stages[first + 1],
                                         {g_.planes, g_.y.output, g_.x.output, g_.output_channels});
  return next.y.IsIdentity() && next.x.IsIdentity() ? PrepareTrailing(attrs, first + 1, k)
                                                    : absl::OkStatus();
}

absl::Status BlockStep::PrepareTrailing(const Attrs& attrs, int stage, const KernelContext& k) {
  VMEXE_ASSIGN_OR_RETURN(trailing_, PanelsOfStage(stage, k));
  trailing_bias_ = k.optional_floats(Attrs::BiasOf(stage));
  depthwise_activation_ = std::exchange(activation_, attrs.stages[stage].activation);
  cycles_per_pixel_ += CyclesPerRow(g_.output_channels, output_channels());
  VMEXE_ASSIGN_OR_RETURN(multiplier_, Multiplier::For(std::min(g_.num_pixels(), kMinBlockPixels),
                                                      g_.output_channels, output_channels(), k));
  if (multiplier_.pairs()) block_pixels_ = kMinBlockPixels;
  VMEXE_ASSIGN_OR_RETURN(
      blocks_, k.ScratchPerWorker<float>(2 * block_pixels_ * g_.output_channels, k.threads));
  return absl::OkStatus();
}

void BlockStep::Run(RowRing input, int64_t first, int64_t end, float* out, int worker) const {
  if (first == end) return;
  if (kind_ == Kind::kInterleave) return Interleave(input.data, first, end, out);
  if (kind_ == Kind::kConv) return Convolve(input, first, end, out, worker);
  if (kind_ == Kind::kDepthwise) return ConvolveDepthwise(input, first, end, out, worker);
  ForEachPixelRun(g_, first, end, g_.x.output, [&](const PixelRun& run, int64_t pixel) {
    PoolRun(g_, run, Pooling::kMax, input, out + (pixel - first) * g_.output_channels);
  });
}

void BlockStep::RunAll(RowRing input, float* out, int threads) const {
  if (g_.num_pixels() * output_channels() == 0) return;
  if (kind_ == Kind::kConv) {  // Its threads may share the columns instead.
    const auto multiply = [&](const GemmBlock& block) {
      direct_->Run(block, input, FinishAt(block.first_row),
                   out + block.first_row * output_channels());
    };
    return GemmTiling(conv_->AsProduct(), multiplier_, threads).Run(multiply, epilogue_);
  }
  ParallelFor(threads, g_.num_pixels(), cycles_per_pixel_,
              [&](int64_t first, int64_t end, int worker) {
                Run(input, first, end, out + first * output_channels(), worker);
              });
}

Finish BlockStep::FinishAt(int64_t pixel) const {
  return epilogue_ != nullptr ? epilogue_->At(pixel * output_channels()) : Finish{activation_};
}

void BlockStep::RunRest(int64_t first, int64_t end) const {
  if (epilogue_ != nullptr) epilogue_->RunRest(first * output_channels(), end * output_channels());
}

void BlockStep::Interleave(const float* planes, int64_t first, int64_t end, float* out) const {
  const int64_t area = g_.y.input * g_.x.input;
  const int64_t channels = g_.input_channels;
  for (int64_t pixels = 0; first < end; first += pixels, out += pixels * channels) {
    pixels = std::min(end - first, area - first % area);
    TransposeMatrix(planes + first / area * area * channels + first % area, area, channels, pixels,
                    out, channels);
  }
}

void BlockStep::Convolve(RowRing input, int64_t first, int64_t end, float* out, int worker) const {
  for (int64_t pixels = 0; first < end; first += pixels, out += pixels * output_channels()) {
    const int64_t unbroken =
        direct_->is_pointwise() ? std::min(end, RoundUp(first + 1, input.rows * g_.x.input)) : end;
    pixels = EvenPart(unbroken - first, GemmTiling::kMaxBlockRows);
    direct_->Run({0, first, pixels, 0, output_channels(), worker}, input, FinishAt(first), out);
    RunRest(first, first + pixels);
  }
}

void BlockStep::ConvolveDepthwise(RowRing input, int64_t first, int64_t end, float* out,
                                  int worker) const {
  const Depthwise depthwise = {g_, input, weights_, bias_};
  const int64_t width = g_.x.output;
  const auto out_at = [&](int64_t pixel) { return out + (pixel - first) * output_channels(); };
  int64_t done = first;
  // Short rows stay in L1 anyway, and are better gathered into one product.
  if (2 * width >= kMinBlockPixels) {
    for (int64_t pixel = RoundUp(first, width); pixel + 2 * width <= end; pixel += width) {
      if (pixel < done || !CanPairRows(g_, pixel / width % g_.y.output)) continue;
      ConvolvePixels(depthwise, done, pixel, out_at(done), worker);
      ConvolveRowPair(depthwise, pixel, out_at(pixel), worker);
      done = pixel + 2 * width;
    }
  }
  ConvolvePixels(depthwise, done, end, out_at(done), worker);
}

void BlockStep::ConvolveRowPair(const Depthwise& depthwise, int64_t first, float* out,
                                int worker) const {
  const int64_t width = g_.x.output;
  const int64_t row = first / width;
  for (int64_t x = 0, pixels = 0; x < width; x += pixels, out += pixels * output_channels()) {
    pixels = std::min(width - x, RoundUp(EvenPart(width - x, block_pixels_ * 3 / 4), kRowGrain));
    float* const block = trailing_ ? blocks_[worker] : out;
    const int64_t second_row = (trailing_ ? pixels : width) * g_.output_channels;
    DepthwiseRun(depthwise, {row / g_.y.output, row % g_.y.output, x, x + pixels},
                 trailing_ ? Finish{depthwise_activation_} : FinishAt(first + x), block,
                 second_row);
    FinishPixels(block, first + x, pixels, out, worker);
    FinishPixels(block + second_row, first + width + x, pixels, out + width * output_channels(),
                 worker);
  }
}

void BlockStep::ConvolvePixels(const Depthwise& depthwise, int64_t first, int64_t end, float* out,
                               int worker) const {
  for (int64_t pixels = 0; first < end; first += pixels, out += pixels * output_channels()) {
    pixels = end - first < 2 * block_pixels_ ? EvenPart(end - first, block_pixels_) : block_pixels_;
    float* const block = trailing_ ? blocks_[worker] : out;
    ForEachPixelRun(g_, first, first + pixels, pixels, [&](const PixelRun& run, int64_t pixel) {
      DepthwiseRun(depthwise, run, trailing_ ? Finish{depthwise_activation_} : FinishAt(pixel),
                   block + (pixel - first) * g_.output_channels);
    });
    FinishPixels(block, first, pixels, out, worker);
  }
}

void BlockStep::FinishPixels(const float* block, int64_t first, int64_t pixels, float* out,
                             int worker) const {
  if (trailing_) {
    multiplier_(WithRows(block, g_.output_channels,
                         {.rows = pixels,
                          .b = (*trailing_)[0],
                          .end_column = output_channels(),
                          .bias = trailing_bias_,
                          .out = out,
                          .out_stride = output_channels(),
                          .finish = FinishAt(first)}),
                worker);
  }
  RunRest(first, first + pixels);
}

}  // namespace vmexe
