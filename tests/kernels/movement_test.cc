// Operators that move, sample or select elements, against their definitions.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(Movement);

// Of any element size, and now and then empty or large enough for threads.
HostTensor RandomTensor(int64_t shortest = 0) {
  Ints sizes = UniformList(Uniform(1, 4), Uniform(0, 9) == 0 ? shortest : 1, 5);
  if (Coin()) {
    sizes[Uniform(0, std::ssize(sizes) - 1)] = OneOf({16, 17, 35, Uniform(0, 9) == 0 ? 1030 : 8});
  }
  constexpr DType kTypes[] = {DType::kFloat32, DType::kFloat32, DType::kInt8, DType::kUint16,
                              DType::kInt64};
  return Counting(ShapeFrom(sizes), kTypes[Uniform(0, 4)]);
}

// The tensor whose position i along each axis reads position sources[axis][i] of
// `x`, or 7 for -1.
HostTensor Sampled(const HostTensor& x, const std::vector<Ints>& sources) {
  Ints sizes;
  for (const Ints& list : sources) sizes.push_back(std::ssize(list));
  return Tabulate(x.dtype, ShapeFrom(sizes), [&](Ints p) {
    for (size_t axis = 0; axis < p.size(); ++axis) p[axis] = sources[axis][p[axis]];
    return std::ranges::contains(p, -1) ? 7 : At(x, p);
  });
}

std::vector<Ints> Unchanged(const Shape& shape) {
  std::vector<Ints> sources;
  for (int64_t size : shape) {
    Ints& list = sources.emplace_back(size);
    std::ranges::iota(list, 0);
  }
  return sources;
}

