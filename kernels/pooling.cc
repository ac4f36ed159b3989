#include "kernels/pooling.h"

#include "kernels/parallel.h"
#include "kernels/simd/window_rows.h"
#include "kernels/window_geometry.h"

namespace vmexe {

absl::Status PoolKernel(const PoolAttrs& attrs, const KernelContext& k) {
  const WindowGeometry g(attrs.window, attrs.kernel.data(), k);
  const int64_t channels = g.output_channels;
  const double cycles_per_pixel = static_cast<double>(g.y.kernel * g.x.kernel) *
                                  CyclesToMove(channels * k.input(0).element_size());
  ParallelFor(k.threads, g.batch * g.y.output * g.x.output, cycles_per_pixel,
              [&](int64_t begin, int64_t end, int /*worker*/) {
                ForEachPixelRun(g, begin, end, g.x.output, [&](const PixelRun& run, int64_t pixel) {
                  PoolRun(g, run, attrs.kind, k.input(0).floats(),
                          k.output().floats() + pixel * channels);
                });
              });
  return absl::OkStatus();
}

}  // namespace vmexe
