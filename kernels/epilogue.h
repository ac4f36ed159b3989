// The epilogue of a product or a convolution: in registers if it is simple, and else
// as a chain over what has just been stored.

#ifndef VMEXE_KERNELS_EPILOGUE_H_
#define VMEXE_KERNELS_EPILOGUE_H_

#include <optional>

#include "kernels/chain_runner.h"
#include "kernels/finish.h"
#include "kernels/kernel_context.h"

namespace vmexe {

class Epilogue {
 public:
  Epilogue(const Chain& chain, const KernelContext& k, int first_operand);

  // The output may take the memory of a residual that is added in registers.
  static Reuse Reusing(const Chain& chain, const KernelContext& k, int first_operand);

  // For the output's elements from `offset` on.
  Finish At(int64_t offset) const { return finish_.From(offset); }

  // What is left to do to the output's elements [begin, end) once they are stored.
  bool has_rest() const { return rest_.has_value(); }
  void RunRest(int64_t begin, int64_t end) const {
    if (rest_) rest_->Run(begin, end);
  }
  double cycles_per_element() const { return rest_ ? rest_->cycles_per_element() : 0; }

 private:
  Finish finish_;
  std::optional<ChainRunner> rest_;
};

}  // namespace vmexe

#endif  // VMEXE_KERNELS_EPILOGUE_H_
