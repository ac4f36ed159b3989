// Pooling the bins of regions of interest. A bin's weights are the products of
// those along its two axes.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/interpolation.h"
#include "kernels/parallel.h"
#include "kernels/sampling.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace {

// The pixels under a bin along one axis, and their weights.
template <typename T>
struct AxisTaps {
  // A sum can merge the weights of one pixel, which are among the last two.
  void Add(int64_t pixel, T weight, bool merges) {
    for (int64_t i = std::max<int64_t>(count - 2, 0); merges && i < count; ++i) {
      if (pixels[i] != pixel) continue;
      weights[i] += weight;
      return;
    }
    pixels[count] = pixel;
    weights[count++] = weight;
  }

  int64_t* pixels;
  T* weights;
  int64_t count = 0;
};

// One side of a region, cut into bins.
template <typename T>
class Side {
 public:
  Side(const RoiPoolAttrs& attrs, T begin, T end, int64_t bins, int64_t size)
      : attrs_(attrs), size_(size) {
    const auto scale = static_cast<T>(attrs.scale);
    T extent = 0;
    if (attrs.kind == RoiPooling::kMaxOfPixels) {
      begin_ = std::round(begin * scale);
      extent = std::max<T>(std::round(end * scale) - begin_ + 1, 1);
    } else {
      const T shift = attrs.half_pixel ? 0.5 : 0;
      begin_ = begin * scale - shift;
      extent = end * scale - shift - begin_;
      if (!attrs.half_pixel) extent = std::max<T>(extent, 1);
    }
    bin_extent_ = extent / static_cast<T>(bins);
    samples_ = attrs.samples > 0 ? static_cast<T>(attrs.samples) : std::ceil(bin_extent_);
  }

  // More taps than this cannot lie within an axis.
  static int64_t MaxTaps(const RoiPoolAttrs& attrs, int64_t size) {
    return 2 * std::max(attrs.samples, 2 * size + 8);
  }

  void Locate(int64_t bin, AxisTaps<T>& taps) const {
    taps.count = 0;
    const T offset = static_cast<T>(bin) * bin_extent_;
    if (attrs_.kind == RoiPooling::kMaxOfPixels) {
      const auto clamp = [&](T position) {
        return std::clamp<int64_t>(Convert<int64_t>(begin_ + position), 0, size_);
      };
      const int64_t end = clamp(std::ceil(static_cast<T>(bin + 1) * bin_extent_));
      for (int64_t pixel = clamp(std::floor(offset)); pixel < end; ++pixel)
        taps.Add(pixel, 1, false);
      return;
    }
    // Of a region far larger than the image, only the samples near the image are looked at.
    const T skipped =
        attrs_.samples > 0
            ? 0
            : std::max<T>(std::floor((-2 - begin_ - offset) * samples_ / bin_extent_), 0);
    const int64_t count =
        std::min(Convert<int64_t>(samples_ - skipped), MaxTaps(attrs_, size_) / 2);
    for (int64_t i = 0; i < count; ++i) {
      AddSample(begin_ + offset + (skipped + static_cast<T>(i) + T{0.5}) * bin_extent_ / samples_,
                taps);
    }
  }

 private:
  void AddSample(T x, AxisTaps<T>& taps) const {
    const bool averages = attrs_.kind == RoiPooling::kAverage;
    if (!(x >= -1 && x <= static_cast<T>(size_))) {
      if (!averages) taps.Add(0, 0, false);
      return;
    }
    const int64_t low = std::min(static_cast<int64_t>(std::max<T>(x, 0)), size_ - 1);
    const T fraction = low == size_ - 1 ? 0 : std::max<T>(x, 0) - static_cast<T>(low);
    const T share = averages ? 1 / samples_ : 1;
    taps.Add(low, (1 - fraction) * share, averages);
    taps.Add(std::min(low + 1, size_ - 1), fraction * share, averages);
  }

  const RoiPoolAttrs& attrs_;
  int64_t size_;
  T begin_;
  T bin_extent_;
  T samples_;
};

