#include "compiler/frontends/relay/lexer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace vmexe {
namespace relay {
namespace {

using Kind = Token::Kind;

constexpr absl::string_view kMetadataMark = "#[metadata]";

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source), text_(source.text()) {}

  absl::StatusOr<std::vector<Token>> Run() {
    if (Sees("\xFF\xFE") || Sees("\xFE\xFF")) {
      return TypeError(source_.Position(0), ": the file is UTF-16; save it as UTF-8");
    }
    std::vector<Token> tokens;
    for (;;) {
      VMEXE_RETURN_IF_ERROR(SkipSpace());
      const size_t first = next_;
      if (first == text_.size() || Sees(kMetadataMark)) {
        tokens.push_back({Kind::kEnd,
                          text_.substr(std::min(first + kMetadataMark.size(), text_.size())),
                          first});
        return tokens;
      }
      const absl::StatusOr<Kind> kind = Scan(!tokens.empty() && tokens.back().text == ".");
      if (!kind.ok()) return source_.At(first, kind.status());
      tokens.push_back({*kind, text_.substr(first, next_ - first), first});
    }
  }

 private:
  char Peek(size_t ahead = 0) const {
    return next_ + ahead < text_.size() ? text_[next_ + ahead] : '\0';
  }
  bool Sees(absl::string_view expected) const {
    return absl::StartsWith(text_.substr(next_), expected);
  }
  void SkipTo(size_t position) { next_ = std::min(position, text_.size()); }
  void SkipWhile(bool (*wanted)(char)) {
    while (wanted(Peek())) ++next_;
  }
  void SkipDigits() {
    SkipWhile([](char c) { return absl::ascii_isdigit(c); });
  }

  absl::Status SkipSpace() {
    for (;;) {
      SkipWhile([](char c) { return absl::ascii_isspace(c); });
      if (Sees("//")) {
        SkipTo(text_.find_first_of("\r\n", next_));
      } else if (Sees("/*")) {
        VMEXE_RETURN_IF_ERROR(SkipBlockComment());
      } else {
        return absl::OkStatus();
      }
    }
  }

  absl::Status SkipBlockComment() {
    const size_t first = next_;
    int64_t depth = 0;
    do {
      if (next_ == text_.size()) return source_.At(first, TypeError("this comment never ends"));
      const int change = Sees("/*") ? 1 : Sees("*/") ? -1 : 0;
      depth += change;
      next_ += change != 0 ? 2 : 1;
    } while (depth > 0);
    return absl::OkStatus();
  }

  // Names that came from PyTorch have dots and double colons in them.
  void SkipDottedName() {
    for (SkipWhile(IsWordCharacter);
         (Peek() == '.' && IsWordCharacter(Peek(1))) || (Sees("::") && IsWordCharacter(Peek(2)));
         SkipWhile(IsWordCharacter)) {
      next_ += Peek() == '.' ? 1 : 2;
    }
  }

  void SkipNumber() {
    if (Peek() == '-') ++next_;
    SkipDigits();
    if (Peek() == '.') ++next_;
    SkipDigits();
    if ((Peek() == 'e' || Peek() == 'E') && (Peek(1) == '-' || Peek(1) == '+')) next_ += 2;
    SkipWhile(IsWordCharacter);
  }

  absl::StatusOr<Kind> Scan(bool after_dot) {
    const char c = Peek();
    if (after_dot && absl::ascii_isdigit(c)) {
      SkipDigits();
      return Kind::kNumber;
    }
    if (absl::ascii_isdigit(Peek(c == '-' ? 1 : 0)) || Sees("inff") || Sees("-inff") ||
        Sees("nanf")) {
      SkipNumber();
      return Kind::kNumber;
    }
    const bool has_sigil = c == '%' || c == '@';
    if (IsWordCharacter(Peek(has_sigil ? 1 : 0))) {
      ++next_;
      SkipDottedName();
      return c == '%' ? Kind::kLocal : c == '@' ? Kind::kGlobal : Kind::kName;
    }
    if (c == '"') {
      SkipTo(text_.find_first_of("\"\r\n", next_ + 1));
      if (Peek() != '"') return TypeError("this string never ends");
      ++next_;
      return Kind::kString;
    }
    for (absl::string_view symbol : {"->", "<=", ">=", "==", "!=", "#["}) {
      if (!Sees(symbol)) continue;
      next_ += symbol.size();
      return Kind::kSymbol;
    }
    if (!absl::StrContains("()[]{},;:.?=<>+-*/", c)) {
      return absl::ascii_isgraph(c) ? TypeError("unexpected '", text_.substr(next_, 1), "'")
                                    : TypeError("unexpected byte 0x",
                                                absl::Hex(static_cast<uint8_t>(c), absl::kZeroPad2),
                                                "; outside comments, only ASCII is allowed");
    }
    ++next_;
    return Kind::kSymbol;
  }

  const Source& source_;
  absl::string_view text_;
  size_t next_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Token>> Tokenize(const Source& source) { return Lexer(source).Run(); }

}  // namespace relay
}  // namespace vmexe
