// Reductions, softmax, norms and recurrent layers against their definitions.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(Statistics);

// One long axis among short ones.
Shape RandomShape(int64_t shortest) {
  Ints sizes = UniformList(Uniform(0, 3), shortest, 3);
  sizes.insert(sizes.begin() + Uniform(0, std::ssize(sizes)),
               OneOf({1, 5, 15, 16, 17, 64, 67, 129, 257}));
  return ShapeFrom(sizes);
}

// The elements that share all of `p` but `axes`.
std::vector<double> Fibre(const HostTensor& x, const Ints& p, const Ints& axes) {
  Ints sizes;
  for (int64_t axis : axes) sizes.push_back(x.shape[static_cast<int>(axis)]);
  Ints position = p;
  return ValuesOf(Tabulate(DType::kFloat64, ShapeFrom(sizes), [&](const Ints& inner) {
    for (size_t i = 0; i < axes.size(); ++i) position[axes[i]] = inner[i];
    return At(x, position);
  }));
}

double Reduced(Reduction kind, const std::vector<double>& values) {
  double result = kind == Reduction::kProduct ? 1
                  : kind == Reduction::kMin   ? INFINITY
                  : kind == Reduction::kMax   ? -INFINITY
                                              : 0;
  for (double value : values) {
    if (kind == Reduction::kMin || kind == Reduction::kMax) {
      result = kind == Reduction::kMin ? std::min(result, value) : std::max(result, value);
    } else {
      result = kind == Reduction::kProduct ? result * value : result + value;
    }
  }
  return kind == Reduction::kMean ? result / static_cast<double>(values.size()) : result;
}

TEST_P(Statistics, ReduceOverAnyAxes) {
  for (int round = 0; round < 300; ++round) {
    const auto kind = static_cast<Reduction>(Uniform(0, 4));
    const HostTensor x = Noise(RandomShape(round % 10 == 0 ? 0 : 1), 0.99f, 1.01f);
    Ints axes = Shuffled(x.rank());
    axes.resize(Uniform(0, x.rank()));
    Shape shape = x.shape;
    for (int64_t axis : axes) shape[static_cast<int>(axis)] = 1;
    ASSERT_TRUE(Near(Call(ops::kReduce, {x, Int64s(axes)}, {kind, true}),
                     Tabulate(DType::kFloat32, shape,
                              [&](const Ints& p) { return Reduced(kind, Fibre(x, p, axes)); }),
                     1e-5));
  }
}

TEST_P(Statistics, LongSumsStayAccurate) {
  for (const Shape& shape : {Shape{400'001, 1}, Shape{40'000, 5}}) {
    const HostTensor x = Noise(shape, 0, 1);
    EXPECT_TRUE(Near(
        Call(ops::kReduce, {x, Int64s({0})}),
        Tabulate(DType::kFloat32, {shape[1]},
                 [&](const Ints& p) { return Reduced(Reduction::kSum, Fibre(x, {0, p[0]}, {0})); }),
        1e-6));
  }
}

TEST_P(Statistics, ExtremesLetNanThrough) {
  for (int place = 0; place < 70; ++place) {
    const HostTensor x = Noise({70});
    x.floats()[place] = NAN;
    ASSERT_TRUE(Near(Call(ops::kReduce, {x}, {Reduction::kMax}), Single(NAN)));
    ASSERT_TRUE(Near(Call(ops::kReduce, {x}, {Reduction::kMin}), Single(NAN)));
  }
}

TEST(IntegerReduce, KeepsItsType) {
  const HostTensor x = Make(DType::kInt32, {2, 2}, {-3, 0, 5, 2});
  EXPECT_TRUE(Near(Call(ops::kReduce, {x, Int64s({1})}, {Reduction::kMean}),
                   Vector({-1, 3}, DType::kInt32)));
  EXPECT_TRUE(
      Near(Call(ops::kReduce, {x, Int64s({0})}, {Reduction::kMax}), Vector({5, 2}, DType::kInt32)));
  EXPECT_TRUE(Near(Call(ops::kReduce, {Vector({}, DType::kInt8)}, {Reduction::kMin}),
                   Single(127, DType::kInt8)));
}

TEST_P(Statistics, SoftmaxOverAnyAxis) {
  for (int round = 0; round < 60; ++round) {
    const HostTensor x = Noise(RandomShape(round % 10 == 0 ? 0 : 1), 90, 100);
    const SoftmaxAttrs attrs = {Uniform(0, x.rank() - 1), Coin()};
    const HostTensor expected = Tabulate(DType::kFloat32, x.shape, [&](const Ints& p) {
      double sum = 0;
      for (double value : Fibre(x, p, {attrs.axis})) sum += std::exp(value);
      return attrs.log ? At(x, p) - std::log(sum) : std::exp(At(x, p)) / sum;
    });
    ASSERT_TRUE(Near(Call(ops::kSoftmax, {x}, attrs), expected, 1e-6));
  }
}

TEST_P(Statistics, NormalizeSurvivesALargeMean) {
  for (int64_t length : {0, 2, 15, 16, 17, 100}) {
    const HostTensor x = Noise({5, 2, length}, 99, 101);
    const HostTensor scale = Noise({length});
    const NormalizeAttrs attrs = {{ChainOf("multiply $0 $1")}, 1, 1e-2f, Coin()};
    const HostTensor expected = Tabulate(DType::kFloat32, x.shape, [&](const Ints& p) {
      std::vector<double> row = Fibre(x, p, {1, 2});
      const double mean = attrs.center ? Reduced(Reduction::kMean, row) : 0;
      for (double& value : row) value = std::pow(value - mean, 2);
      return (At(x, p) - mean) / std::sqrt(Reduced(Reduction::kMean, row) + attrs.epsilon) *
             At(scale, p);
    });
    ASSERT_TRUE(Near(Call(ops::kNormalize, {x, scale}, attrs), expected, 5e-5));
  }
}

