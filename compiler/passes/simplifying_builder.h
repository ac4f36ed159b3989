// A builder that folds constants, moves shape arithmetic into integer registers,
// shares common subexpressions and applies peephole rules as nodes are added.
// Frontends and passes build with it, so none of them leaves such work behind.
// What it makes redundant is left for RemoveDeadCode.
#ifndef VMEXE_COMPILER_PASSES_SIMPLIFYING_BUILDER_H_
#define VMEXE_COMPILER_PASSES_SIMPLIFYING_BUILDER_H_

#include <optional>
#include <string>

#include "base/hash_tables.h"
#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

class SimplifyingBuilder final : public Builder {
 public:
  using Builder::Builder;

  Value* Constant(HostTensor tensor) override;
  Values InvokeErased(const Operator& op, AttrsPtr attrs, Values operands,
                      int num_results) override;

 private:
  Values Simplify(const Node& node);
  std::optional<Values> Fold(const Node& node);
  Value* InRegisters(const Value* value);

  HashMap<std::string, Value*> constants_;
  HashMap<std::string, Values> calls_;
  int64_t folded_bytes_ = 0;
};

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_SIMPLIFYING_BUILDER_H_