template <typename T>
void PoolBin(bool averages, const T* image, int64_t width, int64_t channels, const AxisTaps<T>& y,
             const AxisTaps<T>& x, T* out) {
  if constexpr (std::is_same_v<T, float>) {
    if (averages)
      return BlendGrid(image, width, channels, {y.pixels, y.weights, y.count},
                       {x.pixels, x.weights, x.count}, out);
  }
  std::fill_n(out, channels,
              averages || y.count * x.count == 0 ? 0 : -std::numeric_limits<T>::infinity());
  Lookout lookout;  // One bin may have billions of samples.
  const double cycles_per_row = static_cast<double>(x.count) * static_cast<double>(channels);
  for (int64_t i = 0; i < y.count && !lookout.MustStopAfter(cycles_per_row); ++i) {
    for (int64_t j = 0; j < x.count; ++j) {
      const T weight = y.weights[i] * x.weights[j];
      const T* pixel = image + (y.pixels[i] * width + x.pixels[j]) * channels;
      for (int64_t c = 0; c < channels; ++c) {
        out[c] = averages ? out[c] + weight * pixel[c] : std::max(out[c], weight * pixel[c]);
      }
    }
  }
}

template <typename T>
absl::Status PoolRegions(const RoiPoolAttrs& attrs, const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  const int64_t channels = in[3];
  // Each worker keeps the taps of one row of bins, and those of every column.
  const int64_t lists = 1 + attrs.width;
  const int64_t room = Side<T>::MaxTaps(attrs, std::max(in[1], in[2]));
  VMEXE_ASSIGN_OR_RETURN(auto* all_taps, k.Scratch<AxisTaps<T>>(lists, k.threads));
  VMEXE_ASSIGN_OR_RETURN(int64_t* pixels, k.Scratch<int64_t>(room, lists * k.threads));
  VMEXE_ASSIGN_OR_RETURN(T * weights, k.Scratch<T>(room, lists * k.threads));
  for (int64_t i = 0; i < lists * k.threads; ++i)
    all_taps[i] = {pixels + i * room, weights + i * room};

  const int64_t region_size = k.output().shape.CountFrom(1);
  ParallelFor(
      k.threads, k.output().shape[0], static_cast<double>(region_size),
      [&](int64_t region, int64_t end, int worker) {
        AxisTaps<T>* columns = all_taps + worker * lists;
        AxisTaps<T> row = columns[attrs.width];
        Lookout lookout;
        for (T* out = k.output().as<T>() + region * region_size; region < end; ++region) {
          const T* box = k.input(1).as<T>() + 4 * region;
          const T* image = k.input(0).as<T>() + k.input(2).IntegerAt(region) * in.CountFrom(1);
          const Side<T> across(attrs, box[0], box[2], attrs.width, in[2]);
          const Side<T> down(attrs, box[1], box[3], attrs.height, in[1]);
          for (int64_t x = 0; x < attrs.width; ++x) across.Locate(x, columns[x]);
          for (int64_t y = 0; y < attrs.height; ++y) {
            down.Locate(y, row);
            for (int64_t x = 0; x < attrs.width; ++x, out += channels) {
              PoolBin(attrs.kind == RoiPooling::kAverage, image, in[2], channels, row, columns[x],
                      out);
              const auto taps = static_cast<double>((row.count + 1) * (columns[x].count + 1));
              if (lookout.MustStopAfter(taps * static_cast<double>(channels))) return;
            }
          }
        }
      });
  return absl::OkStatus();
}

// The pixels that a crop samples along one axis, and their weights.
class GridAxis {
 public:
  GridAxis(const CropAndResizeAttrs& attrs, const float* box, int axis, const KernelContext& k)
      : nearest_(attrs.nearest),
        pixels_(k.input(0).shape[axis + 1]),
        last_(static_cast<float>(pixels_ - 1)) {
    const int64_t points = k.output().shape[axis + 1];
    const float from = box[axis];
    const float to = box[axis + 2];
    first_ = points > 1 ? from * last_ : 0.5f * (from + to) * last_;
    step_ = points > 1 ? (to - from) * last_ / static_cast<float>(points - 1) : 0;
  }

  int64_t taps() const { return nearest_ ? 1 : 2; }
  bool IsInside(int64_t point) const { return At(point) >= 0 && At(point) <= last_; }

