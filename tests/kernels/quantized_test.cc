// The 8-bit and bfloat16 kernels against their definitions.

#include <algorithm>
#include <cmath>

#include "base/half.h"
#include "kernels/packing.h"
#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(Quantized);

using Attrs = QuantizedAttrs;

HostTensor Integers(DType dtype, const Shape& shape, IntegerRange range) {
  return Tabulate(dtype, shape, [&](const Ints& /*p*/) { return Uniform(range.min, range.max); });
}
HostTensor Bytes(DType dtype, const Shape& shape) { return Integers(dtype, shape, RangeOf(dtype)); }
// Some have mostly small weights, as real models do.
HostTensor Weights(const Shape& shape) {
  const int64_t bound = OneOf({64, 72, 128});
  return Integers(DType::kInt8, shape, {-bound, bound - 1});
}
DType EitherByte() { return Coin() ? DType::kInt8 : DType::kUint8; }
HostTensor MaybePacked(const HostTensor& weights) { return Coin() ? PackPanels(weights) : weights; }

// TFLite's two roundings, as its documentation words them.
int64_t Rescale(int64_t x, int64_t multiplier, int64_t exponent) {
  const int64_t y = ((x << std::max<int64_t>(exponent, 0)) * multiplier + (1 << 30)) >> 31;
  return std::llround(
      std::ldexp(static_cast<double>(y), static_cast<int>(std::min<int64_t>(exponent, 0))));
}

ByteRange SomeRange(DType dtype) {
  const IntegerRange whole = RangeOf(dtype);
  const int64_t zero_point = Uniform(whole.min, whole.max - 5);
  return {zero_point, Coin() ? zero_point : whole.min, whole.max - Uniform(0, 5)};
}

double Into(const ByteRange& range, double x) {
  return std::clamp<double>(std::nearbyint(x) + range.zero_point, range.low, range.high);
}

// Random parameters of one of the four kinds of result, and what they make of exact sums.
class Problem {
 public:
  Problem(const HostTensor& x, const HostTensor& weights, int64_t channels,
          const Shape& zero_points = {})
      : operands_(Attrs::kNumOperands), kind_(Uniform(0, 3)) {
    const Shape each = Coin() ? Shape{channels} : Shape{1};
    operands_[0] = x;
    operands_[1] = weights;
    operands_[kBiasOperand] = Integers(DType::kInt32, {channels}, {-20000, 20000});
    operands_[Attrs::kZeroPoints] = Integers(DType::kInt32, zero_points, RangeOf(x.dtype));
    operands_[Attrs::kWeightZeroPoints] =
        Integers(DType::kInt32, each, Coin() ? RangeOf(DType::kInt8) : IntegerRange{0, 0});
    if (kind_ == 1) attrs.result = Attrs::Result::kFloat32;
    if (kind_ >= 2) {
      const DType result = EitherByte();
      attrs.SetByteResult(result, SomeRange(result));
    }
    if (kind_ == 3) {
      operands_[Attrs::kMultipliers] =
          Integers(DType::kInt32, each, {1 << 30, Coin() ? 1 << 30 : INT32_MAX});
      operands_[Attrs::kExponents] = Integers(DType::kInt32, each, {-11, Coin() ? -7 : 1});
    } else if (kind_ > 0) {
      operands_[Attrs::kScales] = Noise(each, 1e-4f, 3e-3f);
      operands_[Attrs::kShifts] = Noise(each, -9, 9);
    }
  }

  double Centered(int operand, const Ints& position, const Ints& output) const {
    return At(*operands_[operand], position) - At(*operands_[Attrs::kZeroPoints + operand], output);
  }

  testing::AssertionResult Gives(const TypedOperator<Attrs>& op,
                                 const std::function<double(const Ints&)>& sum) const {
    Tensors operands = operands_;
    if (&op != &ops::kQuantizedDepthwiseConv) operands[1] = MaybePacked(*operands[1]);
    const HostTensor actual = Call(op, operands, attrs);
    return Near(actual, Tabulate(attrs.result_type(), actual.shape,
                                 [&](const Ints& p) { return Finish(sum(p), p); }));
  }

  Attrs attrs;

 private:
  double Finish(double sum, const Ints& p) const {
    const auto at = [&](int operand) { return At(*operands_[operand], p); };
    sum += at(kBiasOperand);
    if (kind_ == 0) return sum;
    const double scaled =
        kind_ == 3
            ? static_cast<double>(Rescale(sum, at(Attrs::kMultipliers), at(Attrs::kExponents)))
            : static_cast<float>(sum) * static_cast<float>(at(Attrs::kScales)) +
                  static_cast<float>(at(Attrs::kShifts));
    return kind_ == 1 ? scaled : Into(attrs.range, scaled);
  }

  Tensors operands_;
  int64_t kind_;
};

