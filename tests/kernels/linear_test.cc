// Matrix products, convolutions and pooling against their definitions.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/packing.h"
#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(Linear);

constexpr double kTolerance = 1e-5;

HostTensor MaybePacked(const HostTensor& weights) { return Coin() ? PackPanels(weights) : weights; }

HostTensor Product(const HostTensor& a, const HostTensor& b, const Shape& shape) {
  return Tabulate(DType::kFloat32, shape, [&](const Ints& p) {
    Ints in_a = p;
    Ints in_b = p;
    double sum = 0;
    for (int64_t k = 0; k < a.shape.back(); ++k) {
      in_a.back() = in_b[p.size() - 2] = k;
      sum += At(a, in_a) * At(b, in_b);
    }
    return sum;
  });
}

// The epilogue "add $0 $1; relu %0", after a bias.
HostTensor Finished(const HostTensor& sums, const HostTensor& bias, const HostTensor& residual) {
  return Tabulate(DType::kFloat32, sums.shape, [&](const Ints& p) {
    return std::max(At(sums, p) + At(bias, p) + At(residual, p), 0.0);
  });
}

TEST_P(Linear, MatMulAtEveryTileSize) {
  for (int64_t m = 0; m <= 13; ++m) {
    for (int64_t n : {0,  1,  3,  4,  7,  8,  12, 15, 16,  17,  24, 25,
                      32, 33, 48, 63, 64, 65, 80, 96, 111, 128, 129}) {
      const HostTensor a = Noise({m, OneOf({0, 1, 2, 7})});
      const HostTensor b = Noise({a.shape[1], n});
      ASSERT_TRUE(Near(Call(ops::kMatMul, {a, MaybePacked(b)}), Product(a, b, {m, n}), kTolerance));
    }
  }
}

TEST_P(Linear, MatMulAcrossBlocksWithAnEpilogue) {
  for (const auto& [m, k, n] : {std::tuple{49, 20, 20},
                                {193, 40, 17},
                                {401, 3, 5},
                                {3, 1281, 130},
                                {7, 2600, 18},
                                {30, 64, 300},
                                {50, 77, 1},
                                {21, 321, 24}}) {
    const HostTensor a = Noise({m, k});
    const HostTensor b = Noise({k, n});
    const HostTensor bias = Noise({n});
    const HostTensor residual = Coin() ? Noise({m, n}) : Noise({m, 1});
    ASSERT_TRUE(Near(
        Call(ops::kMatMul, {a, MaybePacked(b), bias, residual}, {ChainOf("add $0 $1; relu %0")}),
        Finished(Product(a, b, {m, n}), bias, residual), kTolerance));
  }
}

TEST_P(Linear, MatMulBroadcastsBatchesAndTakesVectors) {
  const HostTensor a = Noise({3, 1, 30, 40});
  const HostTensor b = Noise({4, 40, 50});
  EXPECT_TRUE(
      Near(Call(ops::kMatMul, {a, MaybePacked(b)}), Product(a, b, {3, 4, 30, 50}), kTolerance));
  EXPECT_TRUE(Near(Call(ops::kMatMul, {Vector({1, 2}), Counting({2, 2, 2})}),
                   Make(DType::kFloat32, {2, 2}, {4, 7, 16, 19})));
  EXPECT_TRUE(Near(Call(ops::kMatMul, {Counting({2, 2}), Vector({1, 2})}), Vector({2, 8})));
  EXPECT_TRUE(Near(Call(ops::kMatMul, {Vector({1, 2}), Vector({3, 4})}), Single(11)));
}

