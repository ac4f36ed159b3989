// quantized_depthwise_conv. A dot product takes four bytes of one channel, so up to four rows of
// the window are first interleaved into a plane of words, and so are those of the weights. A long
// window of one row is folded into four: every fourth tap, from each of the first four on.

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/channel_parameters.h"
#include "kernels/epilogue.h"
#include "kernels/multiplier.h"
#include "kernels/parallel.h"
#include "kernels/quantized.h"
#include "kernels/simd/words.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace {

// So many sums wait in L1 to be scaled, beside the words that they come from.
constexpr int64_t kMaxSums = 3 * 1024;
constexpr int64_t kMinPixels = 6;

class QuantizedDepthwise {
 public:
  QuantizedDepthwise(const QuantizedAttrs& attrs, const ChannelParameters& parameters,
                     const KernelContext& k)
      : k_(k),
        parameters_(parameters),
        g_(attrs.window, k.input(1).shape.begin(), k),
        epilogue_(attrs.epilogue, k, QuantizedAttrs::kNumOperands),
        channels_(g_.output_channels),
        sum_stride_(parameters.scaling.SumStride(channels_)),
        max_pixels_(std::max(kMinPixels, kMaxSums / sum_stride_)),
        is_long_(g_.y.kernel == 1 && g_.x.kernel > 4),
        rows_(is_long_ ? 4 : g_.y.kernel),
        taps_(is_long_ ? DivideRoundingUp(g_.x.kernel, 4) : g_.x.kernel),
        spacing_(g_.x.dilation * (is_long_ ? 4 : 1)),
        planes_(DivideRoundingUp(rows_, 4)),
        fold_(sum_stride_ == channels_ && g_.x.stride == 1
                  ? kPanelWidth / std::gcd(channels_, kPanelWidth)
                  : 1) {}

  absl::Status Run() {
    const double cycles = (IsByte(k_.output().dtype) ? EagernessOfBytes() : 1) *
                          CyclesPerRow(planes_ * taps_, channels_);
    const int workers = WorkersFor(k_.threads, cycles * static_cast<double>(g_.num_pixels()));
    const int64_t width = Width(std::min(max_pixels_, g_.x.output));
    if (width + spacing_ > kMaxElements / channels_ / planes_)
      return ResourceExhausted("the window is too large");
    VMEXE_ASSIGN_OR_RETURN(
        words_,
        k_.ScratchPerWorker<int32_t>((planes_ * width + fold_) * channels_ + kPanelWidth, workers));
    VMEXE_ASSIGN_OR_RETURN(sums_, k_.ScratchPerWorker<int32_t>(
                                      (max_pixels_ + fold_) * sum_stride_ + kSpareSums, workers));
    VMEXE_ASSIGN_OR_RETURN(padding_, k_.Scratch<uint8_t>(width * channels_));
    std::fill_n(padding_, width * channels_, *parameters_.zero_points);
    VMEXE_ASSIGN_OR_RETURN(lines_, k_.ScratchPerWorker<uint8_t>(
                                       is_long_ ? (width + spacing_) * channels_ : 0, workers));
    VMEXE_RETURN_IF_ERROR(PrepareWeights());
    ParallelFor(workers, g_.num_pixels(), cycles, [&](int64_t begin, int64_t end, int worker) {
      for (; begin < end; begin += max_pixels_)
        Convolve(begin, std::min(end, begin + max_pixels_), worker);
    });
    return absl::OkStatus();
  }

 private:
  // Of the input under a run of outputs.
  int64_t Width(int64_t pixels) const {
    return (pixels - 1) * g_.x.stride + (taps_ - 1) * spacing_ + 1;
  }
  int RowsIn(int64_t plane) const {
    return static_cast<int>(std::min<int64_t>(4, rows_ - 4 * plane));
  }
  int32_t PaddingIn(int64_t plane) const {
    return static_cast<int32_t>(parameters_.PaddingWord() >> 8 * (4 - RowsIn(plane)));
  }

