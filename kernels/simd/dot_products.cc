// Otherwise GCC moves the sums between registers around each dot product.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-ter", "no-tree-coalesce-vars")
#endif

#include "kernels/simd/dot_products.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/tensor.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/dot_products.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

constexpr int kMaxRows = 8;  // More would run out of registers for their addresses.
constexpr int kMaxVectors = kRegisters / 8;

// A tile needs registers for its sums, one row of B and one word of A.
template <typename Arithmetic>
constexpr int MaxRows(int vectors) {
  constexpr int kFactor = sizeof(typename Arithmetic::Factor) / sizeof(Vec);
  return std::clamp((kRegisters + 1 - kFactor * (2 + vectors)) / vectors, 1, kMaxRows);
}

// A few vectors of columns.
struct Strip {
  int64_t column;
  int64_t last_lanes;  // In the last vector.
  // The weights that come next are fetched meanwhile: so many words for each step of a tile.
  const float* upcoming;
  int64_t upcoming_step;
  int64_t mild_steps = 0;
};

template <typename Arithmetic>
concept HasMildForm = requires { typename Arithmetic::Mild; };
constexpr int kMinRowsToSort = 3;  // For fewer, looking at the weights costs more than it saves.

HWY_INLINE const float* FirstRowOfB(const DotProduct& p, int64_t column) {
  const int64_t lane = kLanes == kPanelWidth ? 0 : column % kPanelWidth;
  return p.b.data + (column - lane) * p.b.depth + lane;
}

template <typename Visit>
HWY_INLINE void ForEachStep(const DotProduct& p, const Visit& visit) {
  int64_t in_b = 0;
  for (int64_t segment = 0; segment < p.segments; ++segment) {
    int64_t in_a = p.offsets[segment];
    for (const int64_t end = in_a + p.segment_length; in_a < end; ++in_a, in_b += kPanelWidth)
      visit(DotStep{in_a, in_b});
  }
}

// Lists first the steps whose weights are all mild, and counts them. Most are, in real models.
template <typename Mild, int kVectors>
int64_t SortSteps(const DotProduct& given, int64_t column) {
  const DotProduct p = given;
  const auto limit = static_cast<int16_t>(INT16_MAX / p.byte_bound);
  const float* b[kVectors];
  for (int i = 0; i < kVectors; ++i) b[i] = FirstRowOfB(p, column + i * kLanes);
  DotStep* mild = p.steps;
  DotStep* strong = p.steps + p.b.depth;
  ForEachStep(p, [&](DotStep step) VMEXE_SIMD_LAMBDA {
    auto strengths = Mild::Strengths(Whole::Load(b[0] + step.in_b));
    Unrolled<kVectors - 1>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
      strengths = hn::Max(strengths, Mild::Strengths(Whole::Load(b[kVector + 1] + step.in_b)));
    });
    // Without a branch, which could not be predicted.
    const bool is_mild = Mild::AreMild(strengths, limit);
    *mild = strong[-1] = step;
    mild += is_mild;
    strong -= !is_mild;
  });
  return mild - p.steps;
}

template <typename Arithmetic, int kRows, int kVectors>
HWY_INLINE void AddStep(const float* const* a, const float* const* b, DotStep step, Strip& strip,
                        Vec* sums) {
  if constexpr (kVectors == kMaxVectors) {
    __builtin_prefetch(strip.upcoming, 0, 2);
    if constexpr (kLanes == kPanelWidth) __builtin_prefetch(strip.upcoming + kPanelWidth, 0, 2);
    strip.upcoming += strip.upcoming_step;
  }
  typename Arithmetic::Factor weights[kVectors] = {};
  Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
    weights[kVector] = Arithmetic::Right(Whole::Load(b[kVector] + step.in_b));
  });
  Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
    const auto word = Arithmetic::Left(Splat(a[kRow][step.in_a]));
    Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
      Vec& sum = sums[kRow * kVectors + kVector];
      sum = Arithmetic::MulAdd(word, weights[kVector], sum);
    });
  });
}

