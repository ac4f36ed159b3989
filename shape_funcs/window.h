// Shape rules of convolution and pooling. Images are channels-last:
// [batch, spatial..., channels].
#ifndef VMEXE_SHAPE_FUNCS_WINDOW_H_
#define VMEXE_SHAPE_FUNCS_WINDOW_H_

#include <cstdint>
#include <vector>

#include "shape_funcs/arithmetic.h"

namespace vmexe {

// SAME padding puts an odd element at the upper or at the lower end.
enum class Padding : uint8_t { kExplicit, kSameUpper, kSameLower };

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
    v.Choice("padding", padding, {"explicit", "same_upper", "same_lower"});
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

// pool(x). An integer average is truncated toward zero. Padding takes no part in a maximum. It
// counts toward an average's divisor only under kAverageWithPadding, and overhang from rounding up
// never.
enum class Pooling : uint8_t { kMax, kAverage, kAverageWithPadding, kSum };
enum class WindowRounding : uint8_t {
  kFloor,
  kCeil,
  kCeilInside,  // Drops a last window that would start in the tail padding.
};
struct PoolAttrs {
  Pooling kind = Pooling::kMax;
  std::vector<int64_t> kernel;
  Window window;
  WindowRounding rounding = WindowRounding::kFloor;
  void Visit(AttributeVisitor& v) {
    v.Choice("kind", kind, {"max", "average", "average_with_padding", "sum"});
    v.Field("kernel", kernel);
    window.Visit(v);
    v.Choice("rounding", rounding, {"floor", "ceil", "ceil_inside"});
  }
};
absl::Status PoolShape(const PoolAttrs& attrs, ShapeContext& c);

// window_positions(x, kernel): [windows..., taps], the pixel of one image under each
// tap of each window, counted in row-major order. Padding gives the number of pixels.
struct WindowPositionsAttrs {
  Window window;
  WindowRounding rounding = WindowRounding::kFloor;

  void Visit(AttributeVisitor& v) {
    window.Visit(v);
    v.Choice("rounding", rounding, {"floor", "ceil", "ceil_inside"});
  }
};
absl::Status WindowPositionsShape(const WindowPositionsAttrs& attrs, ShapeContext& c);

// adaptive_pool(x, sizes): averages a two-dimensional image down to those sizes.
// Of n inputs, output i of m covers [floor(i * n / m), ceil((i + 1) * n / m)).
absl::Status AdaptivePoolShape(const NoAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_WINDOW_H_