TEST_P(Linear, MatMulByATranspose) {
  for (int round = 0; round < 40; ++round) {
    const HostTensor a = Noise({2, OneOf({1, 4, 5, 30}), OneOf({0, 1, 15, 70})});
    const HostTensor b = Noise({Uniform(1, 2), OneOf({1, 6, 16, 67, 150}), a.shape[2]});
    const HostTensor bias = Noise({b.shape[1]});
    const HostTensor residual = Noise({2, a.shape[1], b.shape[1]});
    const HostTensor sums = Product(a, Call(ops::kTranspose, {b}, {{0, 2, 1}}), residual.shape);
    ASSERT_TRUE(
        Near(Call(ops::kMatMul, {a, b, bias, residual}, {{ChainOf("add $0 $1; relu %0")}, true}),
             Finished(sums, bias, residual), kTolerance));
  }
}

TEST_P(Linear, MatMulOfOtherTypes) {
  for (DType dtype : {DType::kFloat64, DType::kInt32, DType::kInt64}) {
    const HostTensor a = Counting({2, 9, 5}, dtype);
    const HostTensor b = Counting({2, 5, 71}, dtype);
    EXPECT_EQ(ValuesOf(Call(ops::kMatMul, {a, b})), ValuesOf(Product(a, b, {2, 9, 71})));
  }
}

// These sizes are multiplied in pairs where that pays.
TEST_P(Linear, LargeMatMulIsAccurateForEveryRowAndColumn) {
  for (const auto& [m, k, n] : {std::tuple{67, 200, 140}, {250, 385, 128}}) {
    const HostTensor a = Noise({m, k});
    const HostTensor b = Noise({k, n});
    const HostTensor product = Product(a, b, {m, n});
    const HostTensor bias = Noise({n});
    const HostTensor residual = Noise({m, n});
    ASSERT_TRUE(Near(Call(ops::kMatMul, {a, b, bias, residual}, {ChainOf("add $0 $1; relu %0")}),
                     Finished(product, bias, residual), kTolerance));

    const auto scaled = [](const HostTensor& x, const HostTensor& factors, int power) {
      return Tabulate(DType::kFloat32, x.shape, [&](const Ints& p) {
        return std::ldexp(At(x, p), power * static_cast<int>(At(factors, p)));
      });
    };
    const HostTensor rows = Noise({m, 1}, -60, 60);
    const HostTensor columns = Noise({n}, -40, 40);
    const HostTensor wild = Call(ops::kMatMul, {scaled(a, rows, 1), scaled(b, columns, 1)});
    EXPECT_TRUE(Near(scaled(scaled(wild, rows, -1), columns, -1), product, kTolerance));
    // Large inputs that meet small weights leave the results small beside both norms.
    const HostTensor depths = Noise({k}, -20, 20);
    EXPECT_TRUE(
        Near(Call(ops::kMatMul, {scaled(a, depths, 1),
                                 scaled(b, Make(DType::kFloat32, {k, 1}, ValuesOf(depths)), -1)}),
             product, kTolerance));
  }
}

TEST_P(Linear, LargeMatMulKeepsWholeNumbersAndInfinities) {
  const HostTensor a = Counting({64, 256});
  const HostTensor b = Counting({256, 128});
  EXPECT_TRUE(Near(Call(ops::kMatMul, {a, b}), Product(a, b, {64, 128})));

  const HostTensor x = Noise({64, 256});
  const HostTensor weights = Noise({256, 128});
  x.floats()[300] = weights.floats()[70] = std::numeric_limits<float>::infinity();
  x.floats()[900] = std::numeric_limits<float>::quiet_NaN();
  std::fill_n(x.floats() + 2560, 256, 0.0f);
  EXPECT_TRUE(Near(Call(ops::kMatMul, {x, weights}), Product(x, weights, {64, 128}), kTolerance));
}

TEST(Packing, UnpacksToTheOriginal) {
  for (const Shape& shape : {Shape{5, 17}, Shape{3, 2, 2, 16}, Shape{0, 4}}) {
    const HostTensor weights = Noise(shape);
    EXPECT_TRUE(Near(UnpackPanels(PackPanels(weights)), weights));
  }
}

// A random window problem, with its padding and output sizes worked out from the
// definitions.
struct WindowCase {
  enum Kind { kForward, kTransposed };