template <typename Arithmetic, int kRows, int kVectors>
HWY_INLINE void AddProducts(const DotProduct& p, Strip& strip, int64_t row, Vec* sums) {
  const float* a[kRows];
  const float* b[kVectors];
  Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA { a[kRow] = p.starts[row + kRow]; });
  Unrolled<kVectors>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
    b[kVector] = FirstRowOfB(p, strip.column + kVector * kLanes);
  });
  if constexpr (HasMildForm<Arithmetic> && kRows >= kMinRowsToSort) {
    const std::span steps(p.steps, p.b.depth);
    for (const DotStep& step : steps.first(strip.mild_steps))
      AddStep<typename Arithmetic::Mild, kRows, kVectors>(a, b, step, strip, sums);
    for (const DotStep& step : steps.subspan(strip.mild_steps))
      AddStep<Arithmetic, kRows, kVectors>(a, b, step, strip, sums);
  } else {
    ForEachStep(p, [&](DotStep step) VMEXE_SIMD_LAMBDA {
      AddStep<Arithmetic, kRows, kVectors>(a, b, step, strip, sums);
    });
  }
}

template <typename Arithmetic, int kRows, int kVectors>
void MultiplyTiles(const DotProduct& p, Strip& given, int64_t row, int64_t tiles) {
  constexpr bool kFinishes = !std::is_base_of_v<ByteArithmetic, Arithmetic>;
  Strip strip = given;
  const Partial last(strip.last_lanes);
  const int64_t stride = p.out_stride;
  Vec sums[kRows * kVectors];
  // Calls visit(sum, its place, access) for a tile whose first row is at `first`.
  const auto for_each = [&](auto* first, int64_t step, const auto& visit) VMEXE_SIMD_LAMBDA {
    first += strip.column;
    Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
      Unrolled<kVectors - 1>([&]<int kVector>() VMEXE_SIMD_LAMBDA {
        visit(sums[kRow * kVectors + kVector], first + kVector * kLanes, Whole());
      });
      visit(sums[(kRow + 1) * kVectors - 1], first + (kVectors - 1) * kLanes, last);
      if (step != 0) first = Opaque(first + step);
    });
  };
  for (; tiles > 0; --tiles, row += kRows) {
    if (kFinishes && p.bias == nullptr) {
      Unrolled<kRows * kVectors>([&]<int kIndex>()
                                     VMEXE_SIMD_LAMBDA { sums[kIndex] = hn::Zero(kFloats); });
    } else {
      for_each(p.bias, 0, [](Vec& sum, const float* at, auto access) VMEXE_SIMD_LAMBDA {
        sum = access.Load(at);
      });
    }
    if constexpr (kFinishes) {
      // The loads and stores at the end would each wait for their line.
      const float* lines = p.finish.residual != nullptr ? p.finish.residual : p.out;
      for_each(lines + row * stride, stride,
               [](Vec& /*sum*/, const float* at, auto /*access*/)
                   VMEXE_SIMD_LAMBDA { __builtin_prefetch(at, 1); });
    }
    AddProducts<Arithmetic, kRows, kVectors>(p, strip, row, sums);
    if constexpr (kFinishes) {
      if (p.finish.residual != nullptr) {
        for_each(p.finish.residual + row * stride, stride,
                 [](Vec& sum, const float* at, auto access)
                     VMEXE_SIMD_LAMBDA { sum += access.Load(at); });
      }
      Activate<kRows * kVectors>(p.finish.activation, sums);
    }
    for_each(p.out + row * stride, stride,
             [](Vec& sum, float* at, auto access) VMEXE_SIMD_LAMBDA { access.Store(sum, at); });
  }
  given.upcoming = strip.upcoming;
}

using TilesFn = void (*)(const DotProduct&, Strip&, int64_t, int64_t);

template <typename Arithmetic, int kRows, int kVectors>
constexpr TilesFn TilesIfTheyFit() {
  if constexpr (kRows <= MaxRows<Arithmetic>(kVectors))
    return &MultiplyTiles<Arithmetic, kRows, kVectors>;
  return nullptr;
}

