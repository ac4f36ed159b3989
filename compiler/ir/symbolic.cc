#include "compiler/ir/symbolic.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "base/shape.h"

namespace vmexe {
namespace {

using Wide = __int128;
constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

int64_t Saturate(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, kLowest, kHighest));
}

IntegerRange RangeOfProduct(IntegerRange a, IntegerRange b) {
  const auto [low, high] = std::minmax(
      {Wide{a.min} * b.min, Wide{a.min} * b.max, Wide{a.max} * b.min, Wide{a.max} * b.max});
  return {Saturate(low), Saturate(high)};
}

IntegerRange RangeOfOperation(DimOp op, IntegerRange a, IntegerRange b) {
  switch (op) {
    case DimOp::kMultiply: return RangeOfProduct(a, b);
    case DimOp::kFloorDivide:
      if (b.min < 1) return {a.min >= 0 && b.min == 0 ? 0 : kLowest, a.min >= 0 ? a.max : kHighest};
      return {FloorDiv(a.min, a.min < 0 ? b.min : b.max).value(),
              FloorDiv(a.max, a.max < 0 ? b.max : b.min).value()};
    case DimOp::kMin: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case DimOp::kMax: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case DimOp::kBroadcast:
    case DimOp::kOrElse: return {std::min(a.min, b.min), std::max(a.max, b.max)};
    case DimOp::kWrap: return {~(kHighest >> (64 - b.max)), kHighest >> (64 - b.max)};
    default: return {0, 1};
  }
}

int WeightOf(Dim dim) { return dim.known() ? 1 : ExprOf(dim)->weight; }

const Expr* AsOperation(Dim dim, DimOp op) {
  const Expr* expr = ExprOf(dim);
  return expr != nullptr && expr->kind == Expr::Kind::kOperation && expr->op == op ? expr : nullptr;
}

// Whether `whole` is `op`, which must be associative and idempotent, of `part` and anything else.
bool Contains(Dim whole, DimOp op, Dim part) {
  if (whole.SameAs(part)) return true;
  if (const Expr* both = AsOperation(part, op))
    return Contains(whole, op, both->left) && Contains(whole, op, both->right);
  const Expr* expr = AsOperation(whole, op);
  return expr != nullptr && (Contains(expr->left, op, part) || Contains(expr->right, op, part));
}

// Whether `product` is 0 whenever `factor` is.
bool HasFactor(Dim product, Dim factor) {
  if (product.SameAs(factor) || product.Is(0)) return true;
  if (const Expr* either = AsOperation(factor, DimOp::kOrElse))
    return HasFactor(product, either->left) || HasFactor(product, either->right);
  if (const Expr* expr = AsOperation(product, DimOp::kMultiply))
    return HasFactor(expr->left, factor) || HasFactor(expr->right, factor);
  const Expr* sum = ExprOf(product);
  return sum != nullptr && sum->kind == Expr::Kind::kSum && sum->constant == 0 &&
         std::ranges::all_of(sum->terms, [&](const Expr::Term& term) {
           return HasFactor(Dim::Of(term.atom), factor);
         });
}

std::string Factor(Dim dim) {
  const bool bare = dim.known() || ExprOf(dim)->kind != Expr::Kind::kSum;
  return bare ? ToString(dim) : absl::StrCat("(", ToString(dim), ")");
}

}  // namespace

IntegerRange RangeOf(Dim dim) {
  return dim.known() ? IntegerRange{dim.value(), dim.value()} : ExprOf(dim)->range;
}

bool IsFromData(Dim dim) { return !dim.known() && ExprOf(dim)->from_data; }

Dim Expr::Apply(DimOp operation, Dim a, Dim b) const { return table->Apply(operation, a, b); }

std::string Expr::ToString() const {
  if (kind == Kind::kSymbol) return name;
  if (kind == Kind::kOperation) {
    if (op == DimOp::kMultiply) return absl::StrCat(Factor(left), "*", Factor(right));
    if (op == DimOp::kFloorDivide) {
      return absl::StrCat("floor(", Factor(left), "/", Factor(right), ")");
    }
    return absl::StrCat(Name(op), "(", vmexe::ToString(left), ", ", vmexe::ToString(right), ")");
  }
  std::string text;
  for (const auto& [coefficient, atom] : terms) {
    if (coefficient > 0 && !text.empty()) text += "+";
    absl::StrAppend(&text,
                    coefficient == 1    ? ""
                    : coefficient == -1 ? "-"
                                        : absl::StrCat(coefficient, "*"),
                    atom->ToString());
  }
  if (constant != 0) absl::StrAppend(&text, constant > 0 ? "+" : "", constant);
  return text;
}