TEST_P(Quantized, MatMul) {
  for (int round = 0; round < 120; ++round) {
    const int64_t batch = Uniform(1, 2);
    const int64_t rows = round % 10 == 0 ? 110 : Uniform(1, 14);
    const int64_t depth = OneOf({0, 1, 3, 4, 7, 32, 41});
    const int64_t columns = OneOf({1, 5, 16, 16, 24, 32, 32, 33, 64, 64, 70, 130});
    const Shape weights = Coin() ? Shape{depth, columns} : Shape{batch, depth, columns};
    const Problem problem(Bytes(EitherByte(), {batch, rows, depth}), Weights(weights), columns,
                          round % 3 == 0 ? Shape{batch, rows, 1} : Shape{});
    ASSERT_TRUE(problem.Gives(ops::kQuantizedMatMul, [&](const Ints& p) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += problem.Centered(0, {p[0], p[1], k}, p) * problem.Centered(1, {p[0], k, p[2]}, p);
      return sum;
    }));
  }
}

TEST_P(Quantized, LongSumsOfExtremesDoNotSaturate) {
  constexpr int64_t kDepth = 30001;
  for (const double weight : {-128.0, 127.0}) {
    const HostTensor x =
        Tabulate(DType::kUint8, {2, kDepth}, [](const Ints& /*p*/) { return 255; });
    const HostTensor weights =
        Tabulate(DType::kInt8, {kDepth, 3}, [&](const Ints& /*p*/) { return weight; });
    EXPECT_THAT(ValuesOf(Call(ops::kQuantizedMatMul, {x, weights})),
                testing::Each(255 * weight * kDepth));
  }
}

TEST_P(Quantized, OnePairOfWeightsAtTheEdgeOfInt16DoesNotSaturate) {
  const HostTensor x = Tabulate(DType::kUint8, {7, 12}, [](const Ints& /*p*/) { return 255; });
  for (const double second : {64.0, 65.0, -64.0, -65.0}) {
    for (int64_t column = 0; column < 70; ++column) {
      const int64_t pair = Uniform(0, 5);
      const double first = std::copysign(64, second);
      const HostTensor weights = Tabulate(DType::kInt8, {12, 70}, [&](const Ints& p) {
        return p[0] / 2 != pair || p[1] != column ? 0 : p[0] % 2 == 0 ? first : second;
      });
      ASSERT_TRUE(Near(Call(ops::kQuantizedMatMul, {x, weights}),
                       Tabulate(DType::kInt32, {7, 70}, [&](const Ints& p) {
                         return p[1] == column ? 255 * (first + second) : 0;
                       })));
    }
  }
}

TEST_P(Quantized, OneLargeByteAmongSmallOnesDoesNotSaturate) {
  const HostTensor weights =
      Tabulate(DType::kInt8, {76, 130}, [](const Ints& /*p*/) { return -128; });
  for (int64_t pair = 0; pair < 38; ++pair) {
    const int64_t row = Uniform(0, 6);
    const int64_t large = OneOf({127, 128, 129, 255});
    const HostTensor x = Tabulate(DType::kUint8, {7, 76}, [&](const Ints& p) {
      return p[0] == row && p[1] / 2 == pair ? large : 1;
    });
    ASSERT_TRUE(Near(Call(ops::kQuantizedMatMul, {x, weights}),
                     Tabulate(DType::kInt32, {7, 130}, [&](const Ints& p) {
                       return -128 * (p[0] == row ? 74 + 2 * large : 76);
                     })));
  }
}

TEST_P(Quantized, Convolutions) {
  for (int round = 0; round < 120; ++round) {
    const bool is_depthwise = Coin();
    const int64_t groups = is_depthwise ? OneOf({1, 8, 19, 48}) : OneOf({1, 1, 2});
    const int64_t inputs = is_depthwise ? 1 : OneOf({1, 3, 4, 6, 16});
    const int64_t outputs = is_depthwise ? 1 : OneOf({2, 16, 21});
    const Ints kernel = round % 5 == 0   ? Ints{1, 1}
                        : round % 5 == 1 ? Ints{1, Uniform(4, 11)}
                                         : Ints{Uniform(1, 5), Uniform(1, 3)};
    const HostTensor x = Bytes(EitherByte(), {Uniform(1, 2), Uniform(9, 10),
                                              2 * kernel[1] + Uniform(0, 9), groups * inputs});
    const Shape weights = is_depthwise ? Shape{kernel[0], kernel[1], groups}
                                       : Shape{groups, kernel[0], kernel[1], inputs, outputs};
    Problem problem(x, Weights(weights), groups * outputs);
    const Window& window = problem.attrs.window;
    if (round % 10 != 0)
      problem.attrs.window = {UniformList(2, 1, 2), UniformList(2, 1, 2), UniformList(4, 0, 3)};
    ASSERT_TRUE(problem.Gives(
        is_depthwise ? ops::kQuantizedDepthwiseConv : ops::kQuantizedConv, [&](const Ints& p) {
          const int64_t group = p[3] / outputs;
          double sum = 0;
          for (int64_t tap = 0; tap < kernel[0] * kernel[1]; ++tap) {
            const int64_t i = tap / kernel[1];
            const int64_t j = tap % kernel[1];
            const int64_t row = p[1] * window.stride(0) + i * window.dilation(0) - window.head(0);
            const int64_t column =
                p[2] * window.stride(1) + j * window.dilation(1) - window.head(1);
            if (row < 0 || row >= x.shape[1] || column < 0 || column >= x.shape[2]) continue;
            for (int64_t c = 0; c < inputs; ++c) {
              sum += problem.Centered(0, {p[0], row, column, group * inputs + c}, p) *
                     problem.Centered(
                         1, is_depthwise ? Ints{i, j, group} : Ints{group, i, j, c, p[3] % outputs},
                         p);
            }
          }
          return sum;
        }));
  }
}

