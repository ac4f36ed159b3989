// Blocks against their stages run one by one, which linear_test.cc holds to the definitions.

#include "kernels/packing.h"
#include "tests/support/testing.h"

namespace vmexe {
namespace {

VMEXE_SIMD_SUITE(ConvBlock);

using Attrs = ConvBlockAttrs;
using Kind = Attrs::Stage::Kind;

Attrs::Stage RandomStage() {
  Attrs::Stage stage = {static_cast<Kind>(OneOf({2, 2, 3, 3, 4})), {1, 1}};
  if (stage.kind == Kind::kConv && Uniform(0, 2) > 0) return stage;
  stage.kernel = Coin() ? Ints{3, 3} : Ints{OneOf({1, 2, 5}), OneOf({1, 3, 5})};
  stage.window = {{OneOf({1, 1, 1, 2, 3}), OneOf({1, 1, 1, 2})},
                  UniformList(2, 1, Coin() ? 1 : 2),
                  UniformList(4, 4, 5),
                  Coin() ? Padding::kExplicit : Padding::kSameLower};
  if (Coin()) stage.window = {.padding = Padding::kSameUpper};
  if (stage.kind == Kind::kMaxPool && Coin()) stage.rounding = WindowRounding::kCeilInside;
  if (stage.kind == Kind::kMaxPool) stage.window.padding = Padding::kSameUpper;
  if (stage.kind == Kind::kMaxPool) stage.window.dilations = {};
  return stage;
}

TEST_P(ConvBlock, EqualsItsStages) {
  for (int round = 0; round < 40; ++round) {
    Attrs attrs;
    HostTensor image = Noise(
        {OneOf({0, 1, 1, 1, 2, 2}), OneOf({1, 9, 45}), OneOf({1, 13, 100}), OneOf({1, 3, 24})});
    Tensors operands(Attrs::kNumOperands);
    operands[0] = image;
    int count = 0;
    if (Coin()) {
      attrs.stages[count++].kind = Kind::kInterleave;
      operands[0] = Call(ops::kTranspose, {image}, {{0, 3, 1, 2}});
    }
    for (const int64_t last = count + Uniform(0, 5); count <= last; ++count) {
      Attrs::Stage& stage = attrs.stages[count] = RandomStage();
      if (stage.kind == Kind::kMaxPool) {
        image =
            Call(ops::kPool, {image}, {Pooling::kMax, stage.kernel, stage.window, stage.rounding});
        continue;
      }
      const bool is_conv = stage.kind == Kind::kConv;
      const Shape shape = is_conv ? Shape{1, stage.kernel[0], stage.kernel[1], image.shape[3],
                                          OneOf({1, 8, 24, 70})}
                                  : Shape{stage.kernel[0], stage.kernel[1], image.shape[3]};
      const HostTensor weights = Noise(shape);
      const std::optional<HostTensor> bias = Coin() ? kAbsent : Noise({shape.back()});
      operands[Attrs::WeightsOf(count)] = is_conv && Coin() ? PackPanels(weights) : weights;
      operands[Attrs::BiasOf(count)] = bias;
      ConvAttrs plain = {{}, stage.window};
      if (count == last) {
        plain.epilogue = attrs.epilogue = ChainOf(Coin() ? "abs $0" : "relu $0");
      } else if (Coin()) {
        plain.epilogue = ChainOf("hard_swish $0");
        stage.activation.kind = Activation::Kind::kHardSwish;
      }
      image = Call(is_conv ? ops::kConv : ops::kDepthwiseConv, {image, weights, bias}, plain);
    }
    ASSERT_TRUE(Near(Call(ops::kConvBlock, operands, attrs), image, 1e-4))
        << TypeString(*operands[0]) << ToString(AttributeVisitor::Write(attrs));
  }
}

TEST(ConvBlockChecks, RefusesStagesThatDoNotFit) {
  const HostTensor image = Noise({1, 4, 4, 3});
  Attrs attrs;
  EXPECT_TRUE(Fails(StatusOfCall(ops::kConvBlock, {image}, attrs), ErrorKind::kTypeError));
  attrs.stages[0] = {Kind::kDepthwise, {3, 3}};
  EXPECT_TRUE(Fails(StatusOfCall(ops::kConvBlock, {image}, attrs), ErrorKind::kShapeMismatch));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kConvBlock, {image, Noise({3, 3, 4})}, attrs),
                    ErrorKind::kShapeMismatch));
  EXPECT_TRUE(Fails(StatusOfCall(ops::kConvBlock, {image, PackPanels(Noise({3, 3, 3}))}, attrs),
                    ErrorKind::kTypeError));
}

}  // namespace
}  // namespace vmexe