Dim SymbolTable::NewSize(std::string name) {
  Expr& symbol = Add({});
  symbol.name = name.empty() ? absl::StrCat("?", unnamed_++) : std::move(name);
  symbol.range = {0, kMaxElements};
  return Dim::Of(&symbol);
}

Dim SymbolTable::NewElement(DType dtype) {
  const Dim element = NewSize();
  exprs_.back().range = RangeOf(dtype);
  exprs_.back().from_data = true;
  return element;
}

Dim SymbolTable::Apply(DimOp op, Dim a, Dim b) {
  switch (op) {
    case DimOp::kAdd: return AddScaled(a, b, 1);
    case DimOp::kSubtract: return AddScaled(a, b, -1);
    case DimOp::kMultiply: return Multiply(a, b);
    case DimOp::kFloorDivide:
      return b.known() && b.value() > 0 ? DivideByConstant(a, b.value()) : Operation(op, a, b);
    case DimOp::kBroadcast:
      if (a.known() || b.known()) {
        return a.known() && !a.Is(1) ? a : a.Is(1) ? b : b.Is(1) ? a : Operation(op, a, b);
      }
      if (Contains(a, op, b)) return a;
      return Contains(b, op, a) ? b : Operation(op, a, b);
    case DimOp::kOrElse:
      if (a.Is(0)) return b;
      return a.known() || RangeOf(a).min > 0 || HasFactor(b, a) ? a : Operation(op, a, b);
    case DimOp::kWrap: return Operation(op, a, b);
    default: return Compare(op, a, b);
  }
}

SymbolTable::Linear SymbolTable::AsLinear(Dim dim) {
  if (dim.known()) return {{}, dim.value()};
  const Expr* expr = ExprOf(dim);
  return expr->kind == Expr::Kind::kSum ? Linear{expr->terms, expr->constant}
                                        : Linear{{{1, expr}}, 0};
}

Dim SymbolTable::FromLinear(Linear linear) {
  std::erase_if(linear.terms, [](const Expr::Term& term) { return term.coefficient == 0; });
  if (linear.terms.empty()) return linear.constant;
  if (linear.terms.size() == 1 && linear.terms[0].coefficient == 1 && linear.constant == 0) {
    return Dim::Of(linear.terms[0].atom);
  }
  std::ranges::sort(linear.terms, [](const Expr::Term& a, const Expr::Term& b) {
    return a.atom->id < b.atom->id;
  });
  Expr sum;
  sum.kind = Expr::Kind::kSum;
  std::vector<int64_t> key = {-1, linear.constant};
  Wide low = linear.constant;
  Wide high = linear.constant;
  for (const auto& [coefficient, atom] : linear.terms) {
    key.insert(key.end(), {coefficient, atom->id});
    const IntegerRange range = RangeOfProduct(atom->range, {coefficient, coefficient});
    // Doubling keeps an unbounded end unbounded, whatever is added to it.
    low += range.min == kLowest ? Wide{kLowest} * 2 : range.min;
    high += range.max == kHighest ? Wide{kHighest} * 2 + 2 : range.max;
    sum.weight += atom->weight;
    sum.from_data |= atom->from_data;
  }
  sum.range = {Saturate(low), Saturate(high)};
  sum.terms = std::move(linear.terms);
  sum.constant = linear.constant;
  return Intern(std::move(key), std::move(sum));
}

// a + b * factor
Dim SymbolTable::AddScaled(Dim a, Dim b, int64_t factor) {
  Linear sum = AsLinear(a);
  const Linear added = AsLinear(b);
  bool fits = true;
  const auto accumulate = [&](int64_t& total, int64_t value) {
    const Wide exact = total + Wide{value} * factor;
    total = Saturate(exact);
    fits &= total == exact;
  };
  accumulate(sum.constant, added.constant);
  for (const Expr::Term& term : added.terms) {
    auto same = std::ranges::find_if(
        sum.terms, [&](const Expr::Term& other) { return other.atom == term.atom; });
    if (same == sum.terms.end()) same = sum.terms.insert(same, {0, term.atom});
    accumulate(same->coefficient, term.coefficient);
  }
  return fits ? FromLinear(std::move(sum)) : Dim::Unknown();
}

Dim SymbolTable::Multiply(Dim a, Dim b) {
  if (a.known()) std::swap(a, b);
  if (b.known()) return AddScaled(0, a, b.value());
  // (2x)(3y) is 6(xy). Sums are not multiplied out.
  Dim coefficient = 1;
  for (Dim* factor : {&a, &b}) {
    const Linear linear = AsLinear(*factor);
    if (linear.terms.size() != 1 || linear.constant != 0) continue;
    coefficient = coefficient * linear.terms[0].coefficient;
    *factor = Dim::Of(linear.terms[0].atom);
  }
  return coefficient.known() ? Operation(DimOp::kMultiply, a, b) * coefficient : Dim::Unknown();
}

