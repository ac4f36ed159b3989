// Resizing, one axis at a time.

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "kernels/interpolation.h"
#include "kernels/parallel.h"
#include "kernels/remap.h"
#include "kernels/sampling.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace {

class ResizedAxis {
 public:
  ResizedAxis(const ResizeAttrs& attrs, int axis, const KernelContext& k)
      : mode_(attrs.coordinates),
        input_size_(k.input(0).shape[axis]),
        size_(k.output().shape[axis]),
        enlarged_(static_cast<double>(k.mapping.step[axis])),
        original_(static_cast<double>(k.mapping.limit[axis])) {
    const int rank = k.output().rank();
    const int entries = attrs.NumEntries(rank);
    const TensorView* scales = k.optional_input(ResizeAttrs::kScales);
    for (int entry = 0; entry < entries; ++entry) {
      if (attrs.Axis(entry, rank) != axis) continue;
      if (scales != nullptr && scales->count() > 0) scale_ = scales->floats()[entry];
      if (mode_ != Coordinates::kRegion) continue;
      begin_ = k.optional_floats(ResizeAttrs::kRegion)[entry];
      end_ = k.optional_floats(ResizeAttrs::kRegion)[entries + entry];
    }
  }

  int64_t input_size() const { return input_size_; }
  int64_t size() const { return size_; }
  double scale() const { return scale_ > 0 ? scale_ : enlarged_ / original_; }
  bool unchanged() const {
    return size_ == input_size_ && (size_ == 0 || scale() == 1) && begin_ == 0 && end_ == 1;
  }

  // The point of the input that an output position samples.
  double Coordinate(int64_t position) const {
    const auto x = static_cast<double>(position);
    const auto last = static_cast<double>(input_size_ - 1);
    const auto size = static_cast<double>(size_);
    switch (mode_) {
      case Coordinates::kHalfPixel: return Unscale(x + 0.5) - 0.5;
      case Coordinates::kHalfPixelSymmetric: return Unscale(x + 0.5 - size / 2) + last / 2;
      case Coordinates::kPytorchHalfPixel: return size_ > 1 ? Unscale(x + 0.5) - 0.5 : 0;
      case Coordinates::kAlignCorners: return size_ > 1 ? x * last / (size - 1) : 0;
      case Coordinates::kAsymmetric: return Unscale(x);
      case Coordinates::kTfHalfPixelForNearest: return Unscale(x + 0.5);
      case Coordinates::kRegion: break;
    }
    const double extent = (end_ - begin_) * last;
    return begin_ * last + (size_ > 1 ? x * extent / (size - 1) : extent / 2);
  }

  bool Contains(double position) const {
    return position >= 0 && position <= static_cast<double>(input_size_ - 1);
  }
  int64_t Inside(double position) const {
    return std::clamp<int64_t>(Convert<int64_t>(position), 0, input_size_ - 1);
  }

 private:
  // Multiplying first keeps coordinates exact where they are whole numbers.
  double Unscale(double value) const {
    return scale_ > 0 ? static_cast<float>(value) / scale_ : value * original_ / enlarged_;
  }

  Coordinates mode_;
  int64_t input_size_;
  int64_t size_;
  double enlarged_;  // The scale as a fraction, unless it was given.
  double original_;
  float scale_ = 0;
  double begin_ = 0;  // The region, as shares of the axis.
  double end_ = 1;
};

double Round(NearestRounding rounding, double x, bool shrinking) {
  switch (rounding) {
    case NearestRounding::kHalfDown: return std::ceil(x - 0.5);
    case NearestRounding::kHalfUp: return std::floor(x + 0.5);
    case NearestRounding::kFloor: return std::floor(x);
    case NearestRounding::kCeilIfShrinking: return shrinking ? std::ceil(x) : std::floor(x);
    case NearestRounding::kCeil: break;
  }
  return std::ceil(x);
}

absl::Status ResizeNearest(const ResizeAttrs& attrs, const KernelContext& k) {
  Remap remap;
  for (int index = 0; index < k.output().rank(); ++index) {
    const ResizedAxis axis(attrs, index, k);
    if (axis.unchanged()) {
      remap.AddUnchangedAxis(axis.size());
      continue;
    }
    VMEXE_ASSIGN_OR_RETURN(int64_t* sources, k.Scratch<int64_t>(axis.size()));
    for (int64_t i = 0; i < axis.size(); ++i) {
      sources[i] =
          axis.Inside(Round(attrs.rounding, axis.Coordinate(i), axis.size() < axis.input_size()));
    }
    remap.AddAxis(axis.input_size(), axis.size(), sources);
  }
  remap.Run(k);
  return absl::OkStatus();
}

