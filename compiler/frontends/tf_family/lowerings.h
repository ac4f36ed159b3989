// The operators that TensorFlow and TFLite have in common. They go by TensorFlow's names, and so
// do their attributes.
#ifndef VMEXE_COMPILER_FRONTENDS_TF_FAMILY_LOWERINGS_H_
#define VMEXE_COMPILER_FRONTENDS_TF_FAMILY_LOWERINGS_H_

#include "absl/types/span.h"
#include "compiler/frontends/detection.h"
#include "compiler/frontends/layers.h"
#include "compiler/frontends/operation.h"

namespace vmexe {
namespace tf_family {

using ir::Term;
using ir::Value;
using ir::Values;

using Lower = Values (*)(const Operation&);

struct Lowering {
  const char* name;
  Lower lower;
};
using Lowerings = absl::Span<const Lowering>;

// Null if there is none.
Lower LoweringNamed(absl::string_view name);
std::vector<Lowering> AllLowerings();

// One for each file of them.
Lowerings ElementwiseLowerings();
Lowerings ImageLowerings();
Lowerings IndexingLowerings();
Lowerings MovementLowerings();
Lowerings ReductionLowerings();

// What the two have under different signatures.

Term StridedSlice(const Operation& n, Term end, bool shrinks_at_masked_begin);
// An operand of a product, transposed if the flag is set.
Term Adjoint(const Operation& n, int input, const char* flag);
// The weights are [kernel..., outputs, inputs], and `sizes` are those of the whole result.
Term ConvolveBackward(Term x, Term weights, Term sizes, const Window& window, int spatial);
// Checks the limit and the threshold.
Suppression ReadSuppression(const Operation& n);

}  // namespace tf_family
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TF_FAMILY_LOWERINGS_H_