  // [rows, taps, channels]. The taps that fill up a long window have the weights' zero points.
  absl::StatusOr<const uint8_t*> WeightRows() const {
    const uint8_t* given = k_.input(1).as<uint8_t>();
    if (!is_long_) return given;
    VMEXE_ASSIGN_OR_RETURN(uint8_t* rows, k_.Scratch<uint8_t>(4 * taps_, channels_));
    for (int64_t tap = 0; tap < 4 * taps_; ++tap) {
      uint8_t* to = rows + (tap % 4 * taps_ + tap / 4) * channels_;
      if (tap < g_.x.kernel) {
        std::copy_n(given + tap * channels_, channels_, to);
      } else if (parameters_.weight_zero_points != nullptr) {
        std::copy_n(parameters_.weight_zero_points, channels_, to);
      } else {
        std::fill_n(to, channels_, 0);
      }
    }
    return rows;
  }

  absl::Status PrepareWeights() {
    const int64_t row_size = taps_ * channels_;
    VMEXE_ASSIGN_OR_RETURN(const uint8_t* bytes, WeightRows());
    VMEXE_ASSIGN_OR_RETURN(int32_t* weights, k_.Scratch<int32_t>(planes_ * row_size + kPanelWidth));
    for (int64_t plane = 0; plane < planes_; ++plane) {
      const uint8_t* rows[4];
      for (int i = 0; i < RowsIn(plane); ++i) rows[i] = bytes + (4 * plane + i) * row_size;
      InterleaveBytes({rows, RowsIn(plane), row_size}, weights + plane * row_size);
      std::fill_n(words_[0] + plane * channels_, channels_, PaddingIn(plane));
    }
    uint32_t* centres = parameters_.weight_zero_points;
    for (int64_t i = 0; centres != nullptr && i < channels_; ++i)
      centres[i] = (centres[i] & 0xFF) * 0x01010101;
    common_ = {.input = words_[0],
               .planes = planes_,
               .plane_step = channels_,
               .taps = taps_,
               .weights = weights,
               .weight_zero_points = Signed(centres),
               .bias = Signed(parameters_.bias)};
    // A window of zero points must give the bias alone, so what else it gives is taken off.
    SumDepthwise(common_, {sums_[0], sum_stride_, 1, channels_});
    for (int64_t i = 0; i < channels_; ++i)
      parameters_.bias[i] += parameters_.bias[i] - sums_[0][i];
    common_.tap_step = spacing_ * channels_;
    common_.pixel_step = fold_ * g_.x.stride * channels_;
    VMEXE_RETURN_IF_ERROR(Fold(common_.weights, planes_ * taps_));
    VMEXE_RETURN_IF_ERROR(Fold(common_.weight_zero_points, 1));
    return Fold(common_.bias, 1);
  }

  // Repeats each row of channels for the pixels of a fold.
  absl::Status Fold(const int32_t*& array, int64_t rows) const {
    if (fold_ == 1 || array == nullptr) return absl::OkStatus();
    VMEXE_ASSIGN_OR_RETURN(int32_t* folded, k_.Scratch<int32_t>(rows * fold_, channels_));
    for (int64_t i = 0; i < rows * fold_; ++i)
      std::copy_n(array + i / fold_ * channels_, channels_, folded + i * channels_);
    array = folded;
    return absl::OkStatus();
  }

  // Of so many pixels from a run's first tap on, the padding at the head and the real ones after.
  std::pair<int64_t, int64_t> HeadAndReal(const PixelRun& run, int64_t width) const {
    const int64_t origin = g_.x.Origin(run.first_x);
    const int64_t head = std::clamp<int64_t>(-origin, 0, width);
    return {head, std::clamp<int64_t>(g_.x.input - origin - head, 0, width - head)};
  }
  const uint8_t* FirstRealPixel(const PixelRun& run, int64_t y) const {
    const int64_t x = std::max<int64_t>(g_.x.Origin(run.first_x), 0);
    return k_.input(0).as<uint8_t>() + ((run.plane * g_.y.input + y) * g_.x.input + x) * channels_;
  }

