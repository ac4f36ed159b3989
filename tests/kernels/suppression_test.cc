// Non-maximum suppression against a naive greedy walk.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(Suppression);

float Iou(const float* a, const float* b) {
  float intersection = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const float low = std::max(std::min(a[axis], a[axis + 2]), std::min(b[axis], b[axis + 2]));
    const float high = std::min(std::max(a[axis], a[axis + 2]), std::max(b[axis], b[axis + 2]));
    intersection *= std::max(high - low, 0.0f);
  }
  const auto area = [](const float* box) {
    return std::abs((box[2] - box[0]) * (box[3] - box[1]));
  };
  const float both = area(a) + area(b) - intersection;
  return both > 0 ? intersection / both : 0;
}

// Small integers, so that scores tie and overlaps hit the threshold exactly.
HostTensor Grid(const Shape& shape, int64_t low, int64_t high) {
  return Tabulate(DType::kFloat32, shape, [&](const Ints& /*p*/) { return Uniform(low, high); });
}

TEST_P(Suppression, MatchesTheOnnxRule) {
  for (int round = 0; round < 1000; ++round) {
    const int64_t count = round % 100 == 0 ? 900 : OneOf({0, 1, 2, 15, 16, 17, 40, 70});
    const HostTensor boxes = Grid({Uniform(1, 2), count, 4}, 0, OneOf({3, 12, 100}));
    const HostTensor scores = Grid({boxes.shape[0], Uniform(0, 3), count}, -3, 9);
    const int64_t limit = OneOf({-1, 0, 1, 5, 1000, INT64_MAX});
    const float threshold = static_cast<float>(Uniform(0, 4)) / 4;
    const bool filtered = Coin();
    std::vector<double> rows;
    for (int64_t problem = 0; problem < scores.shape.Count(0, 2); ++problem) {
      const int64_t batch = problem / scores.shape[1];
      const float* score = scores.floats() + problem * count;
      const float* box = boxes.floats() + batch * count * 4;
      Ints order(count);
      std::ranges::iota(order, 0);
      std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return score[a] > score[b]; });
      Ints kept;
      for (int64_t i : order) {
        const bool covered = std::ranges::any_of(
            kept, [&](int64_t j) { return Iou(box + 4 * i, box + 4 * j) > threshold; });
        if (covered || std::ssize(kept) >= limit || (filtered && score[i] <= 0)) continue;
        kept.push_back(i);
        for (int64_t value : {batch, problem % scores.shape[1], i}) {
          rows.push_back(static_cast<double>(value));
        }
      }
    }
    ASSERT_TRUE(Near(Call(ops::kNms, {boxes, scores, Int64s({limit}), Single(threshold),
                                      filtered ? Single(0) : kAbsent}),
                     Make(DType::kInt64, {std::ssize(rows) / 3, 3}, rows)));
  }
}

TEST_P(Suppression, RanksEveryKindOfScore) {
  const HostTensor apart =
      Tabulate(DType::kFloat32, {1, 6, 4}, [](const Ints& p) { return 2 * p[1] + p[2] / 2; });
  const HostTensor scores =
      Make(DType::kFloat32, {1, 1, 6}, {NAN, -INFINITY, -0.0, INFINITY, 0.0, NAN});
  const auto order = [&](const std::optional<HostTensor>& threshold) {
    return Call(ops::kGather,
                {Call(ops::kNms, {apart, scores, Int64s({9}), kAbsent, threshold}),
                 Single(2, DType::kInt64)},
                {1});
  };
  EXPECT_TRUE(Near(order(kAbsent), Int64s({3, 2, 4, 1, 0, 5})));
  EXPECT_TRUE(Near(order(Single(-INFINITY)), Int64s({3, 2, 4})));
  EXPECT_TRUE(Near(order(Single(NAN)), Int64s({})));
}

// Rows are a class, a score and four corners.
TEST_P(Suppression, MatchesTheRelayRule) {
  for (int round = 0; round < 1000; ++round) {
    const int64_t length = round % 100 == 0 ? 900 : OneOf({0, 1, 2, 17, 40, 70});
    const int64_t reach = OneOf({3, 12, 100});
    const HostTensor rows = Tabulate(DType::kFloat32, {1, length, 6}, [&](const Ints& p) {
      return p[2] < 2 ? Uniform(-1, p[2] == 0 ? 2 : 30) : Uniform(0, reach);
    });
    const int64_t count = Uniform(length / 2, length);
    const int64_t limit = OneOf({-1, -1, 0, 1, 5});
    const float threshold = static_cast<float>(Uniform(0, 4)) / 4;
    const SuppressRowsAttrs attrs = {{OneOf({0, -1})}, 2, OneOf({-1, 0, 9}), Coin()};
    const auto row = [&](int64_t i) { return rows.floats() + 6 * i; };
    std::vector<double> places(length, -1);
    std::iota(places.begin(), places.begin() + count, 0);
    if (threshold > 0) {
      std::stable_sort(places.begin(), places.begin() + count,
                       [&](int64_t a, int64_t b) { return row(a)[1] > row(b)[1]; });
    }
    std::vector<const float*> accepted;
    for (int64_t place = 0; threshold > 0 && place < count; ++place) {
      const float* box = row(static_cast<int64_t>(places[place]));
      const auto suppresses = [&](const float* other) {
        const bool comparable = attrs.class_column < 0 ||
                                (other[0] >= 0 && (attrs.across_classes || other[0] == box[0]));
        return comparable && Iou(box + 2, other + 2) >= threshold;
      };
      if ((attrs.top_k > 0 && place >= attrs.top_k) || std::ssize(accepted) == limit ||
          (box[1] > 0 && std::ranges::any_of(accepted, suppresses))) {
        places[place] = -1;
      } else if (box[1] > 0) {
        accepted.push_back(box);
      }
    }
    ASSERT_TRUE(Near(Call(ops::kSuppressRows,
                          {rows, Int64s({count}), Int64s({limit}), Single(threshold)}, attrs),
                     Make(DType::kInt32, {1, length}, places)));
  }
}

TEST(Nms, RefusesAThresholdOutsideItsRange) {
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kNms, {Noise({1, 2, 4}), Noise({1, 1, 2}), Int64s({2}), Single(1.5)}),
            ErrorKind::kOutOfRange));
}

}  // namespace
}  // namespace vmexe