TEST_P(Movement, Transpose) {
  for (int round = 0; round < 300; ++round) {
    const HostTensor x = round == 0 ? Noise({3, 70'000}) : RandomTensor();
    const Ints permutation = round == 0 ? Ints{1, 0} : Shuffled(x.rank());
    Ints sizes;
    for (int64_t axis : permutation) sizes.push_back(x.shape[static_cast<int>(axis)]);
    const HostTensor expected = Tabulate(x.dtype, ShapeFrom(sizes), [&](const Ints& p) {
      Ints source(p.size());
      for (size_t i = 0; i < p.size(); ++i) source[permutation[i]] = p[i];
      return At(x, source);
    });
    ASSERT_TRUE(Near(Call(ops::kTranspose, {x}, {permutation}), expected));
  }
}

// range(n)[begin:end:step], by the words of Python's manual.
Ints PythonSlice(int64_t n, __int128 begin, __int128 end, int64_t step) {
  const auto adjust = [&](__int128 index) {
    if (index < 0) index += n;
    if (index < 0) return __int128{step < 0 ? -1 : 0};
    return index >= n ? __int128{step < 0 ? n - 1 : n} : index;
  };
  Ints indices;
  for (__int128 i = adjust(begin); step > 0 ? i < adjust(end) : i > adjust(end); i += step) {
    indices.push_back(static_cast<int64_t>(i));
  }
  return indices;
}

TEST(Slice, FollowsPython) {
  for (int round = 0; round < 4000; ++round) {
    const HostTensor x = RandomTensor();
    Ints axes = Shuffled(x.rank());
    axes.resize(Uniform(0, x.rank()));
    Ints begins, ends, steps;
    std::vector<Ints> sources = Unchanged(x.shape);
    for (int64_t& axis : axes) {
      const int64_t n = x.shape[static_cast<int>(axis)];
      for (Ints* bounds : {&begins, &ends}) {
        bounds->push_back(Uniform(0, 3) == 0 ? OneOf({INT64_MIN, INT64_MAX})
                                             : Uniform(-n - 2, n + 2));
      }
      steps.push_back(OneOf({1, 1, 1, 2, 3, -1, -2, INT64_MIN, INT64_MAX}));
      sources[axis] = PythonSlice(n, begins.back(), ends.back(), steps.back());
      if (Coin()) axis -= x.rank();
    }
    ASSERT_TRUE(
        Near(Call(ops::kSlice, {x, Int64s(begins), Int64s(ends), Int64s(axes), Int64s(steps)}),
             Sampled(x, sources)));
  }
}

TEST(Slice, CountsFromTheClampedBeginInSizeMode) {
  for (int round = 0; round < 2000; ++round) {
    const HostTensor x = RandomTensor();
    const int64_t n = x.shape[0];
    const int64_t begin = OneOf({INT64_MIN, INT64_MAX, Uniform(-n - 2, n + 2), Uniform(0, n)});
    const int64_t size = OneOf({INT64_MIN, INT64_MAX, -1, Uniform(0, n + 2), Uniform(0, n)});
    std::vector<Ints> sources = Unchanged(x.shape);
    sources[0] = PythonSlice(n, begin, INT64_MAX, 1);
    if (size >= 0 && size < std::ssize(sources[0])) sources[0].resize(size);
    ASSERT_TRUE(Near(Call(ops::kSlice, {x, Int64s({begin}), Int64s({size}), kAbsent, Int64s({0})},
                          {SliceMode::kSize}),
                     Sampled(x, sources)));
  }
}

TEST(Split, CutsWhatConcatJoins) {
  for (int round = 0; round < 200; ++round) {
    const HostTensor x = RandomTensor();
    const int axis = static_cast<int>(Uniform(0, x.rank() - 1));
    const int64_t cut = Uniform(0, x.shape[axis]);
    const AxisAttrs attrs = {axis};
    const std::vector<HostTensor> parts =
        Must(TryCall(ops::kSplit, &attrs, {x, Int64s({cut, 0, x.shape[axis] - cut})}, 3));
    std::vector<Ints> sources = Unchanged(x.shape);
    sources[axis].erase(sources[axis].begin(), sources[axis].begin() + cut);
    ASSERT_TRUE(Near(parts[2], Sampled(x, sources)));
    ASSERT_TRUE(Near(Call(ops::kConcat, {parts[0], parts[1], parts[2]}, attrs), x));
  }
}

TEST(Repeat, TileAndExpand) {
  for (int round = 0; round < 100; ++round) {
    const HostTensor x = RandomTensor();
    const Ints repeats = UniformList(x.rank(), round % 10 == 0 ? 0 : 1, 2);
    std::vector<Ints> sources(x.rank());
    Ints wider = {2};
    for (int axis = 0; axis < x.rank(); ++axis) {
      for (int64_t i = 0; i < repeats[axis] * x.shape[axis]; ++i) {
        sources[axis].push_back(i % x.shape[axis]);
      }
      wider.push_back(x.shape[axis] == 1 ? 3 : x.shape[axis]);
    }
    ASSERT_TRUE(Near(Call(ops::kTile, {x, Int64s(repeats)}), Sampled(x, sources)));
    ASSERT_TRUE(Near(Call(ops::kExpand, {x, Int64s(wider)}),
                     Tabulate(x.dtype, ShapeFrom(wider), [&](const Ints& p) { return At(x, p); })));
  }
}

int64_t PaddedSource(PadMode mode, int64_t i, int64_t n) {
  while (i < 0 || i >= n) {
    if (mode == PadMode::kConstant) return -1;
    if (mode == PadMode::kEdge || n == 1) return i < 0 ? 0 : n - 1;
    if (mode == PadMode::kWrap) {
      i += i < 0 ? n : -n;
    } else {
      i = i < 0 ? -i : 2 * (n - 1) - i;
    }
  }
  return i;
}

TEST(Pad, InEveryMode) {
  for (int round = 0; round < 300; ++round) {
    const auto mode = static_cast<PadMode>(Uniform(0, 3));
    const HostTensor x = RandomTensor(mode == PadMode::kConstant ? 0 : 1);
    Ints pads(size_t{2} * x.rank());
    std::vector<Ints> sources(x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t n = x.shape[axis];
      const int64_t head = pads[axis] = Coin() ? 0 : Uniform(n > 2 ? -1 : 0, 4);
      const int64_t tail = pads[x.rank() + axis] = Coin() ? 0 : Uniform(n > 2 ? -1 : 0, 4);
      const int64_t cropped = head < 0;
      for (int64_t i = -head; i < n + tail; ++i) {
        const int64_t source = PaddedSource(mode, i - cropped, n - cropped - (tail < 0));
        sources[axis].push_back(source < 0 ? -1 : source + cropped);
      }
    }
    ASSERT_TRUE(
        Near(Call(ops::kPad, {x, Int64s(pads), Single(7, x.dtype)}, {mode}), Sampled(x, sources)));
  }
}

TEST(Gather, TakesAndChecksIndices) {
  for (int round = 0; round < 300; ++round) {
    const HostTensor x = RandomTensor(1);
    const int axis = static_cast<int>(Uniform(0, x.rank() - 1));
    const int64_t n = x.shape[axis];
    const Ints indices = UniformList(Uniform(0, 5), -n, n - 1);
    std::vector<Ints> sources = Unchanged(x.shape);
    sources[axis] = indices;
    for (int64_t& index : sources[axis]) index = (index + n) % n;
    ASSERT_TRUE(Near(Call(ops::kGather, {x, Int64s(indices)}, {axis}), Sampled(x, sources)));
    ASSERT_TRUE(Fails(StatusOfCall(ops::kGather, {x, Int64s({Coin() ? n : -n - 1})}, {axis}),
                      ErrorKind::kOutOfRange));
  }
}

TEST(ScatterNd, WritesBlocksAndChecksIndices) {
  const HostTensor x = Counting({3, 2});
  EXPECT_TRUE(Near(Call(ops::kScatterNd, {x, Make(DType::kInt32, {1, 1}, {-1}),
                                          Make(DType::kFloat32, {1, 2}, {8, 9})}),
                   Make(DType::kFloat32, {3, 2}, {0, 1, 2, 3, 8, 9})));
  EXPECT_TRUE(Near(Call(ops::kScatterNd, {x, Int64s({1, 0}), Single(9)}),
                   Make(DType::kFloat32, {3, 2}, {0, 1, 9, 3, 4, 5})));
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kScatterNd, {x, Int64s({1, 2}), Single(9)}), ErrorKind::kOutOfRange));
}

