// From a checked Relay program to IR.
//
// Tuples and closures exist only while this runs: the IR sees the tensors in them.
// Calls are inlined where they can be. A recursive function becomes an IR function
// once for each set of functions that it is given, and takes what those capture as
// further parameters.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_LOWERING_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_LOWERING_H_

#include "base/hash_tables.h"
#include "compiler/frontends/relay/ast.h"
#include "compiler/frontends/relay/source.h"
#include "compiler/ir/builder.h"

namespace vmexe {
namespace relay {

// Parameters of @main that are constants rather than inputs.
using Weights = HashMap<const Variable*, HostTensor>;

absl::Status Lower(const Source& source, const Ast& ast, const Weights& weights, ir::Module& module,
                   ir::Builder& builder);

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_LOWERING_H_
