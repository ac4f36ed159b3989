#include "kernels/sampling.h"

#include <algorithm>
#include <cmath>

#include "kernels/interpolation.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/vectorized.h"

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
    const double margin = attrs.corners_are_centers ? 0 : 0.5;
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

// The usual case: planes of float32, with pixel numbers that floats hold exactly.
bool HasCorners(const SampleAttrs& attrs, const TensorView& image) {
  return image.dtype == DType::kFloat32 && image.rank() == 4 && image.shape.Count(1, 3) > 0 &&
         image.shape.Count(1, 3) < 1 << 23 && attrs.interpolation != Interpolation::kCubic &&
         (attrs.outside == Outside::kZeros || attrs.outside == Outside::kEdge);
}

// For each point, its two neighbours along one axis. Those outside get no weight and lie at -1.
struct Neighbours {
  template <bool kNearest>
  void Find(const float* __restrict points, int64_t count, float size, bool takes_edge) {
    const float least = takes_edge ? 0 : -2;
    const float most = takes_edge ? size - 1 : size + 1;
    for (int64_t i = 0; i < count; ++i) {
      const float x = std::min(std::max(points[2 * i], least), most);
      const float low = kNearest ? std::nearbyint(x) : std::floor(x);
      const float high = std::min(low + 1, most);
      const auto inside = [size](float position, float value, float otherwise) {
        const float if_above = position >= 0 ? value : otherwise;
        return position < size ? if_above : otherwise;
      };
      positions[0][i] = inside(low, low, -1);
      positions[1][i] = inside(high, high, -1);
      weights[0][i] = inside(low, kNearest ? 1 : low + 1 - x, 0);
      weights[1][i] = inside(high, x - low, 0);
    }
  }

  float positions[2][CornerList::kMaxPoints];
  float weights[2][CornerList::kMaxPoints];
};

template <bool kNearest>
void FindCorners(const float* points, float height, float width, bool takes_edge,
                 CornerList* list) {
  const int64_t count = list->points;
  Neighbours y;
  Neighbours x;
  y.Find<kNearest>(points, count, height, takes_edge);
  x.Find<kNearest>(points + 1, count, width, takes_edge);
  for (int corner = 0; corner < (kNearest ? 1 : 4); ++corner) {
    for (int64_t i = 0; i < count; ++i) {
      const float column = x.positions[corner % 2][i];
      const float pixel = y.positions[corner / 2][i] * width + column;
      list->pixels[corner][i] = static_cast<int32_t>(column < 0 ? -1 : pixel);
      list->weights[corner][i] = y.weights[corner / 2][i] * x.weights[corner % 2][i];
    }
  }
}

absl::Status SampleCorners(const SampleAttrs& attrs, int64_t per_image, const KernelContext& k) {
  const Shape& image = k.input(0).shape;
  const int64_t channels = image.back();
  const bool nearest = attrs.interpolation == Interpolation::kNearest;
  VMEXE_ASSIGN_OR_RETURN(float* zeros, k.Scratch<float>(channels));
  std::fill_n(zeros, channels, 0.0f);
  const auto sample = [&](int64_t point, int64_t end, int /*worker*/) {
    CornerList corners;
    corners.count = nearest ? 1 : 4;
    corners.zeros = zeros;
    for (; point < end; point += corners.points) {
      corners.points =
          std::min({CornerList::kMaxPoints, end - point, per_image - point % per_image});
      const auto find = [&](auto... arguments) {
        nearest ? Vectorized<FindCorners<true>>(arguments...)
                : Vectorized<FindCorners<false>>(arguments...);
      };
      find(k.input(1).floats() + 2 * point, static_cast<float>(image[1]),
           static_cast<float>(image[2]), attrs.outside == Outside::kEdge, &corners);
      BlendCorners(corners, k.input(0).floats() + point / per_image * image.CountFrom(1), channels,
                   k.output().floats() + point * channels);
    }
  };
  ParallelFor(k.threads, image[0] * per_image, 12 + CyclesToMove(16 * channels), sample);
  return absl::OkStatus();
}

template <typename T>
void Count(T start, T step, int64_t begin, int64_t end, T* out) {
  for (int64_t i = begin; i < end; ++i)
    out[i] = ApplyFunction<Fn::kMultiplyAdd>(static_cast<T>(i), step, start);
}

}  // namespace

absl::Status RangeKernel(const KernelContext& k) {
  VisitDType(k.output().dtype, [&]<typename T>(T) {
    ParallelFor(k.threads, k.output().count(), 2 * CyclesToMove(sizeof(T)),
                [&](int64_t begin, int64_t end, int /*worker*/) {
                  VectorizedFor<T, Count<T>>(*k.input(0).as<T>(), *k.input(2).as<T>(), begin, end,
                                             k.output().as<T>());
                });
  });
  return absl::OkStatus();
}

absl::Status SampleKernel(const SampleAttrs& attrs, const KernelContext& k) {
  const Shape& image = k.input(0).shape;
  const Shape& points = k.input(1).shape;
  const int axes = image.rank() - 2;
  const int64_t channels = image.back();
  const int64_t per_image = points.Count(1, points.rank() - 1);
  if (HasCorners(attrs, k.input(0))) return SampleCorners(attrs, per_image, k);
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
