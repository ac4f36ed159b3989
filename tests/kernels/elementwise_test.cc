#include <cmath>
#include <functional>
#include <limits>
#include <map>

#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(Elementwise);

HostTensor Evaluate(absl::string_view chain, const Tensors& operands) {
  return Call(ops::kElementwise, operands, {ChainOf(chain)});
}

// Covers every binade densely, in both signs, and the special values.
HostTensor AllMagnitudes() {
  std::vector<double> values = {0.0, -0.0, INFINITY, -INFINITY, NAN};
  double x = 1e-44;
  while (x < 3e38) {
    values.insert(values.end(), {x, -x});
    x *= x > 1e-3 && x < 200 ? 1.0007 : 1.37;
  }
  return Vector(values);
}

bool IsClose(float actual, double exact, double tolerance) {
  return actual == static_cast<float>(exact) || (std::isnan(actual) && std::isnan(exact)) ||
         std::abs(actual - exact) <=
             tolerance * std::abs(exact) + std::numeric_limits<float>::min();
}

TEST_P(Elementwise, TranscendentalsAreRelativelyAccurate) {
  const std::map<std::string, std::function<double(double)>> references = {
      {"exp", [](double x) { return std::exp(x); }},
      {"log", [](double x) { return std::log(x); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"erf", [](double x) { return std::erf(x); }},
      {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"reciprocal", [](double x) { return 1 / x; }},
      {"floor", [](double x) { return std::floor(x); }},
      {"ceil", [](double x) { return std::ceil(x); }},
      {"round", [](double x) { return std::nearbyint(x); }},
      {"relu", [](double x) { return x < 0 ? 0 : x; }}};
  const HostTensor x = AllMagnitudes();
  for (const auto& [name, reference] : references) {
    const HostTensor y = Evaluate(name + " $0", {x});
    for (int64_t i = 0; i < x.count(); ++i) {
      ASSERT_PRED3(IsClose, y.floats()[i], reference(x.floats()[i]), 5e-7)
          << name << " of " << x.floats()[i];
    }
  }
}

TEST_P(Elementwise, CircularAndHyperbolicFunctionsAreRightEverywhere) {
  const std::map<std::string, double (*)(double)> references = {
      {"sin", std::sin},     {"cos", std::cos},     {"tan", std::tan},    {"asin", std::asin},
      {"acos", std::acos},   {"atan", std::atan},   {"sinh", std::sinh},  {"cosh", std::cosh},
      {"asinh", std::asinh}, {"acosh", std::acosh}, {"atanh", std::atanh}};
  const HostTensor x = AllMagnitudes();
  for (const auto& [name, reference] : references) {
    const HostTensor y = Evaluate(name + " $0", {x});
    for (int64_t i = 0; i < x.count(); ++i)
      ASSERT_PRED3(IsClose, y.floats()[i], reference(x.floats()[i]), 5e-7)
          << name << " of " << x.floats()[i];
  }
}

TEST_P(Elementwise, PowersAndRemaindersAreTheLibrarys) {
  std::vector<double> values = {0.0, -0.0, INFINITY, -INFINITY, NAN};
  for (double x :
       {1e-42, 1e-9, 0.1, 0.5, 0.999, 1.0, 1.7, 2.0, 3.0, 7.0, 10.0, 38.0, 1e7, 3e9, 3e38})
    values.insert(values.end(), {x, -x});
  const HostTensor all = Vector(values);
  for (const float a : absl::Span(all.floats(), all.count())) {
    const HostTensor powers = Evaluate("power $0 $1", {Single(a), all});
    for (int64_t i = 0; i < all.count(); ++i) {
      const float b = all.floats()[i];
      ASSERT_PRED3(IsClose, powers.floats()[i], std::pow(double{a}, b), 6e-8) << a << " " << b;
      ASSERT_PRED3(IsClose, *Evaluate("remainder $0 $1", {Single(a), Single(b)}).floats(),
                   std::fmod(a, b), 0)
          << a << " " << b;
    }
  }
}

TEST_P(Elementwise, IntegersDivideExactly) {
  for (const auto& [dtype, most] : {std::pair{DType::kInt32, int64_t{INT32_MAX}},
                                    {DType::kInt64, 1 << 30},
                                    {DType::kInt64, int64_t{1} << 52}}) {
    const auto draw = [&, dtype = dtype](int64_t bound) {
      return Tabulate(dtype, {700}, [&](const Ints& /*p*/) { return Uniform(-bound, bound); });
    };
    const HostTensor a = draw(most);
    const HostTensor b = draw(OneOf({3, 1000, most}));
    const HostTensor quotients = Evaluate("divide $0 $1", {a, b});
    const HostTensor remainders = Evaluate("remainder $0 $1", {a, b});
    for (int64_t i = 0; i < a.count(); ++i) {
      const int64_t divisor = b.IntegerAt(i);
      ASSERT_EQ(quotients.IntegerAt(i), divisor == 0 ? 0 : a.IntegerAt(i) / divisor);
      ASSERT_EQ(remainders.IntegerAt(i), divisor == 0 ? 0 : a.IntegerAt(i) % divisor);
    }
  }
}

TEST_P(Elementwise, ActivationsMatchTheirFormulas) {
  const std::map<std::string, std::function<double(double)>> references = {
      {"gelu", [](double x) { return x / 2 * std::erfc(-x / std::sqrt(2.0)); }},
      {"gelu_tanh",
       [](double x) {
         return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * std::pow(x, 3))));
       }},
      {"hard_swish", [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
      {"softplus", [](double x) { return std::log(1 + std::exp(x)); }},
      {"sin", [](double x) { return std::sin(x); }},
      {"cos", [](double x) { return std::cos(x); }},
      {"sign", [](double x) { return std::copysign(1, x); }},
      {"abs", [](double x) { return std::abs(x); }}};
  for (DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const HostTensor x = Vector(ValuesOf(Noise({1001}, -12, 12)), dtype);
    for (const auto& entry : references) {
      EXPECT_TRUE(Near(
          Evaluate(entry.first + " $0", {x}),
          Tabulate(dtype, x.shape, [&](const Ints& p) { return entry.second(At(x, p)); }), 2e-7))
          << entry.first;
    }
  }
}

