// A value together with its builder, so that a lowering reads as its formula.

#ifndef VMEXE_COMPILER_IR_TERM_H_
#define VMEXE_COMPILER_IR_TERM_H_

#include <concepts>
#include <cstdint>
#include <vector>

#include "compiler/ir/builder.h"
#include "compiler/ir/emit.h"

namespace vmexe {
namespace ir {

class Term;

// A term, or a number that takes its type from where it is used.
class Argument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): formulas mix terms and numbers.
  Argument(const Term& term);
  Argument(Value* value) : value_(value) {}
  Argument(double real) : real_(real) {}
  template <std::integral T>
  Argument(T integer) : is_integer_(true), integer_(static_cast<int64_t>(integer)) {}
  // NOLINTEND(google-explicit-constructor)

  Value* value() const { return value_; }  // Null for a number.
  Value* AsScalar(Builder& b, DType dtype) const;
  Value* AsList(Builder& b) const;  // Of int64.

 private:
  Value* value_ = nullptr;
  bool is_integer_ = false;
  int64_t integer_ = 0;
  double real_ = 0;
};
using Arguments = std::vector<Argument>;

// Nothing here needs the rank to be known. A size comes as a list of one, and a
// shape is given as sizes and lists of sizes, which are joined.
class Term {
 public:
  Term(Builder& b, Value* value) : builder_(&b), value_(value) {}

  operator Value*() const { return value_; }  // NOLINT(google-explicit-constructor)
  Value* operator->() const { return value_; }
  Builder& builder() const { return *builder_; }
  DType dtype() const { return value_->type.dtype; }
  Term With(Value* other) const { return {*builder_, other}; }

  // With this term as the first operand.
  template <typename Attrs>
  Term Invoke(const TypedOperator<Attrs>& op, Values others = {},
              std::type_identity_t<Attrs> attrs = {}) const {
    others.insert(others.begin(), value_);
    return With(builder_->Invoke(op, others, std::move(attrs)));
  }
  Term Apply(Fn fn, const Arguments& others = {}) const;

  Term Number(const Argument& number) const { return With(number.AsScalar(*builder_, dtype())); }
  Term As(DType to) const { return With(Cast(*builder_, value_, to)); }
  Term BitCast(DType to) const;
  Term Widened() const { return IsHalf(dtype()) ? As(DType::kFloat32) : *this; }
  Term Equals(const Argument& other) const { return Apply(Fn::kEqual, {other}); }
  // Between float32 and bytes, with parameters of float32.
  Term Quantize(const Argument& scale, const Argument& zero_point, DType to) const;
  Term Dequantize(const Argument& scale, const Argument& zero_point) const;
  // Of a condition. One of the two must be a term.
  Term Where(const Argument& if_true, const Argument& if_false) const;
  Term Require(Term conditions, std::string complaint,
               RequireAttrs::Failure failure = RequireAttrs::Failure::kShapeMismatch) const;

  Term Size(const Argument& axis) const;
  Term Sizes() const { return With(ShapeOf(*builder_, value_)); }
  Term Sizes(const Argument& begin, const Argument& end = INT64_MAX) const {
    return Sizes().Slice(0, begin, end);
  }
  Term SizesAfter(const Argument& axis) const { return Sizes(axis).Slice(0, 1); }
  // The axes from `first` on, as a list.
  Term Axes(int64_t first = 0) const;
  // Of a list.
  Term Product() const;
  // Of a single number: 0, 1 and so on below it.
  Term Iota() const;

  Term Reshape(const Arguments& sizes) const;
  Term Expand(const Arguments& sizes) const;
  Term WithRank(int rank) const;
  Term Flat() const { return Reshape({-1}); }
  // As [before, axis, after].
  Term Around(const Argument& axis) const;
  // Of a vector: shaped to broadcast along that axis of `other`.
  Term Along(Term other, int64_t axis) const;
  Term Squeeze(int64_t axis) const { return Invoke(ops::kSqueeze, {List(*builder_, {axis})}); }
  Term Unsqueeze(int64_t axis) const { return Invoke(ops::kUnsqueeze, {List(*builder_, {axis})}); }
  Term Transpose(std::vector<int64_t> permutation) const;

