// Operators that work along one axis choose their way by the lengths of that axis and of those
// around it. These tests try all the ways, against the definitions.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(Lines);

// As [outer, length, inner].
Shape RandomLines() {
  const int64_t length = OneOf({1, 2, 3, 4, 9, 16, 17, 40, 97, 130, 600});
  const int64_t inner = OneOf({1, 1, 1, 2, 3, 7, 8, 19, 70, length < 40 ? 1100 : 5});
  return {length * inner > 2000 ? Uniform(1, 2) : OneOf({1, 5, 16, length * inner < 20 ? 300 : 2}),
          length, inner};
}

DType RandomType() {
  constexpr DType kTypes[] = {DType::kFloat32, DType::kFloat32, DType::kFloat64, DType::kInt64,
                              DType::kInt32,   DType::kUint8,   DType::kInt16};
  return kTypes[Uniform(0, std::ssize(kTypes) - 1)];
}

HostTensor WholeNumbers(DType dtype, const Shape& shape, int64_t most) {
  return Tabulate(dtype, shape,
                  [&](const Ints& /*p*/) { return Uniform(IsUnsigned(dtype) ? 0 : -most, most); });
}

// The tensor in which each line is what `map` makes of that line of `x`.
template <typename Map>
HostTensor MapLines(const HostTensor& x, DType dtype, int64_t length, const Map& map) {
  const AxisSplit split(x.shape, 1);
  const std::vector<double> all = ValuesOf(x);
  std::vector<double> results(split.outer * length * split.inner);
  std::vector<double> line(split.length);
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (int64_t inner = 0; inner < split.inner; ++inner) {
      for (int64_t i = 0; i < split.length; ++i)
        line[i] = all[(outer * split.length + i) * split.inner + inner];
      const std::vector<double> mapped = map(line);
      for (int64_t i = 0; i < length; ++i)
        results[(outer * length + i) * split.inner + inner] = mapped[i];
    }
  }
  return Make(dtype, {split.outer, length, split.inner}, results);
}

TEST_P(Lines, TopKIsAStableSort) {
  for (int round = 0; round < 150; ++round) {
    const HostTensor x = WholeNumbers(RandomType(), RandomLines(), OneOf({1, 120}));
    for (int i = 0; x.dtype == DType::kFloat32 && i < round % 3; ++i)
      x.floats()[Uniform(0, x.count() - 1)] = NAN;
    const TopKAttrs attrs = {1, Coin(), Coin()};
    const int64_t count = std::min(x.shape[1], OneOf({1, 1, 2, 5, 16, 17, 200}));
    const auto order = [&](const std::vector<double>& line) {
      const auto key = [&](double i) {
        const double value = line[static_cast<size_t>(i)];
        return std::pair{(std::isnan(value) ? 1e9 : value) * (attrs.largest ? -1 : 1),
                         attrs.prefer_last ? -i : i};
      };
      std::vector<double> places(line.size());
      std::ranges::iota(places, 0);
      std::ranges::sort(places, [&](double a, double b) { return key(a) < key(b); });
      return places;
    };
    const std::vector<HostTensor> results = Must(TryCall(ops::kTopK, &attrs, {x, Int64s({count})}));
    ASSERT_TRUE(Near(results[1], MapLines(x, DType::kInt64, count, order)));
    ASSERT_TRUE(Near(results[0], Call(ops::kGatherElements, {x, results[1]}, {1})));
  }
}

TEST_P(Lines, Reduce) {
  for (int round = 0; round < 100; ++round) {
    const DType dtype = RandomType();
    const bool sums = SizeOf(dtype) > 1 && Coin();
    const HostTensor x = WholeNumbers(dtype, RandomLines(), 50);
    ASSERT_TRUE(
        Near(Call(ops::kReduce, {x, Int64s({1})}, {sums ? Reduction::kSum : Reduction::kMin, true}),
             MapLines(x, dtype, 1, [&](const std::vector<double>& line) {
               return std::vector{sums ? std::reduce(line.begin(), line.end())
                                       : *std::ranges::min_element(line)};
             })));
  }
}

TEST_P(Lines, Softmax) {
  for (int round = 0; round < 60; ++round) {
    const HostTensor x = Noise(RandomLines(), -9, 9);
    const bool log = Coin();
    ASSERT_TRUE(Near(Call(ops::kSoftmax, {x}, {1, log}),
                     MapLines(x, x.dtype, x.shape[1],
                              [&](std::vector<double> line) {
                                double sum = 0;
                                for (double value : line) sum += std::exp(value);
                                for (double& value : line)
                                  value = log ? value - std::log(sum) : std::exp(value) / sum;
                                return line;
                              }),
                     2e-6));
  }
}

TEST(Cumulate, SumsEitherWay) {
  for (int round = 0; round < 100; ++round) {
    const HostTensor x = WholeNumbers(Coin() ? DType::kFloat32 : DType::kInt64,
                                      round == 0 ? Shape{1, 70'000, 1} : RandomLines(), 50);
    const CumulateAttrs attrs = {Cumulation::kSum, Coin(), Coin()};
    ASSERT_TRUE(Near(Call(ops::kCumulate, {x, Int64s({1})}, attrs),
                     MapLines(x, x.dtype, x.shape[1], [&](std::vector<double> line) {
                       if (attrs.reverse) std::ranges::reverse(line);
                       attrs.exclusive
                           ? std::exclusive_scan(line.begin(), line.end(), line.begin(), 0.0)
                           : std::partial_sum(line.begin(), line.end(), line.begin());
                       if (attrs.reverse) std::ranges::reverse(line);
                       return line;
                     })));
  }
}

TEST_P(Lines, TransposeAtEveryTileEdge) {
  for (int round = 0; round < 150; ++round) {
    const auto side = [] { return OneOf({2, 3, 4, 5, 8, 15, 16, 17, 33, 64, 67, 150}); };
    const HostTensor x = WholeNumbers(RandomType(), {Uniform(1, 2), side(), side()}, 120);
    ASSERT_TRUE(Near(Call(ops::kTranspose, {x}, {{0, 2, 1}}),
                     Tabulate(x.dtype, {x.shape[0], x.shape[2], x.shape[1]},
                              [&](const Ints& p) { return At(x, {p[0], p[2], p[1]}); })));
  }
}

}  // namespace
}  // namespace vmexe