  explicit WindowCase(Kind kind, WindowRounding rounding = WindowRounding::kFloor)
      : spatial(static_cast<int>(Uniform(1, 2))) {
    window = {UniformList(spatial, 1, Coin() ? 1 : 3),
              UniformList(spatial, 1, Uniform(0, 3) == 0 ? 3 : 1),
              UniformList(int64_t{2} * spatial, 0, Coin() ? 0 : 3),
              Uniform(0, 2) > 0 ? Padding::kExplicit
              : Coin()          ? Padding::kSameUpper
                                : Padding::kSameLower};
    for (int axis = 0; axis < spatial; ++axis) {
      kernel.push_back(OneOf({1, 1, 2, 3, 3, 5}));
      const int64_t span = (kernel[axis] - 1) * window.dilations[axis] + 1;
      const int64_t stride = window.strides[axis];
      int64_t head = window.pads[axis];
      int64_t tail = window.pads[spatial + axis];
      const int64_t shortest = kind == kForward ? span - head - tail : head + tail + 1;
      const int64_t n =
          std::max(shortest, axis + 1 == spatial && kind == kForward ? OneOf({1, 7, 8, 9, 17, 27})
                                                                     : Uniform(1, 5));
      int64_t count = (n - 1) * stride + span - head - tail;
      if (window.padding != Padding::kExplicit) {
        count = kind == kForward ? (n + stride - 1) / stride : n * stride;
        const int64_t total = std::max<int64_t>(
            kind == kForward ? (count - 1) * stride + span - n : span - stride, 0);
        head = window.padding == Padding::kSameUpper ? total / 2 : total - total / 2;
        tail = total - head;
      } else if (kind == kForward) {
        count = (n + head + tail - span + (rounding == WindowRounding::kFloor ? 0 : stride - 1)) /
                    stride +
                1;
        if (rounding == WindowRounding::kCeilInside && (count - 1) * stride >= n + head) --count;
      }
      in.push_back(n);
      out.push_back(count);
      heads.push_back(head);
      tails.push_back(tail);
    }
  }

  static Shape Around(const Ints& before, const Ints& middle, const Ints& after) {
    Ints sizes = before;
    for (const Ints& part : {middle, after}) sizes.insert(sizes.end(), part.begin(), part.end());
    return ShapeFrom(sizes);
  }

  // Calls visit(taps, position) with the position that each tap of the window at
  // `p` lies over, which has the batch and channel of `p`.
  void ForEachTap(const Ints& p, const std::function<void(const Ints&, const Ints&)>& visit) const {
    Tabulate(DType::kFloat32, ShapeFrom(kernel), [&](const Ints& taps) {
      Ints position = p;
      for (int axis = 0; axis < spatial; ++axis) {
        position[axis + 1] =
            p[axis + 1] * window.strides[axis] + taps[axis] * window.dilations[axis] - heads[axis];
      }
      visit(taps, position);
      return 0;
    });
  }

  static bool Inside(const Ints& position, const Ints& sizes) {
    return std::equal(sizes.begin(), sizes.end(), position.begin() + 1,
                      [](int64_t size, int64_t at) { return at >= 0 && at < size; });
  }

  int spatial;
  Window window;
  Ints kernel, in, out, heads, tails;
};

int64_t Offset(const Shape& shape, const Ints& position) {
  int64_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) offset = offset * shape[axis] + position[axis];
  return offset;
}

