#include "compiler/frontends/relay/parser.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"

#include "base/hash_tables.h"
#include "compiler/frontends/relay/metadata.h"
#include "compiler/frontends/relay/operator_call.h"
#include "compiler/frontends/relay/token_reader.h"

namespace vmexe {
namespace relay {
namespace {

using TokenKind = Token::Kind;

struct Infix {
  const char* symbol;
  const char* op;
  int precedence;
};
constexpr Infix kInfixes[] = {
    {"*", "multiply", 4}, {"/", "divide", 4},      {"+", "add", 3},     {"-", "subtract", 3},
    {"<", "less", 2},     {"<=", "less_equal", 2}, {">", "greater", 2}, {">=", "greater_equal", 2},
    {"==", "equal", 1},   {"!=", "not_equal", 1}};

class Parser {
 public:
  Parser(const Source& source, std::vector<Token> tokens, Metadata metadata, Ast& ast)
      : in_(source, std::move(tokens)), metadata_(std::move(metadata)), ast_(ast) {}

  absl::Status Run() {
    if (in_.Accept("#[")) ParseVersion();
    while (!in_.Sees(TokenKind::kEnd)) ParseDefinition();
    for (const Function& function : ast_.functions) {
      if (function.body == nullptr) {
        in_.Fail(function.offset, TypeError(function.name, " is not defined"));
      }
    }
    if (!unsupported_.empty()) {
      const auto format = [](std::string* out, const auto& entry) {
        absl::StrAppend(out, entry.first);
      };
      const auto first = std::ranges::min_element(
          unsupported_, [](const auto& a, const auto& b) { return a.second < b.second; });
      in_.Fail(first->second, Unsupported("the program uses operators that are not supported: ",
                                          absl::StrJoin(unsupported_, ", ", format)));
    }
    ast_.main = globals_["@main"];
    if (ast_.main == nullptr) in_.Fail(in_.Peek().offset, TypeError("the program has no @main"));
    return in_.status();
  }

 private:
  void ParseVersion() {
    in_.Expect("version");
    in_.Expect("=");
    const Token& version = in_.Take(TokenKind::kString, "a version");
    if (version.text != "\"0.0.5\"") {
      in_.Fail(version.offset,
               Unsupported("the text has version ", version.text, ", and only \"0.0.5\" is known"));
    }
    in_.Expect("]");
  }

  void ParseDefinition() {
    in_.Expect("def");
    const Token& name = in_.Take(TokenKind::kGlobal, "a name such as @main");
    Function& function = Global(name);
    if (function.body != nullptr) in_.Fail(name.offset, TypeError(name.text, " is defined twice"));
    function.offset = name.offset;
    ast_.globals.push_back(&function);
    ParseFunction(function);
  }

  // A global may be used before it is defined.
  Function& Global(const Token& name) {
    Function*& function = globals_[name.text];
    if (function == nullptr) {
      function = &ast_.functions.emplace_back(Function{name.text, name.offset});
    }
    return *function;
  }

  void ParseFunction(Function& function) {
    if (in_.Sees("[")) {
      in_.Fail(in_.Peek().offset,
               Unsupported("type parameters are outside the supported part of Relay"));
    }
    functions_.push_back(&function);
    const size_t scope = bound_.size();
    in_.Expect("(");
    in_.List(")", [&] {
      Variable* parameter = ParseVariable();
      const std::vector<const Variable*>& earlier = variables_[parameter->name];
      if (!earlier.empty() && earlier.back()->owner == &function) {
        in_.Fail(parameter->offset, TypeError("two parameters are named ", parameter->name));
      }
      function.parameters.push_back(Bind(parameter));
    });
    if (in_.Accept("->")) function.declared_result = in_.ReadType();
    function.body = ParseBlock();
    Unbind(scope);
    functions_.pop_back();
  }

  Variable* ParseVariable() {
    const Token& name = in_.Take(TokenKind::kLocal, "a name such as %x");
    return &ast_.variables.emplace_back(Variable{name.text, name.offset, functions_.back(),
                                                 in_.Accept(":") ? in_.ReadType() : nullptr});
  }

  Variable* Bind(Variable* variable) {
    variables_[variable->name].push_back(variable);
    bound_.push_back(variable->name);
    return variable;
  }

  void Unbind(size_t scope) {
    for (; bound_.size() > scope; bound_.pop_back()) variables_[bound_.back()].pop_back();
  }

  Expr* ParseBlock() {
    in_.Expect("{");
    return ParseBody("}");
  }

  Expr* ParseBody(const char* closer) {
    Expr block = {Expr::Kind::kBlock, in_.Peek().offset};
    const size_t scope = bound_.size();
    while (block.operands.empty()) {
      if (SeesBinding()) {
        block.statements.push_back(ParseBinding());
        continue;
      }
      Expr* value = ParseExpr();
      if (in_.Accept(";")) {
        block.statements.push_back({nullptr, value});
      } else {
        block.operands = {value};
      }
    }
    if (!in_.Accept(closer)) in_.FailExpecting(absl::StrCat("';' or '", closer, "'"));
    Unbind(scope);
    return Add(std::move(block));
  }