TEST_P(Quantized, Add) {
  for (int round = 0; round < 40; ++round) {
    const DType dtype = EitherByte();
    const HostTensor a = Bytes(dtype, {Uniform(1, 300)});
    const HostTensor b = Bytes(dtype, a.shape);
    const auto operand = [&] {
      return QuantizedAddAttrs::Operand{SomeRange(dtype).zero_point,
                                        static_cast<float>(Uniform(1, 99)) / 64};
    };
    const auto rescaling = [](int64_t exponent) {
      return QuantizedAddAttrs::Rescaling{Uniform(1 << 30, Coin() ? 1 << 30 : INT32_MAX), exponent};
    };
    const QuantizedAddAttrs attrs = {operand(),
                                     operand(),
                                     Coin(),
                                     20,
                                     rescaling(Uniform(-3, -1)),
                                     rescaling(Uniform(-21, -18)),
                                     SomeRange(dtype)};
    ASSERT_TRUE(
        Near(Call(ops::kQuantizedAdd, {a, b}, attrs), Tabulate(dtype, a.shape, [&](const Ints& p) {
               const double x = At(a, p) - attrs.a.zero_point;
               const double y = At(b, p) - attrs.b.zero_point;
               if (!attrs.fixed_point)
                 return Into(attrs.range, x * attrs.a.scale + y * attrs.b.scale);
               const int64_t of_b =
                   Rescale(y * (1 << 20), attrs.b_rescaling.multiplier, attrs.b_rescaling.exponent);
               return Into(attrs.range, Rescale(x * (1 << 19) + of_b, attrs.rescaling.multiplier,
                                                attrs.rescaling.exponent));
             })));
  }
}

TEST_P(Quantized, BandsOfLargeImagesAndVolumesMatchThePlainLoops) {
  for (const auto& [image, kernel] : {std::pair<Shape, Shape>{{3, 70, 90, 30}, {1, 3, 3, 30, 5}},
                                      {{2, 9, 40, 50, 20}, {1, 2, 3, 2, 20, 3}},
                                      {{90, 3, 2, 6}, {2, 1, 2, 3, 4}}}) {
    const HostTensor x = Bytes(EitherByte(), image);
    const HostTensor weights = Bytes(DType::kInt8, kernel);
    const int64_t axes = image.rank() - 2;
    Attrs attrs;
    attrs.window = {UniformList(axes, 1, 3), {}, UniformList(2 * axes, 0, 2)};
    const auto widened = [](const HostTensor& bytes) {
      return Call(ops::kElementwise, {bytes}, {ChainOf("cast:int32 $0")});
    };
    EXPECT_TRUE(Near(Call(ops::kQuantizedConv, {x, weights}, attrs),
                     Call(ops::kConv, {widened(x), widened(weights)}, attrs)));
  }
}

TEST_P(Quantized, RescaleRoundsTwice) {
  const HostTensor x = Integers(DType::kInt32, {999}, {INT32_MIN, INT32_MAX});
  const HostTensor multipliers = Integers(DType::kInt32, {999}, {1 << 30, INT32_MAX});
  const HostTensor exponents = Integers(DType::kInt32, {999}, {-31, 0});
  const ElementwiseAttrs rescale = {ChainOf("rescale $0 $1 $2")};
  EXPECT_TRUE(Near(Call(ops::kElementwise, {x, multipliers, exponents}, rescale),
                   Tabulate(DType::kInt32, x.shape, [&](const Ints& p) {
                     return Rescale(At(x, p), At(multipliers, p), At(exponents, p));
                   })));
  EXPECT_TRUE(Near(Call(ops::kElementwise,
                        {Vector({-6, -3, -2, -1, 1, 2, 5}, DType::kInt32),
                         Single(1 << 30, DType::kInt32), Single(-1, DType::kInt32)},
                        rescale),
                   Vector({-2, -1, -1, 0, 1, 1, 2}, DType::kInt32)));
}

