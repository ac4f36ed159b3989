// Sizes that are either integers or, inside the compiler, expressions.
#ifndef VMEXE_BASE_DIM_H_
#define VMEXE_BASE_DIM_H_

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"

namespace vmexe {

// The arithmetic of sizes, which is also that of the VM's integer registers.
// Files store these numbers.
enum class DimOp : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kFloorDivide,
  kMin,
  kMax,
  kLess,       // 1 or 0
  kEqual,      // 1 or 0
  kBroadcast,  // a == 1 ? b : a
  kWrap,       // The low b bits of a, as a signed number.
  kOrElse,     // a != 0 ? a : b
};
inline constexpr int kNumDimOps = 11;

const char* Name(DimOp op);

// Returns false on overflow, leaving the wrapped result, and on division by 0.
inline bool Compute(DimOp op, int64_t a, int64_t b, int64_t& result) {
  switch (op) {
    case DimOp::kAdd: return !__builtin_add_overflow(a, b, &result);
    case DimOp::kSubtract: return !__builtin_sub_overflow(a, b, &result);
    case DimOp::kMultiply: return !__builtin_mul_overflow(a, b, &result);
    case DimOp::kFloorDivide:
      if (b == 0) return false;
      if (b == -1) return !__builtin_sub_overflow(0, a, &result);
      result = b == 1 ? a : a / b - (a % b != 0 && (a < 0) != (b < 0));
      return true;
    case DimOp::kMin: result = a < b ? a : b; return true;
    case DimOp::kMax: result = a < b ? b : a; return true;
    case DimOp::kLess: result = a < b; return true;
    case DimOp::kEqual: result = a == b; return true;
    case DimOp::kBroadcast: result = a == 1 ? b : a; return true;
    case DimOp::kOrElse: result = a != 0 ? a : b; return true;
    case DimOp::kWrap:
      result = a << (-static_cast<uint64_t>(b) & 63) >> (-static_cast<uint64_t>(b) & 63);
      return true;
  }
  return false;
}

// Shape functions are written against Dim, so that one text serves the VM and
// the compiler. It has no comparison operators: a rule cannot branch on an
// unknown by accident.
class Dim {
 public:
  // The compiler's side of a Dim. Equal expressions share one address.
  class Expression {
   public:
    virtual Dim Apply(DimOp op, Dim a, Dim b) const = 0;
    virtual std::string ToString() const = 0;

   protected:
    ~Expression() = default;
  };

  constexpr Dim(int64_t value = 0) : value_(value) {}  // NOLINT(google-explicit-constructor)
  static Dim Of(const Expression* expression) { return {0, expression}; }

  // A size about which nothing can be said. It absorbs all arithmetic.
  static Dim Unknown();

  bool known() const { return expression_ == nullptr; }
  int64_t value() const { return value_; }  // Requires known().
  bool Is(int64_t value) const { return known() && value_ == value; }

  bool unknown() const;
  bool overflowed() const;  // Also after a division by zero. It absorbs too.
  const Expression* expression() const { return expression_; }

  // True only if the two are provably equal.
  bool SameAs(Dim other) const {
    if (expression_ != other.expression_) return false;
    return known() ? value_ == other.value_ : !unknown();
  }

  static Dim Apply(DimOp op, Dim a, Dim b) {
    int64_t result = 0;
    if (a.known() && b.known() && Compute(op, a.value_, b.value_, result)) return result;
    return ApplySlowly(op, a, b);
  }

  friend Dim operator+(Dim a, Dim b) { return Apply(DimOp::kAdd, a, b); }
  friend Dim operator-(Dim a, Dim b) { return Apply(DimOp::kSubtract, a, b); }
  friend Dim operator*(Dim a, Dim b) { return Apply(DimOp::kMultiply, a, b); }

 private:
  Dim(int64_t value, const Expression* expression) : value_(value), expression_(expression) {}
  static Dim ApplySlowly(DimOp op, Dim a, Dim b);

  int64_t value_;
  const Expression* expression_ = nullptr;
};

inline Dim FloorDiv(Dim a, Dim b) { return Dim::Apply(DimOp::kFloorDivide, a, b); }
inline Dim Min(Dim a, Dim b) { return Dim::Apply(DimOp::kMin, a, b); }
inline Dim Max(Dim a, Dim b) { return Dim::Apply(DimOp::kMax, a, b); }
inline Dim Less(Dim a, Dim b) { return Dim::Apply(DimOp::kLess, a, b); }
inline Dim Equal(Dim a, Dim b) { return Dim::Apply(DimOp::kEqual, a, b); }
inline Dim AtMost(Dim a, Dim b) { return 1 - Less(b, a); }
inline Dim Clamp(Dim a, Dim low, Dim high) { return Min(Max(a, low), high); }

// `b` must be positive.
inline Dim CeilDiv(Dim a, Dim b) { return FloorDiv(a - 1, b) + 1; }

// `condition` must be 0 or 1.
inline Dim Select(Dim condition, Dim if_true, Dim if_false) {
  if (condition.known()) return condition.value() != 0 ? if_true : if_false;
  if (if_true.SameAs(if_false)) return if_true;
  return condition * if_true + (1 - condition) * if_false;
}

using Dims = absl::InlinedVector<Dim, 8>;

bool AllKnown(const Dims& dims);
bool Same(const Dims& a, const Dims& b);

std::string ToString(Dim dim);
std::string ToString(const Dims& dims);

}  // namespace vmexe

#endif  // VMEXE_BASE_DIM_H_