  bool SeesBinding() const {
    return in_.Sees("let") || (in_.Sees(TokenKind::kLocal) && in_.Sees("=", 1));
  }

  Expr::Statement ParseBinding() {
    const bool is_let = in_.Accept("let");
    Variable* variable = ParseVariable();
    in_.Expect("=");
    Expr* value = nullptr;
    if (is_let && in_.Sees("fn")) {
      value = ParseLocalFunction(Bind(variable));
    } else {
      value = ParseExpr();
      Bind(variable);
    }
    variable->definition = value;
    in_.Expect(";");
    return {variable, value};
  }

  Expr* ParseExpr() {
    Expr* expr = nullptr;
    in_.Nested([&] { expr = ParseInfix(1); });
    return expr != nullptr ? expr : Add({});
  }

  Expr* ParseInfix(int lowest) {
    Expr* left = ParsePostfix();
    for (;;) {
      const auto* infix = std::ranges::find_if(
          kInfixes, [&](const Infix& entry) { return in_.Sees(entry.symbol); });
      if (infix == std::end(kInfixes) || infix->precedence < lowest) break;
      const size_t offset = in_.Take().offset;
      left = Add({.kind = Expr::Kind::kOperator,
                  .offset = offset,
                  .operands = {left, ParseInfix(infix->precedence + 1)},
                  .op = OperatorNamed(infix->op)});
    }
    if (in_.Sees(TokenKind::kNumber) && in_.Peek().text[0] == '-') {
      in_.Fail(in_.Peek().offset, TypeError("a minus sign that touches a digit belongs to the "
                                            "number; put a space after it to subtract"));
    }
    return left;
  }

  Expr* ParsePostfix() {
    Expr* expr = ParseAtom();
    for (;;) {
      const size_t offset = in_.Peek().offset;
      if (in_.Accept(".")) {
        expr = Field(expr, offset, in_.ReadCount());
      } else if (in_.Accept("(")) {
        Expr call = {.kind = Expr::Kind::kCall, .offset = expr->offset, .operands = {expr}};
        in_.List(")", [&] { call.operands.push_back(ParseExpr()); });
        expr = Add(std::move(call));
      } else {
        return expr;
      }
    }
  }

  Expr* Field(Expr* tuple, size_t offset, size_t index) {
    return Add({.kind = Expr::Kind::kField, .offset = offset, .operands = {tuple}, .field = index});
  }

  Expr* ParseAtom() {
    const size_t offset = in_.Peek().offset;
    const auto constant = [&](HostTensor tensor) {
      return Add({.kind = Expr::Kind::kConstant, .offset = offset, .constant = std::move(tensor)});
    };
    if (in_.Sees(TokenKind::kLocal)) return ParseLocal();
    if (in_.Sees(TokenKind::kNumber)) return constant(in_.ReadNumber());
    if (in_.Sees("True") || in_.Sees("False")) {
      return constant(HostTensor::Of<bool>(DType::kBool, {}, {in_.Take().text == "True"}));
    }
    if (in_.Sees("meta")) return constant(ParseMetaConstant());
    if (in_.Sees(TokenKind::kGlobal)) {
      Function& function = Global(in_.Take());
      function.calls_itself |= &function == functions_.front();
      return Add({.kind = Expr::Kind::kGlobal, .offset = offset, .function = &function});
    }
    if (in_.Sees("fn")) return ParseLocalFunction(nullptr);
    if (in_.Accept("if")) return ParseIf(offset);
    if (in_.Accept("(")) {
      // This is how TVM prints a `let` inside an expression.
      if (SeesBinding()) return ParseBody(")");
      Expr tuple = {Expr::Kind::kTuple, offset};
      const bool had_comma = in_.List(")", [&] { tuple.operands.push_back(ParseExpr()); });
      return !had_comma && tuple.operands.size() == 1 ? tuple.operands[0] : Add(std::move(tuple));
    }
    if (in_.Sees(TokenKind::kName) && in_.Sees("(", 1) && !in_.Sees("match")) {
      return ParseOperator();
    }
    if (in_.Sees(TokenKind::kName) && OperatorNamed(in_.Peek().text) != nullptr) {
      in_.Fail(offset, TypeError("an operator must be called; to pass it on, wrap it in a fn"));
    }
    in_.FailExpecting("an expression");
    return Add({});
  }

  Expr* ParseLocalFunction(const Variable* self) {
    const size_t offset = in_.Take().offset;
    Function& function = ast_.functions.emplace_back(
        Function{.name = self != nullptr ? self->name : "fn", .offset = offset, .self = self});
    in_.Nested([&] { ParseFunction(function); });
    return Add({.kind = Expr::Kind::kFunction, .offset = offset, .function = &function});
  }

  Expr* ParseIf(size_t offset) {
    Expr conditional = {Expr::Kind::kIf, offset};
    in_.Expect("(");
    conditional.operands.push_back(ParseExpr());
    in_.Expect(")");
    conditional.operands.push_back(ParseBlock());
    in_.Expect("else");
    conditional.operands.push_back(ParseBlock());
    return Add(std::move(conditional));
  }