TEST_P(Quantized, QuantizeRoundsToEvenAndSaturates) {
  EXPECT_TRUE(
      Near(Call(ops::kElementwise, {Vector({1, 3, -5, 1e30, -INFINITY, 249}), Single(2), Single(3)},
                {ChainOf("quantize:int8 $0 $1 $2; dequantize %0 $1 $2")}),
           Vector({0, 4, -4, 248, -262, 248})));
  EXPECT_TRUE(Near(Call(ops::kElementwise, {Vector({0.5, -2.5, 0.49999997, 8388609})},
                        {ChainOf("round_away $0")}),
                   Vector({1, -3, 0, 8388609})));
}

TEST_P(Quantized, DynamicQuantizationIsWithinHalfAStep) {
  for (const bool per_row : {false, true}) {
    const HostTensor x = Noise({3, OneOf({1, 70, 40001})}, -1, 3);
    const DynamicQuantizeAttrs attrs = {per_row};
    const std::vector<HostTensor> q = Must(TryCall(ops::kDynamicQuantize, &attrs, {x}));
    const HostTensor steps = Tabulate(DType::kFloat32, x.shape, [&](const Ints& p) {
      return std::abs(At(x, p) / At(q[1], p) - At(q[0], p) + At(q[2], p));
    });
    EXPECT_THAT(ValuesOf(steps), testing::Each(testing::Le(0.5001)));
    EXPECT_THAT(ValuesOf(q[1]), testing::Each(testing::Le(4.0001 / 255)));
  }
}

TEST(QuantizedOperands, AreChecked) {
  const HostTensor x = Counting({2, 3}, DType::kUint8);
  const HostTensor weights = Counting({3, 4}, DType::kInt8);
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kQuantizedMatMul, {x, weights, kAbsent, Single(-1, DType::kInt32)}),
            ErrorKind::kOutOfRange));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kQuantizedMatMul,
                                 {x, weights, kAbsent, kAbsent, Counting({3}, DType::kInt32)}),
                    ErrorKind::kShapeMismatch));
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kQuantizedMatMul, {x, weights, kAbsent, kAbsent, kAbsent, Single(1)}),
            ErrorKind::kTypeError));
}

TEST(Packing, UnpacksEveryType) {
  for (const DType dtype : {DType::kInt8, DType::kBfloat16}) {
    HostTensor weights = Counting({2, 3, 7, 19}, dtype == DType::kInt8 ? dtype : DType::kUint16);
    weights.dtype = dtype;
    const HostTensor unpacked = UnpackPanels(PackPanels(weights));
    EXPECT_TRUE(std::equal(weights.data, weights.data + weights.byte_size(), unpacked.data));
  }
}

HostTensor Rounded(const HostTensor& x) {
  return Tabulate(DType::kFloat32, x.shape,
                  [&](const Ints& p) { return Bfloat16ToFloat(FloatToBfloat16(At(x, p))); });
}

// The float32 kernels, which other tests hold to their definitions, get the rounded operands.
template <typename OwnAttrs>
testing::AssertionResult MatchesFloat32(const TypedOperator<OwnAttrs>& op, const HostTensor& x,
                                        const HostTensor& weights, int64_t channels,
                                        OwnAttrs attrs) {
  const HostTensor halves = Call(ops::kElementwise, {weights}, {ChainOf("cast:bfloat16 $0")});
  const HostTensor bias = Noise({channels});
  attrs.epilogue = ChainOf(Coin() ? "relu $0" : "abs $0");
  return Near(Call(op, {x, MaybePacked(halves), bias}, attrs),
              Call(op, {Rounded(x), Rounded(weights), bias}, attrs), 1e-4);
}

TEST_P(Quantized, Bfloat16Products) {
  for (int round = 0; round < 25; ++round) {
    const int64_t inputs = OneOf({1, 6, 33, 80});
    const int64_t outputs = OneOf({3, 16, 70});
    const int64_t groups = Uniform(1, 2);
    ASSERT_TRUE(MatchesFloat32(ops::kMatMul, Noise({2, Uniform(1, 60), inputs}),
                               Noise({inputs, outputs}), outputs, {}));
    const Window window =
        round % 3 == 0 ? Window() : Window{UniformList(2, 1, 2), {}, UniformList(4, 0, 1)};
    ASSERT_TRUE(MatchesFloat32(ops::kConv, Noise({2, 6, 7, groups * inputs}),
                               Noise({groups, OneOf({1, 3}), OneOf({1, 3}), inputs, outputs}),
                               groups * outputs, {{}, window}));
  }
}

}  // namespace
}  // namespace vmexe