using Row = std::vector<double>;

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

struct RecurrentCase {
  explicit RecurrentCase(int gates) : width(gates * units), lengths(UniformList(batch, 0, steps)) {}

  // row * weights + bias, for one direction.
  Row Affine(const Row& row, const HostTensor& weights, int64_t direction, int half) const {
    return ValuesOf(Tabulate(DType::kFloat64, {width}, [&](const Ints& p) {
      double sum = At(bias, {direction, half * width + p[0]});
      for (int64_t i = 0; i < std::ssize(row); ++i) {
        sum += row[i] * At(weights, {direction, i, p[0]});
      }
      return sum;
    }));
  }

  // `advance` takes the input's products and updates the two states.
  void Check(const std::vector<HostTensor>& actual,
             const std::function<void(const Row&, int64_t, Row&, Row&)>& advance) const {
    std::vector<Row> expected = {Row(steps * directions * batch * units), {}, {}};
    for (int64_t lane = 0; lane < directions * batch; ++lane) {
      const int64_t d = lane / batch;
      const int64_t length = lengths[lane % batch];
      Row h = Fibre(hidden, {d, lane % batch, 0}, {2});
      Row c = Fibre(cell, {d, lane % batch, 0}, {2});
      for (int64_t i = 0; i < length; ++i) {
        const int64_t t = direction == Direction::kReverse || d == 1 ? length - 1 - i : i;
        advance(Affine(Fibre(x, {t, lane % batch, 0}, {2}), input_weights, d, 0), d, h, c);
        std::copy(h.begin(), h.end(),
                  expected[0].begin() + (t * directions * batch + lane) * units);
      }
      if (length == 0) h = c = Row(units);
      expected[1].insert(expected[1].end(), h.begin(), h.end());
      expected[2].insert(expected[2].end(), c.begin(), c.end());
    }
    for (size_t i = 0; i < actual.size(); ++i) {
      ASSERT_TRUE(
          Near(actual[i],
               Make(DType::kFloat32, i == 0 ? Shape{steps, directions, batch, units} : hidden.shape,
                    expected[i]),
               1e-5));
    }
  }

  Direction direction = static_cast<Direction>(Uniform(0, 2));
  int64_t directions = direction == Direction::kBoth ? 2 : 1;
  int64_t steps = OneOf({0, 1, 4, 25});
  int64_t batch = OneOf({0, 1, 1, 3});
  int64_t units = OneOf({1, 7, 16, 21});
  int64_t width;
  Ints lengths;
  HostTensor x = Noise({steps, batch, 5});
  HostTensor input_weights = Noise({directions, 5, width});
  HostTensor hidden_weights = Noise({directions, units, width}, -0.3f, 0.3f);
  HostTensor bias = Noise({directions, 2 * width});
  HostTensor hidden = Noise({directions, batch, units});
  HostTensor cell = Noise(hidden.shape);
};

TEST_P(Statistics, Lstm) {
  for (int round = 0; round < 30; ++round) {
    const RecurrentCase r(kLstmGates);
    const LstmAttrs attrs = {{r.direction}};
    r.Check(Must(TryCall(ops::kLstm, &attrs,
                         {r.x, r.input_weights, r.hidden_weights, r.bias, Int64s(r.lengths),
                          r.hidden, r.cell})),
            [&](const Row& from_x, int64_t d, Row& h, Row& c) {
              const Row from_h = r.Affine(h, r.hidden_weights, d, 1);
              for (int64_t u = 0; u < r.units; ++u) {
                const auto gate = [&](int g) {
                  return from_x[g * r.units + u] + from_h[g * r.units + u];
                };
                c[u] = Logistic(gate(2)) * c[u] + Logistic(gate(0)) * std::tanh(gate(3));
                h[u] = Logistic(gate(1)) * std::tanh(c[u]);
              }
            });
  }
}

TEST_P(Statistics, Gru) {
  for (int round = 0; round < 40; ++round) {
    const RecurrentCase r(kGruGates);
    const GruAttrs attrs = {{r.direction}, Coin()};
    r.Check(Must(TryCall(
                ops::kGru, &attrs,
                {r.x, r.input_weights, r.hidden_weights, r.bias, Int64s(r.lengths), r.hidden})),
            [&](const Row& from_x, int64_t d, Row& h, Row& /*c*/) {
              const Row from_h = r.Affine(h, r.hidden_weights, d, 1);
              const auto gate = [&](int g, int64_t u) {
                return Logistic(from_x[g * r.units + u] + from_h[g * r.units + u]);
              };
              Row reset = h;
              for (int64_t u = 0; u < r.units; ++u) reset[u] *= gate(1, u);
              const Row from_reset = r.Affine(reset, r.hidden_weights, d, 1);
              for (int64_t u = 0, i = 2 * r.units; u < r.units; ++u, ++i) {
                h[u] = gate(0, u) * h[u] +
                       (1 - gate(0, u)) *
                           std::tanh(from_x[i] + (attrs.reset_after_product ? gate(1, u) * from_h[i]
                                                                            : from_reset[i]));
              }
            });
  }
}

TEST(Recurrent, RefusesALengthBeyondTheSequence) {
  EXPECT_TRUE(Fails(StatusOfCall(ops::kGru, {Noise({2, 1, 1}), Noise({1, 1, 3}), Noise({1, 1, 3}),
                                             kAbsent, Int64s({3})}),
                    ErrorKind::kOutOfRange));
}

}  // namespace
}  // namespace vmexe
