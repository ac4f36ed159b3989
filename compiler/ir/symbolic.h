// Expressions over sizes that are known only at run time.
#ifndef VMEXE_COMPILER_IR_SYMBOLIC_H_
#define VMEXE_COMPILER_IR_SYMBOLIC_H_

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "base/dim.h"
#include "base/dtype.h"
#include "base/hash_tables.h"

namespace vmexe {

class SymbolTable;

// A symbol, an operation that could not be simplified, or a linear sum of those
// two. Expressions are kept in one normal form and never made twice, so equal
// sizes usually have equal addresses.
struct Expr final : Dim::Expression {
  enum class Kind : uint8_t { kSymbol, kOperation, kSum };
  struct Term {
    int64_t coefficient;
    const Expr* atom;
  };

  Dim Apply(DimOp operation, Dim a, Dim b) const override;
  std::string ToString() const override;

  SymbolTable* table = nullptr;
  Kind kind = Kind::kSymbol;
  int id = 0;
  int weight = 1;           // The nodes of its tree.
  IntegerRange range = {};  // An end at a limit of int64 means unbounded.
  bool from_data = false;   // Some symbol in it is an element, not a size.

  std::string name;  // kSymbol

  DimOp op = DimOp::kAdd;  // kOperation
  Dim left;
  Dim right;

  std::vector<Term> terms;  // kSum, by the ids of their atoms
  int64_t constant = 0;
};

// `dim` must not be Unknown. Null for an integer.
inline const Expr* ExprOf(Dim dim) { return static_cast<const Expr*>(dim.expression()); }

// Neither Unknown nor overflowed.
inline bool IsExact(Dim dim) { return !dim.unknown() && !dim.overflowed(); }

// These take exact sizes.
IntegerRange RangeOf(Dim dim);
bool IsFromData(Dim dim);

class SymbolTable {
 public:
  // An expression heavier than this becomes Unknown, and so a fresh symbol.
  static constexpr int kMaxWeight = 96;

  // Without a name, one is made up.
  Dim NewSize(std::string name = "");
  Dim NewElement(DType dtype);

  Dim Apply(DimOp op, Dim a, Dim b);

 private:
  struct Linear {
    std::vector<Expr::Term> terms;
    int64_t constant = 0;
  };
  static Linear AsLinear(Dim dim);
  Dim FromLinear(Linear linear);

  Dim AddScaled(Dim a, Dim b, int64_t factor);
  Dim Multiply(Dim a, Dim b);
  Dim DivideByConstant(Dim a, int64_t divisor);
  Dim Compare(DimOp op, Dim a, Dim b);
  Dim Operation(DimOp op, Dim a, Dim b);

  Expr& Add(Expr expr);
  Dim Intern(std::vector<int64_t> key, Expr expr);

  std::deque<Expr> exprs_;
  HashMap<std::vector<int64_t>, const Expr*> interned_;
  int unnamed_ = 0;
};

}  // namespace vmexe

#endif  // VMEXE_COMPILER_IR_SYMBOLIC_H_
