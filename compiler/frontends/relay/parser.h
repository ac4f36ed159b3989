// From Relay text to a tree with resolved names.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_PARSER_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_PARSER_H_

#include "compiler/frontends/relay/ast.h"
#include "compiler/frontends/relay/source.h"

namespace vmexe {
namespace relay {

// The tree points into the source's text.
absl::Status Parse(const Source& source, Ast& ast);

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_PARSER_H_