TEST_P(Elementwise, ChainsBroadcastAtEveryTileEdge) {
  for (int round = 0; round < 200; ++round) {
    Ints sizes = UniformList(Uniform(0, 3), round % 20 == 0 ? 0 : 1, 4);
    sizes.insert(sizes.begin() + Uniform(0, std::ssize(sizes)),
                 OneOf({1, 3, 15, 16, 17, 63, 64, 65, 511, 1025, 2049}));
    const auto operand = [&] {
      Ints own(sizes.begin() + Uniform(0, std::ssize(sizes)), sizes.end());
      for (int64_t& size : own) size = Coin() ? size : 1;
      return Noise(ShapeFrom(own));
    };
    const HostTensor a = operand();
    const HostTensor b = operand();
    const HostTensor c = Noise(ShapeFrom(sizes));
    const HostTensor expected = Tabulate(DType::kFloat32, c.shape, [&](const Ints& p) {
      const double difference = At(a, p) - At(b, p);
      return std::max(At(a, p) < At(c, p) ? difference * At(c, p) + At(b, p) : -difference,
                      At(a, p));
    });
    ASSERT_TRUE(Near(Evaluate("subtract $0 $1; less $0 $2; multiply_add %0 $2 $1; negate %0; where "
                              "%1 %2 %3; max %4 $0",
                              {a, b, c}),
                     expected, 1e-6));
  }
}

TEST_P(Elementwise, ComparisonsLetNanThrough) {
  const HostTensor a = Vector({NAN, 1, 2});
  const HostTensor b = Vector({1, NAN, 3});
  EXPECT_TRUE(Near(Evaluate("less_equal $0 $1; cast:float32 %0", {a, b}), Vector({0, 0, 1})));
  EXPECT_TRUE(Near(Evaluate("equal $0 $1; cast:float32 %0", {a, a}), Vector({0, 1, 1})));
  EXPECT_TRUE(Near(Evaluate("max $0 $1", {a, b}), Vector({NAN, NAN, 3})));
  EXPECT_TRUE(Near(Evaluate("min $0 $1", {a, b}), Vector({NAN, NAN, 2})));
  EXPECT_TRUE(Near(Evaluate("clip $0 $1 $2", {a, Single(0), Single(1.5)}), Vector({NAN, 1, 1.5})));
  EXPECT_TRUE(Near(Evaluate("leaky_relu $0 $1", {Vector({NAN, -2, 2}), Single(0.5)}),
                   Vector({NAN, -1, 2})));
}

TEST(IntegerElementwise, IsDefinedEverywhere) {
  const auto ints = [](const std::vector<double>& values) { return Vector(values, DType::kInt32); };
  const HostTensor a = ints({7, -7, 7, INT32_MIN, 5});
  const HostTensor b = ints({2, 2, -2, -1, 0});
  EXPECT_TRUE(Near(Evaluate("divide $0 $1", {a, b}), ints({3, -3, -3, INT32_MIN, 0})));
  EXPECT_TRUE(Near(Evaluate("remainder $0 $1", {a, b}), ints({1, -1, 1, 0, 0})));
  EXPECT_TRUE(Near(Evaluate("modulo $0 $1", {a, b}), ints({1, 1, -1, 0, 0})));
  EXPECT_TRUE(Near(Evaluate("power $0 $1", {a, b}), ints({49, 49, 0, 0, 1})));
  EXPECT_TRUE(Near(Evaluate("add $0 $1", {a, b}), ints({9, -5, 5, INT32_MAX, 5})));
}

TEST_P(Elementwise, Float16IsRoundedAsTheCompilerDoes) {
  std::vector<double> values = ValuesOf(AllMagnitudes());
  for (int tie = 1; tie < 4096; tie += 2)
    values.insert(values.end(), {std::ldexp(tie, -25), std::ldexp(tie, 4)});
  const HostTensor x = Vector(values);
  for (double& value : values) value = static_cast<_Float16>(static_cast<float>(value));
  EXPECT_TRUE(Near(Evaluate("cast:float16 $0; cast:float32 %0", {x}), Vector(values)));
  const HostTensor repeated = Vector({0.1});
  EXPECT_THAT(ValuesOf(Evaluate("cast:float16 $0; cast:float32 %0; add %1 $1",
                                {repeated, Vector(std::vector<double>(21))})),
              testing::Each(double{static_cast<_Float16>(0.1f)}));
}

TEST(Cast, TruncatesSaturatesAndRounds) {
  const HostTensor x = Vector({-1.9, 0.25, 1e10, NAN, 2049});
  EXPECT_TRUE(
      Near(Evaluate("cast:int32 $0", {x}), Vector({-1, 0, INT32_MAX, 0, 2049}, DType::kInt32)));
  EXPECT_TRUE(Near(Evaluate("cast:bool $0; not %0", {Vector({0, -0.5, NAN})}),
                   Vector({1, 0, 0}, DType::kBool)));
  EXPECT_TRUE(Near(Evaluate("cast:float16 $0; cast:float64 %0", {x}),
                   Vector({-1.900390625, 0.25, INFINITY, NAN, 2048}, DType::kFloat64)));
}

}  // namespace
}  // namespace vmexe