Dim SymbolTable::DivideByConstant(Dim a, int64_t divisor) {
  // What the divisor goes into evenly comes out of the floor.
  const Linear dividend = AsLinear(a);
  Linear whole = {{}, FloorDiv(dividend.constant, divisor).value()};
  Linear rest = {{}, static_cast<int64_t>(dividend.constant - Wide{whole.constant} * divisor)};
  for (const auto& [coefficient, atom] : dividend.terms) {
    if (coefficient % divisor == 0) {
      whole.terms.push_back({coefficient / divisor, atom});
    } else {
      rest.terms.push_back({coefficient, atom});
    }
  }
  const Dim quotient = FromLinear(std::move(whole));
  if (rest.terms.empty()) return quotient;
  // floor((floor(x/m) + k) / n) is floor((x + k*m) / (m*n)), which keeps a stack
  // of strided layers shallow.
  const Expr* inner = rest.terms[0].atom;
  if (rest.terms.size() == 1 && rest.terms[0].coefficient == 1 &&
      inner->kind == Expr::Kind::kOperation && inner->op == DimOp::kFloorDivide &&
      inner->right.known() && inner->right.value() > 0 &&
      Wide{inner->right.value()} * divisor < kMaxElements && !inner->from_data) {
    return quotient + FloorDiv(inner->left + inner->right * rest.constant, inner->right * divisor);
  }
  const Dim remainder = FromLinear(std::move(rest));
  return IsExact(remainder) ? quotient + Operation(DimOp::kFloorDivide, remainder, divisor)
                            : remainder;
}

Dim SymbolTable::Compare(DimOp op, Dim a, Dim b) {
  const Dim difference = a - b;
  const IntegerRange gap =
      IsExact(difference) ? RangeOf(difference) : IntegerRange{kLowest, kHighest};
  const IntegerRange left = RangeOf(a);
  const IntegerRange right = RangeOf(b);
  const bool at_most = gap.max <= 0 || left.max <= right.min || Contains(a, DimOp::kMin, b) ||
                       Contains(b, DimOp::kMax, a);
  const bool at_least = gap.min >= 0 || left.min >= right.max || Contains(a, DimOp::kMax, b) ||
                        Contains(b, DimOp::kMin, a);
  const bool below = gap.max < 0 || left.max < right.min;
  const bool above = gap.min > 0 || left.min > right.max;
  if (op == DimOp::kLess && (below || at_least)) return below;
  if (op == DimOp::kEqual && (below || above || (at_most && at_least))) return !below && !above;
  if (op == DimOp::kMin && (at_most || at_least)) return at_most ? a : b;
  if (op == DimOp::kMax && (at_most || at_least)) return at_least ? a : b;
  return Operation(op, a, b);
}

Dim SymbolTable::Operation(DimOp op, Dim a, Dim b) {
  // Broadcasting commutes wherever it succeeds.
  const bool commutes =
      op != DimOp::kFloorDivide && op != DimOp::kLess && op != DimOp::kWrap && op != DimOp::kOrElse;
  if (commutes && !b.known() && (a.known() || ExprOf(b)->id < ExprOf(a)->id)) std::swap(a, b);
  Expr operation;
  operation.kind = Expr::Kind::kOperation;
  operation.op = op;
  operation.left = a;
  operation.right = b;
  operation.weight = 1 + WeightOf(a) + WeightOf(b);
  operation.range = RangeOfOperation(op, RangeOf(a), RangeOf(b));
  operation.from_data = IsFromData(a) || IsFromData(b);
  const auto identify = [](Dim dim) { return dim.known() ? dim.value() : ExprOf(dim)->id; };
  return Intern({static_cast<int>(op), a.known(), identify(a), b.known(), identify(b)},
                std::move(operation));
}

Expr& SymbolTable::Add(Expr expr) {
  expr.table = this;
  expr.id = static_cast<int>(exprs_.size());
  return exprs_.emplace_back(std::move(expr));
}

Dim SymbolTable::Intern(std::vector<int64_t> key, Expr expr) {
  if (expr.weight > kMaxWeight) return Dim::Unknown();
  const Expr*& interned = interned_[std::move(key)];
  if (interned == nullptr) interned = &Add(std::move(expr));
  return Dim::Of(interned);
}

}  // namespace vmexe
