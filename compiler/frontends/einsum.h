// Einstein summation, as transposes, sums and matrix products.

#ifndef VMEXE_COMPILER_FRONTENDS_EINSUM_H_
#define VMEXE_COMPILER_FRONTENDS_EINSUM_H_

#include "absl/strings/string_view.h"
#include "compiler/ir/term.h"

namespace vmexe {

// `equation` is as numpy's einsum takes it. Operands are multiplied from left to right.
ir::Term Einsum(ir::Builder& b, absl::string_view equation, const ir::Values& operands);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_EINSUM_H_