template <typename T>
absl::Status InterpolateAxis(const ResizeAttrs& attrs, const ResizedAxis& axis,
                             const AxisSplit& split, const T* in, T* out, const KernelContext& k) {
  // Antialiasing widens the filter by as much as the axis shrinks.
  const double narrowing = attrs.antialias ? std::min(axis.scale(), 1.0) : 1;
  const auto reach = static_cast<int64_t>(std::ceil(ReachOf(attrs.interpolation) / narrowing));
  const int64_t taps = 2 * reach;
  VMEXE_ASSIGN_OR_RETURN(int64_t* indices, k.Scratch<int64_t>(axis.size(), taps));
  VMEXE_ASSIGN_OR_RETURN(T * weights, k.Scratch<T>(axis.size(), taps));
  for (int64_t i = 0; i < axis.size(); ++i) {
    const double x = axis.Coordinate(i);
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double position = std::floor(x) + static_cast<double>(tap + 1 - reach);
      const double weight =
          attrs.exclude_outside && !axis.Contains(position)
              ? 0
              : WeightAt(attrs.interpolation, (position - x) * narrowing, attrs.cubic_coefficient);
      indices[i * taps + tap] = axis.Inside(position);
      weights[i * taps + tap] = static_cast<T>(weight);
      total += weight;
    }
    if (total == 0 || !(attrs.antialias || attrs.exclude_outside)) continue;
    for (int64_t tap = 0; tap < taps; ++tap) weights[i * taps + tap] /= static_cast<T>(total);
  }
  const double cycles =
      (1 + CyclesToMove(split.inner * int64_t{sizeof(T)})) * static_cast<double>(taps);
  ParallelFor(k.threads, split.outer * axis.size(), cycles,
              [&](int64_t row, int64_t end, int /*worker*/) {
                const T* source = in + row / axis.size() * split.length * split.inner;
                for (int64_t i = row % axis.size(); row < end; i = 0) {
                  const int64_t rows = std::min(axis.size() - i, end - row);
                  BlendRows(source, split.inner, indices + i * taps, weights + i * taps, taps, rows,
                            out + row * split.inner);
                  row += rows;
                  source += split.length * split.inner;
                }
              });
  return absl::OkStatus();
}

// Passes over outer axes work on long rows and are cheap, so they get the most data: those that
// shrink come first, and the others last.
template <typename T>
absl::Status Interpolate(const ResizeAttrs& attrs, const KernelContext& k) {
  absl::InlinedVector<int, kMaxRank> order;
  for (int index = k.output().rank() - 1; index >= 0; --index) {
    const ResizedAxis axis(attrs, index, k);
    if (!axis.unchanged())
      order.insert(axis.size() < axis.input_size() ? order.begin() : order.end(), index);
  }
  if (order.empty()) return ResizeNearest(attrs, k);

  const T* in = k.input(0).as<T>();
  Shape shape = k.input(0).shape;
  for (int index : order) {
    const ResizedAxis axis(attrs, index, k);
    const AxisSplit split(shape, index);
    T* out = k.output().as<T>();
    if (index != order.back()) {
      VMEXE_ASSIGN_OR_RETURN(out, k.Scratch<T>(split.outer, axis.size() * split.inner));
    }
    VMEXE_RETURN_IF_ERROR(InterpolateAxis(attrs, axis, split, in, out, k));
    in = out;
    shape[index] = axis.size();
  }
  return absl::OkStatus();
}

// Overwrites what a region took from beyond the input.
template <typename T>
void Extrapolate(const ResizeAttrs& attrs, const KernelContext& k) {
  for (int index = 0; index < k.output().rank(); ++index) {
    const ResizedAxis axis(attrs, index, k);
    const AxisSplit split(k.output().shape, index);
    for (int64_t i = 0; i < split.length; ++i) {
      if (axis.Contains(axis.Coordinate(i))) continue;
      for (int64_t outer = 0; outer < split.outer; ++outer) {
        std::fill_n(k.output().as<T>() + (outer * split.length + i) * split.inner, split.inner,
                    Convert<T>(attrs.extrapolation));
      }
    }
  }
}

}  // namespace

absl::Status ResizeKernel(const ResizeAttrs& attrs, const KernelContext& k) {
  const DType dtype = k.output().dtype;
  VMEXE_RETURN_IF_ERROR(
      attrs.interpolation == Interpolation::kNearest
          ? ResizeNearest(attrs, k)
          : VisitReal(dtype, [&]<typename T>(T) { return Interpolate<T>(attrs, k); }));
  if (attrs.coordinates == Coordinates::kRegion) {
    VisitDType(dtype, [&]<typename T>(T) { Extrapolate<T>(attrs, k); });
  }
  return absl::OkStatus();
}

}  // namespace vmexe
