#include "kernels/sampling.h"

#include <algorithm>
#include <cmath>

#include "kernels/interpolation.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"

namespace vmexe {
namespace {

// Folds `x` back and forth into [low, high].
double Reflect(double x, double low, double high) {
  if (high == low) return low;
  return low + std::abs(std::remainder(x - low, 2 * (high - low)));
}

// The pixels and weights that make up one point, built axis by axis.
template <typename T>
class Taps {
 public:
  void Reset() {
    count_ = 1;
    pixels_[0] = 0;
    weights_[0] = 1;
  }

  void AddAxis(const SampleAttrs& attrs, double x, int64_t size) {
    const auto last = static_cast<double>(size - 1);
    const double margin = attrs.corners_are_centres ? 0 : 0.5;
    const auto bring_inside = [&](double position) {
      if (attrs.outside == Outside::kZeros || (position >= -margin && position <= last + margin))
        return position;
      return attrs.outside == Outside::kEdge ? std::clamp(position, 0.0, last)
                                             : Reflect(position, -margin, last + margin);
    };
    const bool nearest = attrs.interpolation == Interpolation::kNearest;
    const int reach = ReachOf(attrs.interpolation);
    x = bring_inside(nearest ? std::nearbyint(x) : x);

    // The taps so far stay in front until the last of the new ones overwrites them.
    double positions[4];
    int added = 0;
    for (int tap = 0; tap < (nearest ? 1 : 2 * reach); ++tap) {
      positions[added] = std::floor(x) + tap + 1 - reach;
      const double inside = bring_inside(positions[added]);
      added += inside >= 0 && inside <= last;
    }
    for (int tap = added - 1; tap >= 0; --tap) {
      const auto pixel = static_cast<int64_t>(bring_inside(positions[tap]));
      const auto weight =
          static_cast<T>(nearest ? 1 : WeightAt(attrs.interpolation, positions[tap] - x, -0.75));
      for (int64_t i = 0; i < count_; ++i) {
        pixels_[tap * count_ + i] = pixels_[i] * size + pixel;
        weights_[tap * count_ + i] = weights_[i] * weight;
      }
    }
    count_ *= added;
  }

  void Blend(const T* image, int64_t channels, T* out) const {
    BlendRows(image, channels, pixels_, weights_, count_, 1, out);
  }

 private:
  static constexpr int kMaxTaps = 1 << (2 * kMaxSampledAxes);

  int64_t count_ = 0;
  int64_t pixels_[kMaxTaps];
  T weights_[kMaxTaps];
};

}  // namespace

absl::Status RangeKernel(const KernelContext& k) {
  VisitDType(k.output().dtype, [&]<typename T>(T) {
    const T start = *k.input(0).as<T>();
    const T step = *k.input(2).as<T>();
    T* out = k.output().as<T>();
    for (int64_t i = 0, count = k.output().count(); i < count; ++i) {
      out[i] = ApplyFunction<Fn::kMultiplyAdd>(static_cast<T>(i), step, start);
    }
  });
  return absl::OkStatus();
}

absl::Status SampleKernel(const SampleAttrs& attrs, const KernelContext& k) {
  const Shape& image = k.input(0).shape;
  const Shape& points = k.input(1).shape;
  const int axes = image.rank() - 2;
  const int64_t channels = image.back();
  const int64_t per_image = points.Count(1, points.rank() - 1);
  const auto sample = [&](int64_t point, int64_t end, int /*worker*/) {
    VisitReal(k.input(0).dtype, [&]<typename T>(T) {
      Taps<T> taps;
      for (; point < end; ++point) {
        taps.Reset();
        for (int axis = 0; axis < axes; ++axis) {
          taps.AddAxis(attrs, k.input(1).as<T>()[point * axes + axis], image[1 + axis]);
        }
        taps.Blend(k.input(0).as<T>() + point / per_image * image.CountFrom(1), channels,
                   k.output().as<T>() + point * channels);
      }
    });
  };
  ParallelFor(k.threads, image[0] * per_image, static_cast<double>(100 + channels), sample);
  return absl::OkStatus();
}

}  // namespace vmexe
