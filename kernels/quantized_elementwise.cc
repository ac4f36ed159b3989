// The kernels of quantized_add and dynamic_quantize.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/channel_parameters.h"
#include "kernels/parallel.h"
#include "kernels/quantized.h"
#include "kernels/simd/quantized_rows.h"

namespace vmexe {
namespace {

constexpr double kCyclesPerElement = 0.25;

void Choose(Extremes extremes, int64_t index, const KernelContext& k) {
  const float step = (extremes.high - extremes.low) / 255;
  const float scale = step > 0 ? step : 1;
  k.output(1).floats()[index] = scale;
  k.output(2).as<int32_t>()[index] =
      static_cast<int32_t>(std::nearbyint(std::fmin(-extremes.low / scale, 255.0f)));
}

void Apply(int64_t begin, int64_t end, int64_t index, const KernelContext& k) {
  QuantizeRow(k.input(0).floats() + begin, end - begin, k.output(1).floats()[index],
              k.output(2).as<int32_t>()[index], k.output().as<uint8_t>() + begin);
}

Extremes Joined(Extremes a, Extremes b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

}  // namespace

absl::Status QuantizedAddKernel(const QuantizedAddAttrs& attrs, const KernelContext& k) {
  const int64_t count = k.output().count();
  ParallelFor(k.threads, DivideRoundingUp(count, kAlignment),
              EagernessOfBytes() * (attrs.fixed_point ? 40 : 25),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                begin *= kAlignment;
                AddBytes(attrs, k.output().dtype == DType::kInt8, k.input(0).as<uint8_t>() + begin,
                         k.input(1).as<uint8_t>() + begin,
                         std::min(end * kAlignment, count) - begin,
                         k.output().as<uint8_t>() + begin);
              });
  return absl::OkStatus();
}

absl::Status DynamicQuantizeKernel(const DynamicQuantizeAttrs& attrs, const KernelContext& k) {
  const TensorView& x = k.input(0);
  if (attrs.per_row) {
    const int64_t length = x.shape.back();
    ParallelFor(k.threads, k.output(1).count(),
                50 + kCyclesPerElement * static_cast<double>(length),
                [&](int64_t row, int64_t end, int /*worker*/) {
                  for (; row < end; ++row) {
                    Choose(ExtremesOf(x.floats() + row * length, length), row, k);
                    Apply(row * length, (row + 1) * length, row, k);
                  }
                });
    return absl::OkStatus();
  }
  VMEXE_ASSIGN_OR_RETURN(Extremes * parts, k.Scratch<Extremes>(k.threads));
  std::fill_n(parts, k.threads, Extremes());
  ParallelFor(k.threads, x.count(), kCyclesPerElement, [&](int64_t begin, int64_t end, int worker) {
    parts[worker] = Joined(parts[worker], ExtremesOf(x.floats() + begin, end - begin));
  });
  Choose(std::accumulate(parts, parts + k.threads, Extremes(), Joined), 0, k);
  ParallelFor(k.threads, x.count(), kCyclesPerElement,
              [&](int64_t begin, int64_t end, int /*worker*/) { Apply(begin, end, 0, k); });
  return absl::OkStatus();
}

}  // namespace vmexe
