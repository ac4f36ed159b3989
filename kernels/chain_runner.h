// The elementwise engine. It runs a whole chain over one tile at a time, so
// that intermediate results never leave the L1 cache.
#ifndef VMEXE_KERNELS_CHAIN_RUNNER_H_
#define VMEXE_KERNELS_CHAIN_RUNNER_H_

#include <cstdint>

#include "absl/types/span.h"
#include "base/tensor.h"
#include "kernels/kernel_context.h"
#include "kernels/step.h"
#include "shape_funcs/chain.h"

namespace vmexe {

class ChainRunner {
 public:
  // The operands must broadcast to `out`.
  ChainRunner(const Chain& chain, absl::Span<const TensorView* const> operands,
              const TensorView& out);

  // For an epilogue, which may be empty: $0 is the kernel's output itself.
  ChainRunner(const Chain& epilogue, const KernelContext& k, int first_operand);

  ChainRunner(const ChainRunner&) = delete;
  ChainRunner& operator=(const ChainRunner&) = delete;

  // Computes the output's elements [begin, end). Safe from several threads.
  void Run(int64_t begin, int64_t end) const;

  double cycles_per_element() const { return cycles_per_element_; }

 private:
  void Bind(absl::Span<const TensorView* const> operands, const TensorView& out);
  void MergeAxes(absl::Span<const TensorView* const> operands, const Shape& shape);
  void MakePatterns();
  void RunTile(int64_t row, int64_t column, int64_t rows, int64_t columns) const;
  void RunStep(int index, const Strip* strips, int64_t rows, int64_t columns) const;

  const Chain& chain_;
  StepFn steps_[Chain::kMaxSteps];
  double cycles_per_element_ = 0;
  int64_t tile_size_ = 0;  // In elements.
  int temporary_element_size_ = 1;

  // The output's axes, innermost first, merged wherever broadcasting allows.
  int num_axes_ = 0;
  int64_t sizes_[kMaxRank];

  struct Operand {
    std::byte* data;
    int element_size;
    int64_t strides[kMaxRank];
    bool is_pattern;
  };
  int num_operands_ = 0;
  Operand operands_[Chain::kMaxOperands];
  std::byte* out_ = nullptr;
  int out_element_size_ = 0;

  // An operand that is one short row, such as a value for each channel, is repeated here until it
  // fills whole vectors.
  static constexpr int64_t kPatternRows = 16;
  bool has_patterns_ = false;
  alignas(kAlignment) std::byte patterns_[4096];
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_CHAIN_RUNNER_H_
