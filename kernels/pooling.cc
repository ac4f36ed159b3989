#include "kernels/pooling.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <type_traits>

#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/simd/pool_rows.h"
#include "kernels/simd/quantized_rows.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace {

// The real input positions under a window, along one axis.
struct Extent {
  int64_t first;
  int64_t count;
  int64_t step;
};

// One window of an image whose rows have `width` pixels.
struct Patch {
  Extent y;
  Extent x;
  int64_t width;
  int64_t channels;
};

// Folds a patch, for any type, a block of channels at a time.
template <typename Accumulator, typename T, typename Combine, typename Finish>
void FoldPatch(const T* image, const Patch& patch, Accumulator initial, const Combine& combine,
               const Finish& finish, T* out) {
  constexpr int64_t kBlock = 64;
  const int64_t rows = patch.x.count > 0 ? patch.y.count : 0;  // Empty ones may be countless.
  for (int64_t channel = 0; channel < patch.channels; channel += kBlock) {
    const int64_t block = std::min(kBlock, patch.channels - channel);
    Accumulator totals[kBlock];
    std::fill_n(totals, block, initial);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < patch.x.count; ++j) {
        const int64_t pixel =
            (patch.y.first + i * patch.y.step) * patch.width + patch.x.first + j * patch.x.step;
        std::transform(totals, totals + block, image + pixel * patch.channels + channel, totals,
                       combine);
      }
    }
    std::transform(totals, totals + block, out + channel, finish);
  }
}

// Integers are summed exactly.
template <typename T>
void AveragePatch(const T* image, const Patch& patch, int64_t divisor, bool to_nearest, T* out) {
  const auto average = [&]<typename Sum>(Sum zero) {
    const Sum half = std::is_integral_v<T> && to_nearest ? divisor / 2 : 0;
    FoldPatch(
        image, patch, zero, [](Sum sum, T value) { return sum + value; },
        [&](Sum sum) {
          return static_cast<T>((sum < 0 ? sum - half : sum + half) / static_cast<Sum>(divisor));
        },
        out);
  };
  if constexpr (sizeof(T) == 1) {
    if (std::max(divisor, patch.y.count * patch.x.count) < 1 << 22) return average(int32_t{0});
  }
  average(std::conditional_t<std::is_floating_point_v<T>, double,
                             std::conditional_t<sizeof(T) == 8, __int128, int64_t>>{0});
}

template <typename T>
void PoolRunOf(const WindowGeometry& g, const PixelRun& run, const PoolAttrs& attrs, const T* input,
               T* out) {
  const Pooling kind = attrs.kind;
  if constexpr (std::is_same_v<T, float>) {
    PoolRun(g, run, kind, {input, g.planes * g.y.input}, out);
  } else {
    const auto extent = [](const WindowAxis& axis, int64_t position) {
      const TapRange taps = axis.RealTaps(position);
      return Extent{axis.Origin(position) + taps.begin * axis.dilation, taps.count(),
                    axis.dilation};
    };
    const T* image = input + run.plane * g.y.input * g.x.input * g.input_channels;
    for (int64_t x = run.first_x; x < run.end_x; ++x, out += g.input_channels) {
      const Patch patch = {extent(g.y, run.y), extent(g.x, x), g.x.input, g.input_channels};
      if (kind != Pooling::kMax) {
        AveragePatch(image, patch, PoolDivisor(g, kind, run.y, x), attrs.to_nearest, out);
        continue;
      }
      const bool empty = patch.y.count == 0 || patch.x.count == 0;
      if (sizeof(T) == 1 && !empty && patch.channels >= kMinPooledBytes) {
        const T* first = image + (patch.y.first * patch.width + patch.x.first) * patch.channels;
        MaxOfBytes({reinterpret_cast<const uint8_t*>(first), patch.y.count,
                    patch.y.step * patch.width * patch.channels, patch.x.count,
                    patch.x.step * patch.channels, patch.channels},
                   std::is_signed_v<T>, reinterpret_cast<uint8_t*>(out));
        continue;
      }
      const T lowest = empty ? std::numeric_limits<T>::lowest()
                             : Convert<T>(-std::numeric_limits<double>::infinity());
      FoldPatch(
          image, patch, lowest, [](T a, T b) { return ApplyFunction<Fn::kMax>(a, b); },
          std::identity(), out);
    }
  }
}

