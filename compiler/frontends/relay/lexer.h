// Relay text as tokens.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_LEXER_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_LEXER_H_

#include <cstdint>
#include <vector>

#include "compiler/frontends/relay/source.h"

namespace vmexe {
namespace relay {

struct Token {
  enum class Kind : uint8_t {
    kName,    // With its dots, as in nn.relu.
    kLocal,   // With its sigil and any dotted suffix, as in %t.0.1.
    kGlobal,  // With its sigil.
    kNumber,  // With its sign and suffix.
    kString,  // With its quotes.
    kSymbol,
    kEnd,  // Its text is what follows #[metadata], if anything does.
  };

  Kind kind;
  absl::string_view text;
  size_t offset;
};

absl::StatusOr<std::vector<Token>> Tokenize(const Source& source);

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_LEXER_H_
