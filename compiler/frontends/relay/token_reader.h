// The parts of the grammar that need no scope: types, numbers and attribute
// values.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_TOKEN_READER_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_TOKEN_READER_H_

#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/frontends/relay/ast.h"
#include "compiler/frontends/relay/lexer.h"

namespace vmexe {
namespace relay {

// After the first error it shows nothing but the end of the text, so callers wind
// down without checking each step.
class TokenReader {
 public:
  TokenReader(const Source& source, std::vector<Token> tokens)
      : source_(source), tokens_(std::move(tokens)) {}

  const absl::Status& status() const { return status_; }
  void Fail(size_t offset, const absl::Status& error);
  void FailExpecting(absl::string_view what);

  const Token& Peek(size_t ahead = 0) const;
  bool Sees(Token::Kind kind) const { return Peek().kind == kind; }
  bool Sees(absl::string_view text, size_t ahead = 0) const {
    return Peek(ahead).kind != Token::Kind::kEnd && Peek(ahead).text == text;
  }
  const Token& Take();
  const Token& Take(Token::Kind kind, absl::string_view what);
  bool Accept(absl::string_view text);
  void Expect(absl::string_view text);

  // Items with commas between them, up to `closer`. Returns whether there was one.
  bool List(absl::string_view closer, absl::FunctionRef<void()> item);
  // Runs `parse` one level deeper, unless that is past the limit.
  void Nested(absl::FunctionRef<void()> parse);

  TypePtr ReadType();
  HostTensor ReadNumber();
  int64_t ReadCount();
  AttributeValue ReadValue();

  struct MetaReference {
    absl::string_view table;
    size_t index;
  };
  MetaReference ReadMeta();

 private:
  DType ReadDType();
  TypePtr ReadTensorType();

  const Source& source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  absl::Status status_;
};

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_TOKEN_READER_H_