  // A point outside the image gets the first pixel.
  void ListTaps(int64_t point, int64_t* pixels, float* weights) const {
    const float at = !IsInside(point) ? 0 : nearest_ ? std::round(At(point)) : At(point);
    pixels[0] = std::min(static_cast<int64_t>(at), pixels_ - 1);
    const float share = at - static_cast<float>(pixels[0]);
    weights[0] = 1 - share;
    if (nearest_) return;
    pixels[1] = std::min(pixels[0] + (share > 0), pixels_ - 1);
    weights[1] = share;
  }

 private:
  float At(int64_t point) const { return first_ + static_cast<float>(point) * step_; }

  bool nearest_;
  int64_t pixels_;
  float last_;
  float first_;
  float step_;
};

// `lines` has room for two rows of the crop, and the lists for the taps of one.
void Crop(const CropAndResizeAttrs& attrs, int64_t region, int64_t* pixels, float* weights,
          float* lines, const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  const Shape& shape = k.output().shape;
  const int64_t width = shape[2];
  const int64_t channels = shape[3];
  const int64_t length = width * channels;
  const float* image = k.input(0).floats() + k.input(2).IntegerAt(region) * in.CountFrom(1);
  const GridAxis down(attrs, k.input(1).floats() + 4 * region, 0, k);
  const GridAxis across(attrs, k.input(1).floats() + 4 * region, 1, k);
  const int64_t taps = across.taps();
  const bool leaves_image = !across.IsInside(0) || !across.IsInside(width - 1);
  for (int64_t x = 0; x < width; ++x) across.ListTaps(x, pixels + x * taps, weights + x * taps);
  for (int64_t y = 0; y < shape[1]; ++y) {
    float* out = k.output().floats() + (region * shape[1] + y) * length;
    if (!down.IsInside(y) || in[2] == 0) {
      std::fill_n(out, length, attrs.extrapolation);
      continue;
    }
    constexpr int64_t kBothLines[] = {0, 1};
    int64_t rows[2];
    float shares[2];
    down.ListTaps(y, rows, shares);
    for (int64_t tap = 0; tap < taps; ++tap)
      BlendRows(image + rows[tap] * in.CountFrom(2), channels, pixels, weights, taps, width,
                lines + tap * length);
    BlendRows(lines, length, kBothLines, shares, taps, 1, out);
    for (int64_t x = 0; leaves_image && x < width; ++x) {
      if (!across.IsInside(x)) std::fill_n(out + x * channels, channels, attrs.extrapolation);
    }
  }
}

absl::Status CheckImages(const KernelContext& k) {
  const int64_t images = k.input(0).shape[0];
  for (int64_t region = 0; region < k.output().shape[0]; ++region) {
    if (const int64_t image = k.input(2).IntegerAt(region); image < 0 || image >= images) {
      return OutOfRange("region ", region, " names image ", image, " of ", images);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RoiPoolKernel(const RoiPoolAttrs& attrs, const KernelContext& k) {
  VMEXE_RETURN_IF_ERROR(CheckImages(k));
  return VisitReal(k.input(0).dtype, [&]<typename T>(T) { return PoolRegions<T>(attrs, k); });
}

absl::Status CropAndResizeKernel(const CropAndResizeAttrs& attrs, const KernelContext& k) {
  VMEXE_RETURN_IF_ERROR(CheckImages(k));
  const Shape& out = k.output().shape;
  VMEXE_ASSIGN_OR_RETURN(const PerWorker<int64_t> pixels,
                         k.ScratchPerWorker<int64_t>(2 * out[2], k.threads));
  VMEXE_ASSIGN_OR_RETURN(const PerWorker<float> weights,
                         k.ScratchPerWorker<float>(2 * out[2], k.threads));
  VMEXE_ASSIGN_OR_RETURN(const PerWorker<float> lines,
                         k.ScratchPerWorker<float>(2 * out.CountFrom(2), k.threads));
  ParallelFor(k.threads, out[0], static_cast<double>(out.Count(1, 3) * (24 + out[3])) / 4,
              [&](int64_t region, int64_t end, int worker) {
                for (; region < end; ++region)
                  Crop(attrs, region, pixels[worker], weights[worker], lines[worker], k);
              });
  return absl::OkStatus();
}

}  // namespace vmexe