  Term Slice(const Argument& axis, const Argument& begin, const Argument& end = INT64_MAX,
             const Argument& step = 1) const;
  Term Reverse(int64_t axis) const { return Slice(axis, -1, INT64_MIN, -1); }
  Term Pad(const Argument& axis, const Argument& head, const Argument& tail,
           const Argument& filler = 0) const;
  Term Gather(int64_t axis, const Argument& indices) const;
  Term Concat(int64_t axis, const Values& others) const {
    return Invoke(ops::kConcat, others, {axis});
  }

  // These keep the axes, with a size of 1.
  Term Reduce(Reduction kind, const Argument& axes) const;
  Term Sum(const Argument& axes) const { return Reduce(Reduction::kSum, axes); }
  Term Mean(const Argument& axes) const { return Reduce(Reduction::kMean, axes); }
  Term MatMul(Value* right) const { return Invoke(ops::kMatMul, {right}); }

 private:
  Builder* builder_;
  Value* value_;  // Null for an absent operand.
};

inline Argument::Argument(const Term& term) : value_(term) {}

// The sizes and lists of sizes, as one list.
Term Join(Builder& b, const Arguments& sizes);

template <typename A, typename B>
concept EitherIsTerm = std::same_as<A, Term> || std::same_as<B, Term>;

template <typename A, typename B>
Term Combine(Fn fn, A a, B b) {
  if constexpr (std::same_as<A, Term>) {
    return a.Apply(fn, {b});
  } else {
    return b.Number(a).Apply(fn, {b});
  }
}

// clang-format off
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator+(A a, B b) { return Combine(Fn::kAdd, a, b); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator-(A a, B b) { return Combine(Fn::kSubtract, a, b); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator*(A a, B b) { return Combine(Fn::kMultiply, a, b); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator/(A a, B b) { return Combine(Fn::kDivide, a, b); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator%(A a, B b) { return Combine(Fn::kModulo, a, b); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator<(A a, B b) { return Combine(Fn::kLess, a, b); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator<=(A a, B b) { return Combine(Fn::kLessEqual, a, b); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator>(A a, B b) { return Combine(Fn::kLess, b, a); }
template <typename A, typename B> requires EitherIsTerm<A, B>
Term operator>=(A a, B b) { return Combine(Fn::kLessEqual, b, a); }
// clang-format on
inline Term operator&(Term a, Term b) { return a.Apply(Fn::kAnd, {b}); }
inline Term operator|(Term a, Term b) { return a.Apply(Fn::kOr, {b}); }
inline Term operator~(Term a) { return a.Apply(Fn::kNot); }
inline Term operator-(Term a) { return a.Apply(Fn::kNegate); }

inline Term Abs(Term x) { return x.Apply(Fn::kAbs); }
inline Term Exp(Term x) { return x.Apply(Fn::kExp); }
inline Term Log(Term x) { return x.Apply(Fn::kLog); }
inline Term Sqrt(Term x) { return x.Apply(Fn::kSqrt); }
inline Term Tanh(Term x) { return x.Apply(Fn::kTanh); }
inline Term Sigmoid(Term x) { return x.Apply(Fn::kSigmoid); }
inline Term Min(Term a, const Argument& b) { return a.Apply(Fn::kMin, {b}); }
inline Term Max(Term a, const Argument& b) { return a.Apply(Fn::kMax, {b}); }
inline Term Pow(Term base, const Argument& exponent) { return base.Apply(Fn::kPower, {exponent}); }
inline Term Clip(Term x, const Argument& low, const Argument& high) {
  return x.Apply(Fn::kClip, {low, high});
}

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_IR_TERM_H_
