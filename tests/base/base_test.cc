#include <cmath>
#include <limits>

#include "base/dim.h"
#include "base/half.h"
#include "tests/support/testing.h"

// It needs GoogleTest before it.
#include "rapidcheck/gtest.h"

namespace vmexe {
namespace {

TEST(Status, EveryKindSurvivesContext) {
  for (int number = 1; number <= static_cast<int>(ErrorKind::kCancelled); ++number) {
    const auto kind = static_cast<ErrorKind>(number);
    EXPECT_TRUE(Fails(WithContext(MakeError(kind, "inner"), "outer"), kind, "outer: inner"));
  }
  EXPECT_TRUE(WithContext(absl::OkStatus(), "outer").ok());
}

TEST(DType, NamesSizesAndRangesAgreeWithCpp) {
  for (int number = 0; number < kNumDTypes; ++number) {
    const auto dtype = static_cast<DType>(number);
    EXPECT_EQ(DTypeNamed(Name(dtype)), dtype);
    EXPECT_EQ(SizeOf(dtype), VisitDType(dtype, [](auto zero) { return int{sizeof(zero)}; }));
  }
  EXPECT_EQ(RangeOf(DType::kInt8).min, -128);
  EXPECT_EQ(RangeOf(DType::kUint32).max, UINT32_MAX);
  EXPECT_EQ(RangeOf(DType::kInt64).min, INT64_MIN);
  EXPECT_EQ(DTypeNamed("float"), std::nullopt);
}

RC_GTEST_PROP(Dim, ArithmeticIsExactOrOverflows, (int64_t a, int64_t b)) {
  const auto check = [](Dim result, __int128 exact) {
    const bool fits = exact >= INT64_MIN && exact <= INT64_MAX;
    RC_ASSERT((fits ? result.Is(static_cast<int64_t>(exact)) : result.overflowed()));
  };
  check(Dim(a) + b, __int128{a} + b);
  check(Dim(a) - b, __int128{a} - b);
  check(Dim(a) * b, __int128{a} * b);
}

RC_GTEST_PROP(Dim, FloorDivisionRoundsDown, (int32_t a, int16_t b)) {
  RC_PRE(b != 0);
  RC_ASSERT(FloorDiv(a, b).Is(static_cast<int64_t>(std::floor(static_cast<double>(a) / b))));
}

TEST(Dim, OverflowAndUnknownAbsorb) {
  EXPECT_TRUE(FloorDiv(INT64_MIN, -1).overflowed());
  EXPECT_TRUE(Min(FloorDiv(1, 0) * 0, 5).overflowed());
  EXPECT_TRUE((Dim::Unknown() + 1).unknown());
  EXPECT_FALSE(Dim::Unknown().SameAs(Dim::Unknown()));
}

TEST(Shape, RefusesWhatCouldOverflow) {
  EXPECT_TRUE(Fails(Shape::FromSizes({2, -1}), ErrorKind::kOutOfRange));
  EXPECT_TRUE(Fails(Shape::FromSizes({0, int64_t{1} << 40, int64_t{1} << 40}),
                    ErrorKind::kResourceExhausted));
  EXPECT_TRUE(Fails(Shape::FromSizes(Ints(kMaxRank + 1, 1)), ErrorKind::kUnsupported));
  EXPECT_EQ(Must(Shape::FromSizes({2, 0, 3})).count(), 0);
}

TEST(Half, Float16DecodesByTheStandardAndRoundsToEven) {
  for (uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const auto value = static_cast<float>(
        std::ldexp((bits & 0x3FF) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25));
    ASSERT_EQ(Float16ToFloat(bits), value);
    ASSERT_EQ(FloatToFloat16(-value), bits | 0x8000);
    const float next = bits == 0x7BFF ? 65536.0f : Float16ToFloat(bits + 1);
    ASSERT_EQ(FloatToFloat16((value + next) / 2), bits + bits % 2);
  }
  EXPECT_TRUE(std::isnan(Float16ToFloat(FloatToFloat16(NAN))));
}

TEST(Half, Bfloat16RoundsToEven) {
  EXPECT_EQ(Bfloat16ToFloat(FloatToBfloat16(257)), 256);
  EXPECT_EQ(Bfloat16ToFloat(FloatToBfloat16(259)), 260);
  EXPECT_TRUE(std::isnan(Bfloat16ToFloat(FloatToBfloat16(std::bit_cast<float>(0x7F800001)))));
}

TEST(Tensor, WidensIntegersByValue) {
  EXPECT_EQ(Single(-3, DType::kInt8).IntegerAt(0), -3);
  EXPECT_EQ(Single(200, DType::kUint8).IntegerAt(0), 200);
  EXPECT_EQ(HostTensor::Of<uint64_t>(DType::kUint64, {}, {UINT64_MAX}).IntegerAt(0), INT64_MAX);
}

TEST(Tensor, PrintsAbridged) {
  EXPECT_EQ(ValuesString(Counting({2, 3}, DType::kInt8), 4), "[0, 1, 2, 3, ...]");
  EXPECT_EQ(TypeString(Counting({2, 3})), "float32[2, 3]");
}

}  // namespace
}  // namespace vmexe