template <typename Arithmetic, int... kIndex>
void MultiplyAll(const DotProduct& p, std::integer_sequence<int, kIndex...> /*tiles*/) {
  static constexpr TilesFn kTiles[] = {
      TilesIfTheyFit<Arithmetic, kIndex % kMaxRows + 1, kIndex / kMaxRows + 1>()...};
  for (int64_t column = 0; column < p.columns;) {
    const int vectors =
        static_cast<int>(EvenPart(DivideRoundingUp(p.columns - column, kLanes), kMaxVectors));
    const int64_t width = vectors * kLanes;
    const int64_t tiles = DivideRoundingUp(p.rows, MaxRows<Arithmetic>(vectors));
    const int64_t height = DivideRoundingUp(p.rows, tiles);
    const int64_t tall_tiles = p.rows - tiles * (height - 1);
    Strip strip = {column, std::min(kLanes, p.columns - column - width + kLanes), p.b.data, 0};
    if (p.streams) {
      strip.upcoming += (column + width) * p.b.depth;
      strip.upcoming_step = std::min(2 * kPanelWidth, DivideRoundingUp(width, tiles));
    }
    if constexpr (HasMildForm<Arithmetic>) {
      Unrolled<kMaxVectors>([&]<int kLast>() VMEXE_SIMD_LAMBDA {
        if (vectors == kLast + 1 && height >= kMinRowsToSort)
          strip.mild_steps = SortSteps<typename Arithmetic::Mild, kLast + 1>(p, column);
      });
    }
    const TilesFn* tall = &kTiles[(vectors - 1) * kMaxRows + height - 1];
    tall[0](p, strip, 0, tall_tiles);
    if (tall_tiles < tiles) tall[-1](p, strip, tall_tiles * height, tiles - tall_tiles);
    column += width;
  }
}

template <typename Native, typename Portable>
void MultiplyWithBest(const DotProduct& p) {
  WithBest<Native, Portable>([&]<typename Arithmetic>() VMEXE_SIMD_LAMBDA {
    MultiplyAll<Arithmetic>(p, std::make_integer_sequence<int, kMaxRows * kMaxVectors>());
  });
}

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3

// With one vector of columns, loading A would take longer than the products. So two words are
// loaded at once, the first for the even lanes and the second for the odd. A lane then has a sum
// for its own column, and one for its neighbour's.
class NarrowBytes {
 public:
  static constexpr int kRows = 8;
  static constexpr int64_t kMaxDepth = 160;

  static bool Suits(const DotProduct& p) {
    return p.columns <= kLanes && p.rows >= 4 * kRows && p.b.depth <= kMaxDepth &&
           NativeBytes::IsPresent();
  }

  explicit NarrowBytes(const DotProduct& p) {
    const float* b = p.b.data;
    for (int64_t segment = 0; segment < p.segments; ++segment) {
      int64_t k = p.offsets[segment];
      for (int64_t left = p.segment_length; left > 1; left -= 2, k += 2, b += 2 * kPanelWidth) {
        const Vec first = Whole::Load(b);
        const Vec second = Whole::Load(b + kPanelWidth);
        weights_[2 * pairs_] = hn::OddEven(second, first);
        weights_[2 * pairs_ + 1] = hn::Reverse2(kFloats, hn::OddEven(first, second));
        offsets_[2 * pairs_++] = k;
      }
      if (p.segment_length % 2 == 0) continue;
      offsets_[--first_single_] = k;
      weights_[first_single_] = Whole::Load(b);
      b += kPanelWidth;
    }
  }

  // The last tile overlaps the one before.
  void Multiply(const DotProduct& p) const {
    const Partial access(p.columns);
    const Vec bias = access.Load(p.bias);
    for (int64_t next = 0; next < p.rows; next += kRows) {
      const int64_t row = std::min(next, p.rows - kRows);
      const float* a[kRows];
      Vec own[kRows];
      Vec owed[kRows];
      Unrolled<kRows>([&]<int kRow>() VMEXE_SIMD_LAMBDA {
        a[kRow] = p.starts[row + kRow];
        own[kRow] = bias;
        owed[kRow] = hn::Zero(kFloats);
      });
      for (int64_t step = 0; step < 2 * pairs_; step += 2) {
        const Vec weights[] = {Pinned(weights_[step]), Pinned(weights_[step + 1])};
        Unrolled<kRows>([&, k = offsets_[step]]<int kRow>() VMEXE_SIMD_LAMBDA {
          const Vec pair = SplatPair(a[kRow] + k);
          own[kRow] = NativeBytes::MulAdd(pair, weights[0], own[kRow]);
          owed[kRow] = NativeBytes::MulAdd(pair, weights[1], owed[kRow]);
        });
      }
      for (int64_t step = first_single_; step < kMaxDepth; ++step) {
        Unrolled<kRows>(
            [&, k = offsets_[step], weights = weights_[step]]<int kRow>() VMEXE_SIMD_LAMBDA {
              own[kRow] = NativeBytes::MulAdd(Splat(a[kRow][k]), weights, own[kRow]);
            });
      }
      float* out = p.out + row * p.out_stride;
      Unrolled<kRows>([&, stride = p.out_stride]<int kRow>() VMEXE_SIMD_LAMBDA {
        access.Store(AsFloats(AsInts(own[kRow]) + AsInts(hn::Reverse2(kFloats, owed[kRow]))), out);
        out = Opaque(out + stride);
      });
    }
  }