bool GoesByPlanes(const WindowGeometry& g, DType dtype) {
  const auto has_no_empty_window = [](const WindowAxis& axis) {
    return axis.dilation == 1 && axis.RealTaps(0).count() > 0 &&
           axis.RealTaps(axis.output - 1).count() > 0;
  };
  return dtype == DType::kFloat32 && g.input_channels == 1 &&
         HalvesRows(g.x.kernel, g.x.stride, g.x.dilation) && has_no_empty_window(g.y) &&
         has_no_empty_window(g.x);
}

absl::Status PoolByPlanes(const WindowGeometry& g, Pooling kind, const KernelContext& k) {
  VMEXE_ASSIGN_OR_RETURN(const PerWorker<float> scratch,
                         k.ScratchPerWorker<float>(PlaneRows::ScratchFloats(g), k.threads));
  const double cycles_per_row =
      40 + static_cast<double>(g.y.kernel + g.x.kernel) * CyclesToMove(4 * g.x.input);
  ParallelFor(k.threads, g.planes * g.y.output, cycles_per_row,
              [&](int64_t first, int64_t end, int worker) {
                PoolPlaneRows(
                    g, kind,
                    {k.input(0).floats(), first, end, scratch[worker], k.output().floats()});
              });
  return absl::OkStatus();
}

Extent AdaptiveExtent(int64_t position, int64_t outputs, int64_t inputs) {
  const auto first = static_cast<int64_t>(__int128{position} * inputs / outputs);
  return {first,
          static_cast<int64_t>((__int128{position + 1} * inputs + outputs - 1) / outputs) - first,
          1};
}

}  // namespace

absl::Status PoolKernel(const PoolAttrs& attrs, const KernelContext& k) {
  const WindowGeometry g(attrs.window, attrs.kernel.data(), k);
  if (GoesByPlanes(g, k.input(0).dtype)) return PoolByPlanes(g, attrs.kind, k);
  const int64_t channels = g.output_channels;
  const double cycles_per_pixel = static_cast<double>(g.y.kernel * g.x.kernel) *
                                  CyclesToMove(channels * k.input(0).element_size());
  ParallelFor(k.threads, g.num_pixels(), cycles_per_pixel,
              [&](int64_t begin, int64_t end, int /*worker*/) {
                ForEachPixelRun(g, begin, end, g.x.output, [&](const PixelRun& run, int64_t pixel) {
                  VisitDType(k.input(0).dtype, [&]<typename T>(T) {
                    PoolRunOf(g, run, attrs, k.input(0).as<const T>(),
                              k.output().as<T>() + pixel * channels);
                  });
                });
              });
  return absl::OkStatus();
}

absl::Status WindowPositionsKernel(const WindowPositionsAttrs& attrs, const KernelContext& k) {
  const int spatial = k.output().rank() - 1;
  int64_t kernel[kMaxRank];
  for (int axis = 0; axis < spatial; ++axis) kernel[axis] = k.input(1).IntegerAt(axis);
  const WindowWalk walk(attrs.window, k.output().shape.begin(), kernel, /*transposed=*/false, k);
  const int64_t padding = k.input(0).shape.Count(1, spatial + 1);
  ParallelFor(k.threads, k.output().count(), 20 * spatial,
              [&](int64_t i, int64_t end, int /*worker*/) {
                for (; i < end; ++i) {
                  const int64_t source = walk.Source(i / walk.taps(), i % walk.taps());
                  k.output().as<int64_t>()[i] = source < 0 ? padding : source;
                }
              });
  return absl::OkStatus();
}

absl::Status AdaptivePoolKernel(const KernelContext& k) {
  const Shape& in = k.input(0).shape;
  const Shape& out = k.output().shape;
  const int64_t pixels = out.Count(0, 3);
  const double cycles_per_pixel =
      static_cast<double>(in.count() + out.count()) / static_cast<double>(pixels);
  ParallelFor(k.threads, pixels, cycles_per_pixel, [&](int64_t begin, int64_t end, int /*worker*/) {
    VisitDType(k.input(0).dtype, [&]<typename T>(T) {
      for (int64_t pixel = begin; pixel < end; ++pixel) {
        const int64_t row = pixel / out[2];
        const Patch patch = {AdaptiveExtent(row % out[1], out[1], in[1]),
                             AdaptiveExtent(pixel % out[2], out[2], in[2]), in[2], in[3]};
        AveragePatch(k.input(0).as<const T>() + row / out[1] * in.CountFrom(1), patch,
                     std::max<int64_t>(patch.y.count * patch.x.count, 1), /*to_nearest=*/false,
                     k.output().as<T>() + pixel * in[3]);
      }
    });
  });
  return absl::OkStatus();
}

}  // namespace vmexe
