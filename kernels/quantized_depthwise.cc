// quantized_depthwise_conv. A dot product takes four bytes of one channel, so up to four rows of
// the window are first interleaved into a plane of words, and so are those of the weights.

#include <algorithm>
#include <numeric>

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
        planes_(DivideRoundingUp(g_.y.kernel, 4)),
        fold_(sum_stride_ == channels_ && g_.x.stride == 1
                  ? kPanelWidth / std::gcd(channels_, kPanelWidth)
                  : 1) {}

  absl::Status Run() {
    const double cycles = (IsByte(k_.output().dtype) ? EagernessOfBytes() : 1) *
                          CyclesPerRow(planes_ * g_.x.kernel, channels_);
    const int workers = WorkersFor(k_.threads, cycles * static_cast<double>(g_.num_pixels()));
    const int64_t width = Width(std::min(max_pixels_, g_.x.output));
    if (width > kMaxElements / channels_ / planes_)
      return ResourceExhausted("the window is too large");
    VMEXE_ASSIGN_OR_RETURN(
        words_,
        k_.ScratchPerWorker<int32_t>((planes_ * width + fold_) * channels_ + kPanelWidth, workers));
    VMEXE_ASSIGN_OR_RETURN(sums_, k_.ScratchPerWorker<int32_t>(
                                      (max_pixels_ + fold_) * sum_stride_ + kSpareSums, workers));
    VMEXE_ASSIGN_OR_RETURN(padding_, k_.Scratch<uint8_t>(width * channels_));
    std::fill_n(padding_, width * channels_, *parameters_.zero_points);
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
    return (pixels - 1) * g_.x.stride + (g_.x.kernel - 1) * g_.x.dilation + 1;
  }
  int RowsIn(int64_t plane) const {
    return static_cast<int>(std::min<int64_t>(4, g_.y.kernel - 4 * plane));
  }
  int32_t PaddingIn(int64_t plane) const {
    return static_cast<int32_t>(parameters_.PaddingWord() >> 8 * (4 - RowsIn(plane)));
  }

  absl::Status PrepareWeights() {
    const int64_t row_size = g_.x.kernel * channels_;
    VMEXE_ASSIGN_OR_RETURN(int32_t* weights, k_.Scratch<int32_t>(planes_ * row_size + kPanelWidth));
    for (int64_t plane = 0; plane < planes_; ++plane) {
      const uint8_t* rows[4];
      for (int i = 0; i < RowsIn(plane); ++i)
        rows[i] = k_.input(1).as<uint8_t>() + (4 * plane + i) * row_size;
      InterleaveBytes({rows, RowsIn(plane), row_size}, weights + plane * row_size);
      std::fill_n(words_[0] + plane * channels_, channels_, PaddingIn(plane));
    }
    uint32_t* centres = parameters_.weight_zero_points;
    for (int64_t i = 0; centres != nullptr && i < channels_; ++i)
      centres[i] = (centres[i] & 0xFF) * 0x01010101;
    common_ = {.input = words_[0],
               .planes = planes_,
               .plane_step = channels_,
               .taps = g_.x.kernel,
               .weights = weights,
               .weight_zero_points = Signed(centres),
               .bias = Signed(parameters_.bias)};
    // A window of zero points must give the bias alone, so what else it gives is taken off.
    SumDepthwise(common_, {sums_[0], sum_stride_, 1, channels_});
    for (int64_t i = 0; i < channels_; ++i)
      parameters_.bias[i] += parameters_.bias[i] - sums_[0][i];
    common_.tap_step = g_.x.dilation * channels_;
    common_.pixel_step = fold_ * g_.x.stride * channels_;
    VMEXE_RETURN_IF_ERROR(Fold(common_.weights, planes_ * g_.x.kernel));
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

  void Interleave(const PixelRun& run, int64_t width, int32_t* words) const {
    const int64_t origin = g_.x.Origin(run.first_x);
    const int64_t head = std::clamp<int64_t>(-origin, 0, width);
    const int64_t real = std::clamp<int64_t>(g_.x.input - origin - head, 0, width - head);
    for (int64_t plane = 0; plane < planes_; ++plane, words += width * channels_) {
      const uint8_t* rows[4];
      for (int i = 0; i < RowsIn(plane); ++i) {
        const int64_t y = g_.y.Source(run.y, 4 * plane + i);
        rows[i] = y < 0 || real == 0
                      ? padding_
                      : k_.input(0).as<uint8_t>() +
                            ((run.plane * g_.y.input + y) * g_.x.input + origin + head) * channels_;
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
      Interleave(run, Width(pixels), words_[worker]);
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
  int64_t planes_;
  int64_t fold_;  // So many pixels of few channels are summed as one, which may run over the end.
  DepthwiseWords common_ = {};
  uint8_t* padding_ = nullptr;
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
