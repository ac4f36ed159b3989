#include "kernels/elementwise.h"

#include "kernels/chain_runner.h"
#include "kernels/parallel.h"

namespace vmexe {

Reuse ElementwiseReuse(const KernelContext& k) {
  const TensorView& out = k.output();
  const int64_t count = out.count();
  uint32_t operands = 0;
  for (int i = 0; i < std::ssize(k.inputs); ++i) {
    if (k.input(i).dtype == out.dtype && k.input(i).count() == count) operands |= 1u << i;
  }
  return Reuse::Overwrite(operands);
}

absl::Status ElementwiseKernel(const ElementwiseAttrs& attrs, const KernelContext& k) {
  // Threads get whole cache lines.
  constexpr int64_t kGrain = kAlignment;
  const ChainRunner runner(attrs.chain, k.inputs, k.output());
  const int64_t count = k.output().count();
  ParallelFor(k.threads, DivideRoundingUp(count, kGrain), kGrain * runner.cycles_per_element(),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                runner.Run(begin * kGrain, std::min(end * kGrain, count));
              });
  return absl::OkStatus();
}

}  // namespace vmexe