  // The longest prefix that names a variable is one, and the rest are fields.
  Expr* ParseLocal() {
    const Token& token = in_.Take();
    absl::string_view name = token.text;
    std::vector<size_t> fields;
    const auto lookup = [&] {
      const auto found = variables_.find(name);
      return found != variables_.end() && !found->second.empty() ? found->second.back() : nullptr;
    };
    while (lookup() == nullptr) {
      const size_t dot = name.rfind('.');
      if (dot == absl::string_view::npos || fields.size() > kMaxNesting ||
          !absl::SimpleAtoi(name.substr(dot + 1), &fields.emplace_back())) {
        in_.Fail(token.offset, TypeError(name, " is not defined"));
        return Add({});
      }
      name = name.substr(0, dot);
    }
    Capture(lookup());
    Expr* expr = Add({.kind = Expr::Kind::kVariable, .offset = token.offset, .variable = lookup()});
    for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
      expr = Field(expr, token.offset, *field);
    }
    return expr;
  }

  // Each function between a use and the variable's owner has to carry it.
  void Capture(const Variable* variable) {
    for (auto inner = functions_.rbegin(); *inner != variable->owner; ++inner) {
      Function& function = **inner;
      if (function.self == variable) {
        function.calls_itself = true;
        return;
      }
      if (captured_.emplace(&function, variable).second) function.captures.push_back(variable);
    }
  }

  HostTensor ParseMetaConstant() {
    const size_t offset = in_.Peek().offset;
    const auto [table, index] = in_.ReadMeta();
    if (table == kConstantTable && index < metadata_.constants.size()) {
      return metadata_.constants[index];
    }
    in_.Fail(offset, table != kConstantTable
                         ? Unsupported("meta[", table, "] is not a constant")
                         : TypeError("#[metadata] has no constant ", index,
                                     "; print the module with show_meta_data=True"));
    return {};
  }

  Expr* ParseOperator() {
    const Token& name = in_.Take();
    Expr call = {
        .kind = Expr::Kind::kOperator, .offset = name.offset, .op = OperatorNamed(name.text)};
    if (call.op == nullptr) unsupported_.emplace(name.text, name.offset);
    in_.Expect("(");
    in_.List(")", [&] {
      const Token& first = in_.Peek();
      if (in_.Sees(TokenKind::kName) && in_.Sees("=", 1)) {
        in_.Take();
        in_.Take();
        if (!call.attributes.emplace(first.text, in_.ReadValue()).second) {
          in_.Fail(first.offset, TypeError("'", first.text, "' is given twice"));
        }
      } else if (in_.Sees("meta") && absl::StartsWith(in_.Peek(2).text, kAttributeTablePrefix)) {
        ParseMetaAttributes(call);
      } else {
        if (!call.attributes.empty()) {
          in_.Fail(first.offset, TypeError("operands must come before attributes"));
        }
        call.operands.push_back(ParseExpr());
      }
    });
    return Add(std::move(call));
  }

  void ParseMetaAttributes(Expr& call) {
    const size_t offset = in_.Peek().offset;
    const auto [table, index] = in_.ReadMeta();
    const auto found = metadata_.attributes.find(table);
    if (found != metadata_.attributes.end() && index < found->second.size()) {
      call.attributes.insert(found->second[index].begin(), found->second[index].end());
    } else if (call.op != nullptr) {
      in_.Fail(offset, TypeError("#[metadata] has no entry for these attributes; write them by "
                                 "name, or print the module with show_meta_data=True"));
    }
  }

  // A long chain of operators nests without any brackets.
  Expr* Add(Expr expr) {
    const auto hold = [&](const Expr* part) {
      expr.height = std::max(expr.height, part->height + (expr.kind != Expr::Kind::kBlock));
    };
    std::for_each(expr.operands.begin(), expr.operands.end(), hold);
    for (const Expr::Statement& statement : expr.statements) hold(statement.value);
    if (expr.height > kMaxNesting) {
      in_.Fail(expr.offset, Unsupported("this nests deeper than the limit of ", kMaxNesting,
                                        "; name a part of it with 'let'"));
    }
    return &ast_.exprs.emplace_back(std::move(expr));
  }

  TokenReader in_;
  Metadata metadata_;
  Ast& ast_;
  HashMap<absl::string_view, Function*> globals_;
  HashMap<absl::string_view, std::vector<const Variable*>> variables_;  // Innermost last.
  std::vector<absl::string_view> bound_;
  std::vector<Function*> functions_;  // Being parsed, outermost first.

  HashSet<std::pair<const Function*, const Variable*>> captured_;
  std::map<absl::string_view, size_t> unsupported_;  // With where each first stands.
};

}  // namespace

absl::Status Parse(const Source& source, Ast& ast) {
  VMEXE_ASSIGN_OR_RETURN(std::vector<Token> tokens, Tokenize(source));
  absl::StatusOr<Metadata> metadata = ParseMetadata(tokens.back().text);
  if (!metadata.ok()) return source.At(tokens.back().offset, metadata.status());
  return Parser(source, std::move(tokens), *std::move(metadata), ast).Run();
}

}  // namespace relay
}  // namespace vmexe