TEST_P(Movement, ResizeLinearly) {
  for (int round = 0; round < 60; ++round) {
    const HostTensor x = Noise({2, Uniform(1, 6), Uniform(1, 6), OneOf({1, 3, 16, 19})});
    const Shape shape = {2, Uniform(0, 9), Uniform(1, 9), x.shape[3]};
    const HostTensor expected = Tabulate(DType::kFloat32, shape, [&](const Ints& p) {
      const auto weight = [&](int axis, int64_t i) {
        const auto n = static_cast<double>(x.shape[axis]);
        const double centre = std::clamp(
            (static_cast<double>(p[axis]) + 0.5) * n / static_cast<double>(shape[axis]) - 0.5, 0.0,
            n - 1);
        return std::max(1 - std::abs(centre - static_cast<double>(i)), 0.0);
      };
      double sum = 0;
      for (int64_t i = 0; i < x.shape[1]; ++i) {
        for (int64_t j = 0; j < x.shape[2]; ++j) {
          sum += weight(1, i) * weight(2, j) * At(x, {p[0], i, j, p[3]});
        }
      }
      return sum;
    });
    ASSERT_TRUE(Near(Call(ops::kResize, {x, kAbsent, Int64s({shape[2], shape[1]})},
                          {.interpolation = Interpolation::kLinear, .axes = {2, 1}}),
                     expected, 1e-6));
  }
}

TEST(Resize, NearestUsesTheGivenScale) {
  const ResizeAttrs attrs = {.coordinates = Coordinates::kAsymmetric,
                             .rounding = NearestRounding::kFloor};
  EXPECT_TRUE(Near(Call(ops::kResize, {Counting({2, 3}, DType::kUint8), Vector({2, 1.25})}, attrs),
                   Sampled(Counting({2, 3}, DType::kUint8), {{0, 0, 1, 1}, {0, 0, 1}})));
}

TEST(TopK, RanksLongRows) {
  for (int round = 0; round < 40; ++round) {
    const int64_t spread = OneOf({2, 100000});
    const HostTensor x = Tabulate(DType::kFloat32, {Uniform(64, 3000)},
                                  [&](const Ints& /*p*/) { return Uniform(-spread, spread); });
    for (const float special : {-INFINITY, INFINITY, -0.0f}) x.floats()[Uniform(0, 63)] = special;
    Ints order = Unchanged(x.shape)[0];
    std::ranges::stable_sort(order,
                             [&](int64_t a, int64_t b) { return x.floats()[a] > x.floats()[b]; });
    order.resize(OneOf({2, 50, x.count() / 2, x.count()}));
    const TopKAttrs attrs = {0, true, false};
    ASSERT_TRUE(Near(Must(TryCall(ops::kTopK, &attrs, {x, Int64s({std::ssize(order)})}))[1],
                     Int64s(order)));
  }
}

TEST(TopK, IsAStableSort) {
  for (int round = 0; round < 300; ++round) {
    const HostTensor x = Tabulate(Coin() ? DType::kFloat32 : DType::kInt16, {Uniform(0, 40), 2},
                                  [](const Ints& /*p*/) { return Uniform(-4, 4); });
    const TopKAttrs attrs = {0, Coin(), Coin()};
    const int64_t k = Uniform(0, x.shape[0]);
    std::vector<Ints> orders(2, Unchanged(x.shape)[0]);
    for (int column = 0; column < 2; ++column) {
      if (attrs.prefer_last) std::ranges::reverse(orders[column]);
      std::ranges::stable_sort(orders[column], [&](int64_t a, int64_t b) {
        return (attrs.largest ? -1 : 1) * (At(x, {a, column}) - At(x, {b, column})) < 0;
      });
    }
    const std::vector<HostTensor> results = Must(TryCall(ops::kTopK, &attrs, {x, Int64s({k})}));
    ASSERT_TRUE(Near(results[1], Tabulate(DType::kInt64, {k, 2},
                                          [&](const Ints& p) { return orders[p[1]][p[0]]; })));
    ASSERT_TRUE(Near(results[0], Tabulate(x.dtype, {k, 2}, [&](const Ints& p) {
                       return At(x, {orders[p[1]][p[0]], p[1]});
                     })));
  }
}

TEST(NonZero, ListsPositionsInOrder) {
  EXPECT_TRUE(Near(Call(ops::kNonZero, {Make(DType::kBool, {2, 3}, {0, 1, 0, 1, 0, 1})}),
                   Make(DType::kInt64, {2, 3}, {0, 1, 1, 1, 0, 2})));
  EXPECT_EQ(Call(ops::kNonZero, {Vector({0, 0}, DType::kBool)}).shape, Shape({1, 0}));
}

}  // namespace
}  // namespace vmexe
