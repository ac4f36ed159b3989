// A parsed Relay program. Every name is resolved, and the checker fills in the
// fields marked "checked".
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_AST_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_AST_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "bytecode/program.h"

namespace vmexe {
namespace relay {

// Of expressions, blocks, types and attribute lists within each other.
inline constexpr int kMaxNesting = 200;
// The tensors and functions that one tuple or closure may hold, at any depth.
inline constexpr int64_t kMaxLeaves = 100'000;

struct Function;
struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Type {
  enum class Kind : uint8_t {
    kTensor,
    kTuple,
    kFunction,
    kPending,  // The result of a recursive call, while it is being inferred.
  };

  static TypePtr Tensor(DType dtype, std::vector<int64_t> sizes);
  static TypePtr Of(const TensorView& tensor);
  static TypePtr Compound(Kind kind, std::vector<TypePtr> fields);
  static TypePtr OfFunction(Function* function);

  Port AsPort(std::string name = "") const;

  Kind kind = Kind::kTensor;
  DType dtype = DType::kFloat32;
  std::vector<int64_t> sizes;  // Port::kDynamic for `?`.
  // Of a tuple; or the parameters and then the result of a declared function type.
  std::vector<TypePtr> fields;
  Function* function = nullptr;  // In place of those, for the type of this very function.
  int depth = 1;
  int64_t leaves = 1;
};

// Keeps each fixed size of either. Null if they cannot be one tensor's types.
TypePtr RefineTensors(const Type& a, const Type& b);

// As Relay writes it.
std::string ToString(const Type& type);

struct AttributeValue {
  enum class Kind : uint8_t { kNone, kInteger, kReal, kText, kList, kMeta };

  Kind kind = Kind::kNone;
  int64_t integer = 0;  // Bools too.
  double real = 0;      // Integers too.
  std::string text;
  std::vector<AttributeValue> list;
};
using Attributes = std::map<std::string, AttributeValue, std::less<>>;

struct Expr;

struct Variable {
  absl::string_view name;  // With its sigil.
  size_t offset = 0;
  const Function* owner = nullptr;
  TypePtr declared;
  const Expr* definition = nullptr;  // Null for a parameter.
  TypePtr type;                      // Checked.
};

struct Function {
  enum class Progress : uint8_t { kUnchecked, kChecking, kChecked };

  absl::string_view name;
  size_t offset = 0;
  std::vector<Variable*> parameters;
  TypePtr declared_result;
  Expr* body = nullptr;
  const Variable* self = nullptr;  // The `let` variable that it is bound to.
  std::vector<const Variable*> captures;
  bool calls_itself = false;

  Progress progress = Progress::kUnchecked;
  TypePtr result;  // Checked.
};

struct OperatorEntry;

struct Expr {
  enum class Kind : uint8_t {
    kVariable,
    kGlobal,
    kFunction,
    kConstant,
    kTuple,  // Of the operands.
    kField,  // Number `field` of the operand.
    kCall,   // The first operand, on the others.
    kOperator,
    kIf,     // The operands are the condition and the two arms.
    kBlock,  // The statements, then the operand.
  };
  struct Statement {
    Variable* variable;  // Null if the value is dropped.
    Expr* value;
  };

  Kind kind = Kind::kTuple;
  size_t offset = 0;
  int height = 1;
  std::vector<Expr*> operands;
  std::vector<Statement> statements;
  const Variable* variable = nullptr;
  Function* function = nullptr;
  std::optional<HostTensor> constant;
  size_t field = 0;
  const OperatorEntry* op = nullptr;
  Attributes attributes;

  TypePtr type;  // Checked.
};

struct Ast {
  std::vector<Function*> globals;
  Function* main = nullptr;

  std::deque<Expr> exprs;
  std::deque<Variable> variables;
  std::deque<Function> functions;
};

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_AST_H_
