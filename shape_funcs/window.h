// Shape rules of convolution and pooling. Images are channels-last:
// [batch, spatial..., channels].
#ifndef VMEXE_SHAPE_FUNCS_WINDOW_H_
#define VMEXE_SHAPE_FUNCS_WINDOW_H_

#include <array>
#include <cstdint>
#include <vector>

#include "shape_funcs/activation.h"
#include "shape_funcs/arithmetic.h"

namespace vmexe {

// SAME padding puts an odd element at the upper or at the lower end.
enum class Padding : uint8_t { kExplicit, kSameUpper, kSameLower };
inline constexpr const char* kPaddingNames[] = {"explicit", "same_upper", "same_lower"};

// An empty list stands for all ones, or for no padding.
struct Window {
  int64_t stride(int axis) const { return strides.empty() ? 1 : strides[axis]; }
  int64_t dilation(int axis) const { return dilations.empty() ? 1 : dilations[axis]; }
  int64_t head(int axis) const { return pads.empty() ? 0 : pads[axis]; }
  int64_t tail(int axis) const { return pads.empty() ? 0 : pads[pads.size() / 2 + axis]; }

  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> pads;  // All heads, then all tails.
  Padding padding = Padding::kExplicit;
  void Visit(AttributeVisitor& v) {
    v.Field("strides", strides);
    v.Field("dilations", dilations);
    v.Field("pads", pads);
    v.Choice("padding", padding, kPaddingNames);
  }
};

struct ConvAttrs : EpilogueAttrs {
  Window window;
  void Visit(AttributeVisitor& v) {
    window.Visit(v);
    EpilogueAttrs::Visit(v);
  }
};

// conv(x, weights, bias?, epilogue...), with weights
// [groups, kernel..., inputs per group, outputs per group].
absl::Status ConvShape(const ConvAttrs& attrs, ShapeContext& c);

// depthwise_conv(x, weights, bias?, epilogue...), with weights
// [kernel..., channels]. Like pool, it takes one or two spatial axes.
absl::Status DepthwiseConvShape(const ConvAttrs& attrs, ShapeContext& c);

// conv_transpose, with the operands of conv. Input i and tap j add into output
// i * stride + j * dilation - head.
struct ConvTransposeAttrs : ConvAttrs {
  std::vector<int64_t> output_padding;
  std::vector<int64_t> output_sizes;  // If given, they decide the padding.
  void Visit(AttributeVisitor& v) {
    v.Field("output_padding", output_padding);
    v.Field("output_sizes", output_sizes);
    ConvAttrs::Visit(v);
  }
};
absl::Status ConvTransposeShape(const ConvTransposeAttrs& attrs, ShapeContext& c);

// pool(x). Padding takes no part in a maximum. It counts toward an average's divisor only under
// kAverageWithPadding, and overhang from rounding up never.
enum class Pooling : uint8_t { kMax, kAverage, kAverageWithPadding, kSum };
enum class WindowRounding : uint8_t {
  kFloor,
  kCeil,
  kCeilInside,  // Drops a last window that would start in the tail padding.
};
inline constexpr const char* kRoundingNames[] = {"floor", "ceil", "ceil_inside"};

struct PoolAttrs {
  Pooling kind = Pooling::kMax;
  std::vector<int64_t> kernel;
  Window window;
  WindowRounding rounding = WindowRounding::kFloor;
  bool to_nearest =
      false;  // Rounds an integer average, with ties away from zero. Else it is truncated.

  void Visit(AttributeVisitor& v) {
    v.Choice("kind", kind, {"max", "average", "average_with_padding", "sum"});
    v.Field("to_nearest", to_nearest);
    v.Field("kernel", kernel);
    window.Visit(v);
    v.Choice("rounding", rounding, kRoundingNames);
  }
};
absl::Status PoolShape(const PoolAttrs& attrs, ShapeContext& c);

// conv_block(x, weights?, bias?, weights?, bias?, ..., epilogue...): stages that follow each
// other on a two-dimensional float32 image. Each has its two places among the operands.
struct ConvBlockAttrs : EpilogueAttrs {
  static constexpr int kMaxStages = 14;
  static constexpr int WeightsOf(int stage) { return 1 + 2 * stage; }
  static constexpr int BiasOf(int stage) { return 2 + 2 * stage; }
  static constexpr int kNumOperands = 1 + 2 * kMaxStages;

  struct Stage {
    enum class Kind : uint8_t {
      kNone,        // There are no more.
      kInterleave,  // From [batch, channels, height, width]. Only the first can be this.
      kConv,        // In one group.
      kDepthwise,
      kMaxPool,
    };
    bool has_weights() const { return kind == Kind::kConv || kind == Kind::kDepthwise; }

    Kind kind = Kind::kNone;
    std::vector<int64_t> kernel;
    Window window;
    WindowRounding rounding = WindowRounding::kFloor;
    Activation activation;  // Only if it has weights. For the last stage, that is the epilogue.
    void Visit(AttributeVisitor& v) {
      v.Choice("kind", kind, {"none", "interleave", "conv", "depthwise", "max_pool"});
      v.Field("kernel", kernel);
      window.Visit(v);
      v.Choice("rounding", rounding, kRoundingNames);
      activation.Visit(v);
    }
  };

  int num_stages() const {
    int count = 0;
    while (count < kMaxStages && stages[count].kind != Stage::Kind::kNone) ++count;
    return count;
  }

  std::array<Stage, kMaxStages> stages;
  void Visit(AttributeVisitor& v) {
    for (int i = 0; i < kMaxStages; ++i) v.Group(std::to_string(i), stages[i]);
    EpilogueAttrs::Visit(v);
  }
};
absl::Status ConvBlockShape(const ConvBlockAttrs& attrs, ShapeContext& c);

// The windows along one axis, and the padding that they need.
struct Slide {
  Dim count;
  Dim head;
  Dim tail;
};
Slide SlideOver(Dim length, const Window& window, int axis, Dim kernel, WindowRounding rounding);

// window_positions(x, kernel): [windows..., taps], the pixel of one image under each
// tap of each window, counted in row-major order. Padding gives the number of pixels.
struct WindowPositionsAttrs {
  Window window;
  WindowRounding rounding = WindowRounding::kFloor;

  void Visit(AttributeVisitor& v) {
    window.Visit(v);
    v.Choice("rounding", rounding, kRoundingNames);
  }
};
absl::Status WindowPositionsShape(const WindowPositionsAttrs& attrs, ShapeContext& c);

// adaptive_pool(x, sizes): averages a two-dimensional image down to those sizes.
// Of n inputs, output i of m covers [floor(i * n / m), ceil((i + 1) * n / m)).
absl::Status AdaptivePoolShape(const NoAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_WINDOW_H_