  void InterleaveShifts(const PixelRun& run, int64_t width, int worker) const {
    uint8_t* line = lines_[worker];
    std::fill_n(line, (width + spacing_) * channels_, *parameters_.zero_points);
    const auto [head, real] = HeadAndReal(run, width + spacing_);
    if (const int64_t y = g_.y.Source(run.y, 0); y >= 0 && real > 0)
      std::copy_n(FirstRealPixel(run, y), real * channels_, line + head * channels_);
    const uint8_t* rows[4];
    for (int i = 0; i < 4; ++i) rows[i] = line + i * g_.x.dilation * channels_;
    InterleaveBytes({rows, 4, width * channels_, static_cast<uint8_t>(parameters_.input_offset)},
                    words_[worker]);
  }

  void InterleaveRows(const PixelRun& run, int64_t width, int worker) const {
    const auto [head, real] = HeadAndReal(run, width);
    int32_t* words = words_[worker];
    for (int64_t plane = 0; plane < planes_; ++plane, words += width * channels_) {
      const uint8_t* rows[4];
      for (int i = 0; i < RowsIn(plane); ++i) {
        const int64_t y = g_.y.Source(run.y, 4 * plane + i);
        rows[i] = y < 0 || real == 0 ? padding_ : FirstRealPixel(run, y);
      }
      InterleaveBytes(
          {rows, RowsIn(plane), real * channels_, static_cast<uint8_t>(parameters_.input_offset),
           head * channels_, (width - head - real) * channels_, PaddingIn(plane)},
          words);
    }
  }

  void Convolve(int64_t begin, int64_t end, int worker) const {
    DepthwiseWords words = common_;
    words.input = words_[worker];
    ForEachPixelRun(g_, begin, end, max_pixels_, [&](const PixelRun& run, int64_t pixel) {
      const int64_t pixels = run.end_x - run.first_x;
      words.plane_step = Width(pixels) * channels_;
      is_long_ ? InterleaveShifts(run, Width(pixels), worker)
               : InterleaveRows(run, Width(pixels), worker);
      SumDepthwise(words,
                   {sums_[worker] + (pixel - begin) * sum_stride_, fold_ * sum_stride_,
                    fold_ == 1 ? pixels : DivideRoundingUp(pixels, fold_), fold_ * channels_});
    });
    const TensorView& out = k_.output();
    ScaleSums({sums_[worker], sum_stride_, end - begin, channels_}, parameters_.scaling, 0,
              epilogue_.At(begin * channels_), out.data + begin * channels_ * out.element_size());
    epilogue_.RunRest(begin * channels_, end * channels_);
  }

  const KernelContext& k_;
  const ChannelParameters& parameters_;
  WindowGeometry g_;
  Epilogue epilogue_;
  int64_t channels_;
  int64_t sum_stride_;
  int64_t max_pixels_;
  bool is_long_;
  // Of the window as it is summed.
  int64_t rows_;
  int64_t taps_;
  int64_t spacing_;
  int64_t planes_;
  int64_t fold_;  // So many pixels of few channels are summed as one, which may run over the end.
  DepthwiseWords common_ = {};
  uint8_t* padding_ = nullptr;
  PerWorker<uint8_t> lines_;
  PerWorker<int32_t> words_;
  PerWorker<int32_t> sums_;
};

}  // namespace

absl::Status QuantizedDepthwiseConvKernel(const QuantizedAttrs& attrs, const KernelContext& k) {
  if (k.input(1).layout != Layout::kRowMajor) return InvalidFile("these weights cannot be packed");
  VMEXE_ASSIGN_OR_RETURN(const ChannelParameters parameters, ChannelParameters::Of(attrs, k));
  return QuantizedDepthwise(attrs, parameters, k).Run();
}

}  // namespace vmexe