 private:
  // Pairs fill these from the front, and the odd words at the ends of segments from the back.
  Vec weights_[kMaxDepth];
  int64_t offsets_[kMaxDepth];
  int64_t pairs_ = 0;
  int64_t first_single_ = kMaxDepth;
};

#endif

void SumsOf(const DotProduct& given, const float* ones, int32_t* sums) {
  const DotProduct p = given;
  WithBest<NativeBytes, PortableBytes>([&]<typename Arithmetic>() VMEXE_SIMD_LAMBDA {
    for (int64_t row = 0; row < p.rows; ++row) {
      Vec sum = hn::Zero(kFloats);
      for (int64_t segment = 0; segment < p.segments; ++segment) {
        const float* a = p.starts[row] + p.offsets[segment];
        const float* b = ones + segment * p.segment_length;
        ForEachVector(p.segment_length, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
          sum = Arithmetic::MulAdd(Arithmetic::Left(access.Load(a + i)),
                                   Arithmetic::Right(access.Load(b + i)), sum);
        });
      }
      sums[row] = hn::GetLane(hn::SumOfLanes(kInts, AsInts(sum)));
    }
  });
}

uint8_t BoundOf(const DotProduct& p) {
  uint8_t bound = UINT8_MAX;
  WithBest<NativeBytes, PortableBytes>([&]<typename Arithmetic>() VMEXE_SIMD_LAMBDA {
    if constexpr (HasMildForm<Arithmetic>) {
      const int64_t last = p.segment_length - kLanes;
      if (last < 0 || p.rows < kMinRowsToSort || p.columns < 8 * kLanes) return;
      constexpr hn::ScalableTag<uint8_t> kBytes;
      const auto bytes = [&](const float* words)
                             VMEXE_SIMD_LAMBDA { return hn::BitCast(kBytes, Whole::Load(words)); };
      auto largest = hn::Set(kBytes, 1);
      for (const int64_t offset : std::span(p.offsets, p.segments)) {
        for (const float* start : std::span(p.starts, p.rows)) {
          largest = hn::Max(largest, bytes(start + offset + last));
#pragma GCC unroll 4
          for (int64_t i = 0; i < last; i += kLanes)
            largest = hn::Max(largest, bytes(start + offset + i));
        }
      }
      uint8_t lanes[hn::MaxLanes(kBytes)];
      hn::StoreU(largest, kBytes, lanes);
      bound = std::ranges::max(lanes);
    }
  });
  return bound;
}

void OfBytes(const DotProduct& p) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
  if (NarrowBytes::Suits(p)) return NarrowBytes(p).Multiply(p);
#endif
  MultiplyWithBest<NativeBytes, PortableBytes>(p);
}
void OfBfloat16s(const DotProduct& p) { MultiplyWithBest<NativeBfloat16s, PortableBfloat16s>(p); }

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(SumsOf);
void SumBytes(const DotProduct& product, const float* ones, int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(SumsOf)(product, ones, sums);
}

HWY_EXPORT(BoundOf);
uint8_t ByteBound(const DotProduct& product) { return HWY_DYNAMIC_DISPATCH(BoundOf)(product); }

HWY_EXPORT(OfBytes);
void MultiplyBytes(const DotProduct& product) { HWY_DYNAMIC_DISPATCH(OfBytes)(product); }

HWY_EXPORT(OfBfloat16s);
void MultiplyBfloat16s(const DotProduct& product) { HWY_DYNAMIC_DISPATCH(OfBfloat16s)(product); }

}  // namespace vmexe
#endif
