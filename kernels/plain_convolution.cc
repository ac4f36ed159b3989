// Convolutions as direct loops, for the types and ranks that no tuned kernel takes.

#include <algorithm>

#include "kernels/chain_runner.h"
#include "kernels/convolution.h"
#include "kernels/parallel.h"
#include "kernels/scalar_math.h"
#include "kernels/window_geometry.h"

namespace vmexe {
namespace {

template <typename T>
void Convolve(const Window& window, bool transposed, const KernelContext& k) {
  const TensorView& weights = k.input(1);
  const int spatial = weights.rank() - 3;
  const WindowWalk walk(window, k.output().shape.begin() + 1, weights.shape.begin() + 1, transposed,
                        k);
  const int64_t groups = weights.shape[0];
  const int64_t inputs = weights.shape[spatial + 1];
  const int64_t outputs = weights.shape.back();
  const TensorView* bias = k.optional_input(kBiasOperand);
  const auto convolve = [&](int64_t pixel, int64_t end, int /*worker*/) {
    for (; pixel < end; ++pixel) {
      T* out = k.output().as<T>() + pixel * groups * outputs;
      for (int64_t i = 0; i < groups * outputs; ++i)
        out[i] = bias != nullptr ? bias->as<T>()[i] : 0;
      for (int64_t tap = 0; tap < walk.taps(); ++tap) {
        const int64_t source = walk.Source(pixel, tap);
        for (int64_t group = 0; source >= 0 && group < groups; ++group) {
          AddRowProduct(k.input(0).as<T>() + (source * groups + group) * inputs,
                        weights.as<T>() + (group * walk.taps() + tap) * inputs * outputs, inputs,
                        outputs, outputs, out + group * outputs);
        }
      }
    }
  };
  ParallelFor(k.threads, k.output().shape.Count(0, spatial + 1),
              static_cast<double>(weights.count()), convolve);
}

}  // namespace

bool HasTunedKernel(const KernelContext& k) {
  return k.output().dtype == DType::kFloat32 && k.output().rank() - 2 <= WindowGeometry::kMaxAxes;
}

absl::Status PlainConvolution(const ConvAttrs& attrs, bool transposed, const KernelContext& k) {
  if (k.input(1).layout != Layout::kRowMajor) return InvalidFile("these weights cannot be packed");
  VisitDType(k.output().dtype, [&]<typename T>(T) { Convolve<T>(attrs.window, transposed, k); });
  ChainRunner(attrs.epilogue, k, kOperandsWithBias).Run(0, k.output().count());
  return absl::OkStatus();
}

}  // namespace vmexe