// Each product joins a position that windows are counted at with one under a tap.
// The two kinds differ in which of those is the output.
HostTensor Convolved(const WindowCase& c, WindowCase::Kind kind, const HostTensor& x,
                     const HostTensor& weights) {
  const int64_t inputs = weights.shape[weights.rank() - 2];
  const int64_t outputs = weights.shape.back();
  const Shape shape = WindowCase::Around({x.shape[0]}, c.out, {weights.shape[0] * outputs});
  const bool forward = kind == WindowCase::kForward;
  std::vector<double> sums(shape.count());
  Tabulate(DType::kFloat32, WindowCase::Around({x.shape[0]}, forward ? c.out : c.in, {1}),
           [&](const Ints& p) {
             c.ForEachTap(p, [&](const Ints& taps, const Ints& under) {
               if (!WindowCase::Inside(under, forward ? c.in : c.out)) return;
               const float* from = x.floats() + Offset(x.shape, forward ? under : p);
               double* to = sums.data() + Offset(shape, forward ? p : under);
               for (int64_t group = 0; group < weights.shape[0]; ++group) {
                 const float* w = weights.floats() + (group * ShapeFrom(c.kernel).count() +
                                                      Offset(ShapeFrom(c.kernel), taps)) *
                                                         inputs * outputs;
                 for (int64_t i = 0; i < inputs * outputs; ++i) {
                   to[group * outputs + i % outputs] +=
                       double{from[group * inputs + i / outputs]} * w[i];
                 }
               }
             });
             return 0;
           });
  return Make(DType::kFloat32, shape, sums);
}

template <typename Attrs>
void CheckConvolutions(const TypedOperator<Attrs>& op, WindowCase::Kind kind) {
  const bool depthwise = static_cast<const Operator*>(&op) == &ops::kDepthwiseConv;
  for (int round = 0; round < 120; ++round) {
    const WindowCase c(kind);
    const bool by_channel = depthwise || round % 6 == 1;
    const int64_t groups = by_channel ? OneOf({1, 3, 8, 16, 17, 40}) : OneOf({1, 1, 1, 2, 3});
    const int64_t inputs = by_channel ? 1 : OneOf({0, 1, 3, 8, 17, round % 30 == 0 ? 300 : 2});
    const HostTensor x =
        Noise(WindowCase::Around({OneOf({0, 1, 1, 1, 2, 2})}, c.in, {groups * inputs}));
    const HostTensor weights = Noise(WindowCase::Around(
        {groups}, c.kernel, {inputs, by_channel ? 1 : OneOf({1, 5, 16, 17, 50})}));
    const HostTensor sums = Convolved(c, kind, x, weights);
    const HostTensor bias = Noise({sums.shape.back()});
    const HostTensor residual = Noise(sums.shape);
    const HostTensor given =
        !depthwise ? MaybePacked(weights)
                   : Tabulate(DType::kFloat32, WindowCase::Around({}, c.kernel, {groups}),
                              [&](const Ints& p) {
                                return weights.floats()[p.back() * ShapeFrom(c.kernel).count() +
                                                        Offset(ShapeFrom(c.kernel), p)];
                              });
    Attrs attrs;
    attrs.window = c.window;
    SCOPED_TRACE(TypeString(x) + TypeString(weights) + ToString(AttributeVisitor::Write(attrs)));
    ASSERT_TRUE(Near(Call(op, {x, given}, attrs), sums, kTolerance));
    attrs.epilogue = ChainOf("add $0 $1; relu %0");
    ASSERT_TRUE(Near(Call(op, {x, given, bias, residual}, attrs), Finished(sums, bias, residual),
                     kTolerance));
  }
}

TEST_P(Linear, Conv) { CheckConvolutions(ops::kConv, WindowCase::kForward); }
TEST_P(Linear, DepthwiseConv) { CheckConvolutions(ops::kDepthwiseConv, WindowCase::kForward); }
TEST_P(Linear, ConvTranspose) { CheckConvolutions(ops::kConvTranspose, WindowCase::kTransposed); }

