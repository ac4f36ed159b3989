// Relay's static types.
//
// They are worked out apart from the IR's, which know more. Where an `if` refines
// `?` to a fixed size, the type decides what the program accepts at run time, and
// that must not depend on how much the optimizer can see.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_CHECKER_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_CHECKER_H_

#include "compiler/frontends/relay/ast.h"
#include "compiler/frontends/relay/source.h"

namespace vmexe {
namespace relay {

// Gives a type to every expression that can run. The parameters of @main must have
// declared types.
absl::Status CheckTypes(const Source& source, Ast& ast);

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_CHECKER_H_
