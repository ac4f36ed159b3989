// What shape functions refuse, and the sizes that no kernel test can reach.

#include <cmath>

#include "tests/support/testing.h"

namespace vmexe {
namespace {

constexpr ErrorKind kMismatch = ErrorKind::kShapeMismatch;
constexpr ErrorKind kOutOfRange = ErrorKind::kOutOfRange;

TEST(Attributes, RoundTripWithoutDefaults) {
  const PoolAttrs attrs = {Pooling::kAverage, {3, 2}, {.strides = {2, 2}}};
  const AttributeList list = AttributeVisitor::Write(attrs);
  EXPECT_EQ(ToString(list), "kind=average kernel=[3,2] strides=[2,2]");
  PoolAttrs read;
  ASSERT_TRUE(AttributeVisitor::Read(list, read).ok());
  EXPECT_EQ(AttributeVisitor::Write(read), list);
}

TEST(Attributes, NothingIsIgnored) {
  PadAttrs attrs;
  EXPECT_TRUE(
      Fails(AttributeVisitor::Read({{"colour", "red"}}, attrs), ErrorKind::kUnsupported, "colour"));
  EXPECT_TRUE(Fails(AttributeVisitor::Read({{"mode", "mirror"}}, attrs), ErrorKind::kUnsupported,
                    "mirror"));
  EXPECT_TRUE(Fails(AttributeVisitor::Read({{"mode", int64_t{1}}}, attrs), ErrorKind::kTypeError));
}

TEST(Chain, ParsesWhatItPrints) {
  const char* text = "add $0 $1; relu %0; cast:int32 %1";
  EXPECT_EQ(ChainOf(text).ToString(), text);
  EXPECT_EQ(Must(ChainOf(text).ResultType({DType::kFloat32, DType::kFloat32})), DType::kInt32);
  for (const char* bad :
       {"relu %0", "add $0", "relu $16", "cast $0", "relu:int8 $0", "sing $0", "relu 0", " "}) {
    EXPECT_FALSE(Chain::Parse(bad).ok()) << bad;
  }
}

TEST(Chain, ChecksTypes) {
  EXPECT_TRUE(Fails(ChainOf("add $0 $1").ResultType({DType::kFloat32, DType::kInt32}),
                    ErrorKind::kTypeError));
  EXPECT_TRUE(Fails(ChainOf("add $0 $1").ResultType({DType::kFloat32}), ErrorKind::kTypeError));
  EXPECT_TRUE(Fails(ChainOf("exp $0").ResultType({DType::kInt32}), ErrorKind::kTypeError));
  EXPECT_TRUE(Fails(ChainOf("exp $0").ResultType({DType::kFloat16}), ErrorKind::kUnsupported));
}

TEST(Broadcast, IsNotAMaximum) {
  const ElementwiseAttrs add = {ChainOf("add $0 $1")};
  EXPECT_EQ(Call(ops::kElementwise, {Noise({0, 1}), Noise({1, 3})}, add).shape, Shape({0, 3}));
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kElementwise, {Noise({0}), Noise({3})}, add), kMismatch, "0 and 3"));
}

TEST(Reshape, InfersCopiesAndRefuses) {
  EXPECT_EQ(Call(ops::kReshape, {Noise({2, 3, 4}), Int64s({0, -1})}, {true}).shape, Shape({2, 12}));
  EXPECT_EQ(Call(ops::kReshape, {Noise({0, 3, 4}), Int64s({0, -1})}, {true}).shape, Shape({0, 12}));
  EXPECT_EQ(Call(ops::kReshape, {Noise({3, 0}), Int64s({0, 7})}).shape, Shape({0, 7}));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kReshape, {Noise({6}), Int64s({4, -1})}), kMismatch));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kReshape, {Noise({6}), Int64s({5})}), kMismatch, "6 and 5"));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kReshape, {Noise({6}), Int64s({-1, -1})}), kOutOfRange));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kReshape, {Noise({6}), Int64s({INT64_MAX, INT64_MAX})}),
                    kOutOfRange, "overflows"));
}

TEST(Slice, RefusesBadOperands) {
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kSlice, {Noise({0}), Int64s({0}), Int64s({1}), kAbsent, Int64s({0})}),
            ErrorKind::kZeroStep));
  EXPECT_TRUE(Fails(
      StatusOfCall(ops::kSlice, {Noise({2, 2}), Int64s({0, 0}), Int64s({1, 1}), Int64s({1, -1})}),
      kOutOfRange, "twice"));
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kSlice, {Noise({2}), Int64s({0, 0}), Int64s({1, 1})}), kMismatch));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kSlice, {Noise({2}), Vector({0}), Int64s({1})}),
                    ErrorKind::kTypeError));
}

TEST(Slice, OnnxClampsABackwardBegin) {
  const Tensors operands = {Counting({3}), Int64s({-9}), Int64s({-9}), kAbsent, Int64s({-1})};
  EXPECT_TRUE(Near(Call(ops::kSlice, operands, {SliceMode::kEnd}), Vector({})));
  EXPECT_TRUE(Near(Call(ops::kSlice, operands, {SliceMode::kEndClampingBegin}), Vector({0})));
}

TEST(Range, HasExactLengths) {
  const HostTensor wide =
      Call(ops::kRange, {Int64s({INT64_MIN}), Int64s({INT64_MAX}), Int64s({INT64_MAX})});
  EXPECT_THAT(absl::Span(wide.as<int64_t>(), wide.count()),
              testing::ElementsAre(INT64_MIN, -1, INT64_MAX - 1));
  EXPECT_EQ(Call(ops::kRange, {Single(0), Single(0.3), Single(0.1)}).count(), 4);
  EXPECT_EQ(Call(ops::kRange, {Int64s({5}), Int64s({0}), Int64s({1})}).count(), 0);
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kRange, {Single(0), Single(1), Single(0)}), ErrorKind::kZeroStep));
  EXPECT_TRUE(
      Fails(StatusOfCall(ops::kRange, {Single(0), Single(INFINITY), Single(1)}), kOutOfRange));
}

TEST(Window, RefusesWhatDoesNotFit) {
  EXPECT_TRUE(Fails(StatusOfCall(ops::kConv, {Noise({1, 2, 3}), Noise({1, 3, 3, 4})}), kMismatch,
                    "shorter than the window"));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kConv, {Noise({1, 5, 2}), Noise({1, 3, 3, 4})}), kMismatch,
                    "2 and 3"));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kConv, {Noise({1, 5, 3}), Noise({1, 3, 3, 4}), Noise({5})}),
                    kMismatch, "biases"));
  EXPECT_TRUE(Fails(
      StatusOfCall(ops::kPool, {Noise({1, 5, 3})}, {.kernel = {2}, .window = {.strides = {0}}}),
      kOutOfRange, "strides"));
}

TEST(Limits, HugeResultsAreRefusedBeforeAllocation) {
  EXPECT_TRUE(Fails(StatusOfCall(ops::kExpand, {Single(1), Int64s({1 << 30, 1 << 30})}),
                    ErrorKind::kResourceExhausted));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kExpand, {Single(1), Int64s({1 << 22, 1 << 22})}),
                    ErrorKind::kResourceExhausted, "memory limit"));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kExpand, {Single(1), Int64s(Ints(kMaxRank + 1, 1))}),
                    ErrorKind::kUnsupported, "rank"));
}

}  // namespace
}  // namespace vmexe