// Sizes at which each of Winograd's forms is chosen, with weights that stay in cache or do not.
TEST_P(Linear, WinogradConv) {
  struct Layer {
    Ints image;
    int64_t taps, dilation, inputs, outputs;
  };
  for (const Layer& layer : {Layer{{22, 19}, 3, 1, 33, 40},
                             {{5, 6}, 3, 1, 100, 130},
                             {{14, 13}, 3, 1, 70, 130},
                             {{150}, 3, 1, 48, 33},
                             {{171}, 5, 3, 32, 48},
                             {{130}, 7, 2, 40, 32}}) {
    WindowCase c(WindowCase::kForward);
    c.spatial = static_cast<int>(layer.image.size());
    c.in = c.out = layer.image;
    c.kernel.assign(c.spatial, layer.taps);
    c.heads.assign(c.spatial, layer.taps / 2 * layer.dilation);
    c.window = {Ints(c.spatial, 1), Ints(c.spatial, layer.dilation), {}, Padding::kSameUpper};
    const HostTensor x = Noise(WindowCase::Around({2}, c.in, {layer.inputs}));
    const HostTensor weights =
        Noise(WindowCase::Around({1}, c.kernel, {layer.inputs, layer.outputs}));
    const HostTensor sums = Convolved(c, WindowCase::kForward, x, weights);
    const HostTensor bias = Noise({layer.outputs});
    // One that broadcasts is not added in registers.
    for (const HostTensor& residual : {Noise(sums.shape), Noise({layer.outputs})}) {
      ASSERT_TRUE(Near(Call(ops::kConv, {x, MaybePacked(weights), bias, residual},
                            {{ChainOf("add $0 $1; relu %0")}, c.window}),
                       Finished(sums, bias, residual), 1e-4))
          << TypeString(weights);
    }
  }
}

TEST_P(Linear, Pool) {
  for (int round = 0; round < 200; ++round) {
    const auto kind = static_cast<Pooling>(Uniform(0, 2));
    const auto rounding = static_cast<WindowRounding>(Uniform(0, 2));
    const WindowCase c(WindowCase::kForward, rounding);
    const HostTensor x = Noise(WindowCase::Around(
        {OneOf({0, 1, 1, 2})}, c.in, {OneOf({1, 3, 16, 17, round % 10 == 0 ? 600 : 2})}));
    const HostTensor expected =
        Tabulate(DType::kFloat32, WindowCase::Around({x.shape[0]}, c.out, {x.shape.back()}),
                 [&](const Ints& p) {
                   double largest = std::numeric_limits<float>::lowest();
                   double sum = 0;
                   int divisor = 0;
                   c.ForEachTap(p, [&](const Ints& /*taps*/, const Ints& under) {
                     bool overhangs = false;
                     for (int axis = 0; axis < c.spatial; ++axis) {
                       overhangs |= under[axis + 1] >= c.in[axis] + c.tails[axis];
                     }
                     const bool real = WindowCase::Inside(under, c.in);
                     divisor += kind == Pooling::kAverage ? real : !overhangs;
                     if (!real) return;
                     largest = std::max(largest, At(x, under));
                     sum += At(x, under);
                   });
                   return kind == Pooling::kMax ? largest : sum / std::max(divisor, 1);
                 });
    ASSERT_TRUE(Near(Call(ops::kPool, {x}, {kind, c.kernel, c.window, rounding}), expected,
                     kind == Pooling::kMax ? 0 : kTolerance));
  }
}

TEST(Pooling, SpendsNoTimeOnRowsWithoutPixels) {
  for (const DType dtype : {DType::kFloat32, DType::kUint8}) {
    const HostTensor image = HostTensor::Allocate(dtype, {1, int64_t{1} << 38, 0, 1});
    const HostTensor means = Call(ops::kAdaptivePool, {image, Int64s({4, 1})});
    ASSERT_EQ(means.count(), 4);
    EXPECT_EQ(means.NumberAt(3), 0);
    const PoolAttrs tall = {Pooling::kAverageWithPadding,
                            {1 << 30, 1},
                            {.strides = {1 << 30, 1}, .pads = {0, 8, 0, 8}}};
    EXPECT_THAT(ValuesOf(Call(ops::kPool, {image}, tall)),
                testing::AllOf(testing::SizeIs(256 * 16), testing::Each(0)));
  }
}

}  // namespace
}  // namespace vmexe
