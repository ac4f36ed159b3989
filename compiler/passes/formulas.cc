#include "compiler/passes/formulas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "compiler/ir/emit.h"

namespace vmexe {
namespace ir {
namespace {

// Exporters round their constants to about this.
bool IsAbout(double actual, double expected) {
  return std::abs(actual - expected) <= 1e-6 * std::abs(expected);
}

bool IsAbout(const Value* value, double expected) {
  const std::optional<float> number = SingleFloat(value);
  return number && IsAbout(*number, expected);
}

// Polynomials in one value, lowest power first.

using Cubic = std::array<double, 4>;
constexpr int kMaxPolynomialDepth = 6;

std::optional<Cubic> Times(const Cubic& a, const Cubic& b) {
  Cubic product = {};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] * b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// If `x` is null, it becomes the first thing found that is not a sum or a product.
std::optional<Cubic> AsPolynomial(Value* value, Value*& x, int depth = 0) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional<float> number = SingleFloat(value)) return Cubic{*number};
  const std::optional<Fn> fn = AppliedFunction(value);
  if (fn != Fn::kAdd && fn != Fn::kMultiply && fn != Fn::kDivide && fn != Fn::kMultiplyAdd) {
    return x == nullptr ? AsPolynomial(x = value, x) : std::nullopt;
  }
  if (depth == kMaxPolynomialDepth) return std::nullopt;
  const Values& operands = value->producer->inputs;
  std::optional<Cubic> result = AsPolynomial(operands[0], x, depth + 1);
  if (result && fn == Fn::kDivide) {
    const std::optional<float> divisor = SingleFloat(operands[1]);
    return divisor ? Times(*result, {1.0 / *divisor}) : std::nullopt;
  }
  for (size_t i = 1; result && i < operands.size(); ++i) {
    const std::optional<Cubic> next = AsPolynomial(operands[i], x, depth + 1);
    if (!next) return std::nullopt;
    if (i == 1 && fn != Fn::kAdd) {
      result = Times(*result, *next);
    } else {
      std::transform(result->begin(), result->end(), next->begin(), result->begin(), std::plus());
    }
  }
  return result;
}

bool IsPolynomial(Value* value, Value* x, const Cubic& expected) {
  const std::optional<Cubic> actual = AsPolynomial(value, x);
  return actual && std::equal(actual->begin(), actual->end(), expected.begin(),
                              [](double a, double b) { return IsAbout(a, b); });
}

// Gated activations, which are x times a line through some function of x.

// If `value` is something times a number, or over one, takes the number off.
Value* WithoutFactor(Value* value, double& factor) {
  const std::optional<Scaled> scaled = AsScaled(value);
  if (scaled) factor *= scaled->factor;
  return scaled ? scaled->x : value;
}

std::optional<Fn> GatedActivation(Value* x, Value* gate, double factor) {
  Value* core = nullptr;
  const std::optional<Cubic> line = AsPolynomial(gate, core);
  if (!line || core == nullptr || (*line)[2] != 0 || (*line)[3] != 0) return std::nullopt;
  const double offset = (*line)[0] * factor;
  const double slope = (*line)[1] * factor;
  if (const Values* clip = OperandsOf(core, Fn::kClip)) {
    const bool fits = offset == 0 && IsAbout((*clip)[1], 0) && IsAbout((*clip)[2], 1 / slope) &&
                      IsPolynomial((*clip)[0], x, {0.5 / slope, 1 / (6 * slope)});
    return fits ? std::optional(Fn::kHardSwish) : std::nullopt;
  }
  if (!IsAbout(offset, 0.5) || !IsAbout(slope, 0.5)) return std::nullopt;
  const Values* erf = OperandsOf(core, Fn::kErf);
  if (erf != nullptr && IsPolynomial((*erf)[0], x, {0, 1 / std::numbers::sqrt2})) return Fn::kGelu;
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Values* tanh = OperandsOf(core, Fn::kTanh);
  if (tanh != nullptr && IsPolynomial((*tanh)[0], x, {0, kSlope, 0, 0.044715 * kSlope}))
    return Fn::kGeluTanh;
  return std::nullopt;
}

Value* RecognizeGatedActivation(Builder& b, Value* result) {
  double factor = 1;
  const Values* factors = OperandsOf(WithoutFactor(result, factor), Fn::kMultiply);
  for (int i = 0; factors != nullptr && i < 4; ++i) {
    double all = factor;
    Value* x = i < 2 ? (*factors)[i] : WithoutFactor((*factors)[i % 2], all);
    const std::optional<Fn> fn = GatedActivation(x, (*factors)[1 - i % 2], all);
    if (fn && x->type.SameShape(result->type)) return Apply(b, *fn, {x});
  }
  return nullptr;
}

// x where it is positive and a multiple of x elsewhere, whichever way the test is put.
Value* RecognizeLeakyRelu(Builder& b, Value* result) {
  const Values* choice = OperandsOf(result, Fn::kWhere);
  if (choice == nullptr || result->type.dtype != DType::kFloat32) return nullptr;
  const Values* sides = OperandsOf((*choice)[0], Fn::kLess);
  if (sides == nullptr) sides = OperandsOf((*choice)[0], Fn::kLessEqual);
  for (int zero = 0; sides != nullptr && zero < 2; ++zero) {
    Value* x = (*sides)[1 - zero];
    const Values* factors = OperandsOf((*choice)[2 - zero], Fn::kMultiply);
    if (SingleFloat((*sides)[zero]) != 0.0f || (*choice)[1 + zero] != x || factors == nullptr ||
        !x->type.SameShape((*choice)[0]->type) || ((*factors)[0] != x && (*factors)[1] != x)) {
      continue;
    }
    // An infinite slope would tell apart the ways to treat 0.
    Value* slope = (*factors)[(*factors)[0] == x ? 1 : 0];
    if (slope->constant &&
        std::all_of(slope->constant->floats(), slope->constant->floats() + slope->constant->count(),
                    [](float number) { return std::isfinite(number); })) {
      return Apply(b, Fn::kLeakyRelu, {x, slope});
    }
  }
  return nullptr;
}

// Norms and softmax.

struct Reduced {
  Value* x;
  int first_axis;
  int end_axis;
};

// If `value` is that reduction over neighbouring axes, which it keeps.
std::optional<Reduced> AsReduced(const Value* value, Reduction kind) {
  const ReduceAttrs* attrs = ProducedBy(value, ops::kReduce);
  if (attrs == nullptr || attrs->kind != kind || !attrs->keep_dims || !value->type.shape)
    return std::nullopt;
  const Value* listed = value->producer->input(1);
  if (listed == nullptr || !listed->constant || listed->constant->count() == 0) return std::nullopt;
  Reduced reduced = {value->producer->inputs[0], kMaxRank, 0};
  for (int64_t i = 0; i < listed->constant->count(); ++i) {
    const int axis = WrapAxis(listed->constant->IntegerAt(i), value->type.rank());
    reduced.first_axis = std::min(reduced.first_axis, axis);
    reduced.end_axis = std::max(reduced.end_axis, axis + 1);
  }
  return reduced.end_axis - reduced.first_axis == listed->constant->count() ? std::optional(reduced)
                                                                            : std::nullopt;
}

// If `value` is x minus that reduction of x over the same axes as `like`, gives x.
Value* Unshifted(Value* value, Reduction kind, const Reduced& like) {
  const Values* operands = OperandsOf(value, Fn::kSubtract);
  const std::optional<Reduced> shift =
      operands != nullptr ? AsReduced((*operands)[1], kind) : std::nullopt;
  const bool fits = shift && shift->x == (*operands)[0] && shift->first_axis == like.first_axis &&
                    shift->end_axis == like.end_axis;
  return fits ? shift->x : nullptr;
}

// x / sqrt(mean(x * x) + epsilon)
Value* NormalizeBy(Builder& b, Value* x, const Value* deviation, const Value* result) {
  const Values* root = OperandsOf(deviation, Fn::kSqrt);
  const Values* sum = root != nullptr ? OperandsOf((*root)[0], Fn::kAdd) : nullptr;
  for (int i = 0; sum != nullptr && i < 2; ++i) {
    const std::optional<Reduced> mean = AsReduced((*sum)[i], Reduction::kMean);
    const std::optional<float> epsilon = SingleFloat((*sum)[1 - i]);
    const Values* square = mean ? OperandsOf(mean->x, Fn::kMultiply) : nullptr;
    if (square == nullptr || !epsilon || *square != Values{x, x} ||
        !x->type.SameShape(result->type) || mean->end_axis != x->type.rank())
      continue;
    Value* uncentered = Unshifted(x, Reduction::kMean, *mean);
    return b.Invoke(ops::kNormalize, {uncentered != nullptr ? uncentered : x},
                    {{}, mean->first_axis, *epsilon, uncentered != nullptr});
  }
  return nullptr;
}

Value* RecognizeNormalization(Builder& b, Value* result) {
  if (const Values* quotient = OperandsOf(result, Fn::kDivide))
    return NormalizeBy(b, (*quotient)[0], (*quotient)[1], result);
  const Values* factors = OperandsOf(result, Fn::kMultiply);
  for (int i = 0; factors != nullptr && i < 2; ++i) {
    if (const Values* inverse = OperandsOf((*factors)[i], Fn::kReciprocal))
      return NormalizeBy(b, (*factors)[1 - i], (*inverse)[0], result);
  }
  return nullptr;
}

// With d = x - max(x), either exp(d) / sum(exp(d)) or d - log(sum(exp(d))).
Value* RecognizeSoftmax(Builder& b, Value* result) {
  const Values* difference = OperandsOf(result, Fn::kSubtract);
  const Values* quotient = OperandsOf(result, Fn::kDivide);
  const Values* log = difference != nullptr ? OperandsOf((*difference)[1], Fn::kLog) : nullptr;
  if (log == nullptr && quotient == nullptr) return nullptr;
  const std::optional<Reduced> sum =
      AsReduced(log != nullptr ? (*log)[0] : (*quotient)[1], Reduction::kSum);
  const Values* exp = sum ? OperandsOf(sum->x, Fn::kExp) : nullptr;
  if (exp == nullptr || sum->end_axis != sum->first_axis + 1) return nullptr;
  if (log != nullptr ? (*difference)[0] != (*exp)[0] : (*quotient)[0] != sum->x) return nullptr;
  Value* x = Unshifted((*exp)[0], Reduction::kMax, *sum);
  return x != nullptr ? b.Invoke(ops::kSoftmax, {x}, {sum->first_axis, log != nullptr}) : nullptr;
}

}  // namespace

Value* RecognizeFormula(Builder& b, const Node& node) {
  if (node.op != &ops::kElementwise) return nullptr;
  for (const auto rule :
       {RecognizeGatedActivation, RecognizeLeakyRelu, RecognizeNormalization, RecognizeSoftmax}) {
    if (Value* recognized = rule(b, node.outputs[0])) return recognized;
  }
  return nullptr;
}

}  // namespace ir
}  // namespace vmexe
