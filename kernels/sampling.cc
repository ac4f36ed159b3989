#include "kernels/sampling.h"

#include <algorithm>
#include <cmath>

#include "kernels/parallel.h"
#include "kernels/remap.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/shuffle.h"

namespace vmexe {
namespace {

struct ResizedAxis {
  // The point of the input that an output position samples.
  double Coordinate(Coordinates mode, int64_t position) const {
    const auto x = static_cast<double>(position);
    const auto from = static_cast<double>(input_size);
    const auto to = static_cast<double>(size);
    // Multiplying first keeps coordinates exact where they are whole numbers.
    const auto unscale = [&](double value) {
      return scale > 0 ? static_cast<float>(value) / scale : value * from / to;
    };
    const double centred = unscale(x + 0.5) - 0.5;
    switch (mode) {
      case Coordinates::kHalfPixel: return centred;
      case Coordinates::kHalfPixelSymmetric: return unscale(x + 0.5 - to / 2) + (from - 1) / 2;
      case Coordinates::kPytorchHalfPixel: return size > 1 ? centred : 0;
      case Coordinates::kAlignCorners: return size > 1 ? x * (from - 1) / (to - 1) : 0;
      case Coordinates::kAsymmetric: return unscale(x);
      case Coordinates::kTfHalfPixelForNearest: break;
    }
    return unscale(x + 0.5);
  }
  int64_t Inside(double position) const {
    return static_cast<int64_t>(std::clamp(position, 0.0, static_cast<double>(input_size - 1)));
  }
  bool unchanged() const { return size == input_size && (scale == 0 || scale == 1); }

  int64_t input_size;
  int64_t size;
  float scale;  // 0 if the size was given.
};

ResizedAxis AxisOf(const ResizeAttrs& attrs, int axis, const KernelContext& k) {
  ResizedAxis resized = {k.input(0).shape[axis], k.output().shape[axis], 0};
  const TensorView* scales = k.optional_input(ResizeAttrs::kScales);
  for (int entry = 0; scales != nullptr && entry < scales->count(); ++entry) {
    if (attrs.Axis(entry, k.output().rank()) == axis) resized.scale = scales->floats()[entry];
  }
  return resized;
}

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
  for (int axis = 0; axis < k.output().rank(); ++axis) {
    const ResizedAxis resized = AxisOf(attrs, axis, k);
    if (resized.unchanged()) {
      remap.AddUnchangedAxis(resized.size);
      continue;
    }
    VMEXE_ASSIGN_OR_RETURN(int64_t * sources, k.Scratch<int64_t>(resized.size));
    for (int64_t i = 0; i < resized.size; ++i) {
      sources[i] = resized.Inside(Round(attrs.rounding, resized.Coordinate(attrs.coordinates, i),
                                        resized.size < resized.input_size));
    }
    remap.AddAxis(resized.input_size, resized.size, sources);
  }
  return remap.Run(k);
}

double Weight(const ResizeAttrs& attrs, double distance) {
  if (attrs.interpolation == Interpolation::kLinear) return 1 - distance;
  const double a = attrs.cubic_coefficient;  // Keys' cubic convolution.
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

absl::Status InterpolateAxis(const ResizeAttrs& attrs, const ResizedAxis& axis,
                             const AxisSplit& split, const float* in, float* out,
                             const KernelContext& k) {
  const int taps = attrs.interpolation == Interpolation::kLinear ? 2 : 4;
  VMEXE_ASSIGN_OR_RETURN(int64_t * indices, k.Scratch<int64_t>(axis.size, taps));
  VMEXE_ASSIGN_OR_RETURN(float* weights, k.Scratch<float>(axis.size, taps));
  for (int64_t i = 0; i < axis.size; ++i) {
    const double x = axis.Coordinate(attrs.coordinates, i);
    for (int tap = 0; tap < taps; ++tap) {
      const double position = std::floor(x) + tap + 1 - taps / 2.0;
      indices[i * taps + tap] = axis.Inside(position);
      weights[i * taps + tap] = static_cast<float>(Weight(attrs, std::abs(position - x)));
    }
  }
  const double cycles = 10 + CyclesToMove(split.inner * taps * int64_t{sizeof(float)});
  ParallelFor(k.threads, split.outer * axis.size, cycles,
              [&](int64_t row, int64_t end, int /*worker*/) {
                const float* source = in + row / axis.size * split.length * split.inner;
                for (int64_t i = row % axis.size; row < end; ++row) {
                  BlendRows(source, split.inner, indices + i * taps, weights + i * taps, taps,
                            out + row * split.inner);
                  if (++i < axis.size) continue;
                  i = 0;
                  source += split.length * split.inner;
                }
              });
  return absl::OkStatus();
}

// One axis at a time, innermost first, so that the later and larger passes work
// on long rows.
absl::Status Interpolate(const ResizeAttrs& attrs, const KernelContext& k) {
  const int rank = k.output().rank();
  int outermost = 0;
  while (outermost < rank && AxisOf(attrs, outermost, k).unchanged()) ++outermost;
  if (outermost == rank) return ResizeNearest(attrs, k);
  const float* in = k.input(0).floats();
  for (int axis = rank - 1; axis >= outermost; --axis) {
    const ResizedAxis resized = AxisOf(attrs, axis, k);
    if (resized.unchanged()) continue;
    const AxisSplit split(k.input(0).shape.Count(0, axis), resized.input_size,
                          k.output().shape.CountFrom(axis + 1));
    float* out = k.output().floats();
    if (axis != outermost) {
      VMEXE_ASSIGN_OR_RETURN(out, k.Scratch<float>(split.outer, resized.size * split.inner));
    }
    VMEXE_RETURN_IF_ERROR(InterpolateAxis(attrs, resized, split, in, out, k));
    in = out;
  }
  return absl::OkStatus();
}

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

absl::Status ResizeKernel(const ResizeAttrs& attrs, const KernelContext& k) {
  return attrs.interpolation == Interpolation::kNearest ? ResizeNearest(attrs, k)
                                                        : Interpolate(attrs, k);
}

}  // namespace vmexe
