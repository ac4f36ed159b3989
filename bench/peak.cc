#include "bench/peak.h"

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "benchmark/benchmark.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

// Returns the number of operations. Twelve chains cover the latency of any
// current core, and fit its registers.
double MultiplyAdd(int64_t rounds, float factor) {
  constexpr int kChains = 12;
  Vec sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = Splat(static_cast<float>(i));
  const Vec a = Splat(factor);
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vec& sum : sums) sum = hn::MulAdd(a, sum, a);
  }
  float total = 0;
  for (const Vec& sum : sums) total += SumOf(sum);
  benchmark::DoNotOptimize(total);
  return 2.0 * kChains * kLanes * static_cast<double>(rounds);
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(MultiplyAdd);

double PeakFlops() {
  static const double peak = [] {
    double best = 0;
    for (int attempt = 0; attempt < 50; ++attempt) {
      const auto start = std::chrono::steady_clock::now();
      const double operations = HWY_DYNAMIC_DISPATCH(MultiplyAdd)(5'000'000, 0.5f);
      best = std::max(
          best,
          operations /
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
  }();
  return peak;
}

}  // namespace vmexe
#endif
