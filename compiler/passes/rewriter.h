// The skeleton of a pass: copy a module node by node, changing some on the way.
#ifndef VMEXE_COMPILER_PASSES_REWRITER_H_
#define VMEXE_COMPILER_PASSES_REWRITER_H_

#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/passes/simplifying_builder.h"

namespace vmexe {
namespace ir {

class Rewriter {
 public:
  explicit Rewriter(const Module& source) : source_(source), mapped_(source.values.size()) {}
  virtual ~Rewriter() = default;

  // The result has no dead code.
  absl::StatusOr<Module> Run();

 protected:
  // Must Bind the node's outputs, unless Map is overridden to find them. The
  // nodes of a loop's body may be visited several times.
  virtual void Rewrite(const Node& node) { Copy(node); }
  // The new value that stands for an old one, or null for null.
  virtual Value* Map(const Value* old);

  void Copy(const Node& node);
  Values MapAll(const Values& old);
  void Bind(const Values& old, const Values& replacements);

  Builder& builder() { return builder_; }

 private:
  Values CopyRegion(const Region& region, const Values& parameters);

  const Module& source_;
  Module target_;
  SimplifyingBuilder builder_{target_};
  Values mapped_;  // By the old value's id.
};

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_REWRITER_H_
