#include "shape_funcs/window.h"

#include <limits>

namespace vmexe {
namespace {

// Bounded so that kernels can multiply these by positions without checks.
absl::Status CheckList(const std::vector<int64_t>& list, int length, int64_t min,
                       const char* name) {
  if (!list.empty() && std::ssize(list) != length) {
    return ShapeMismatch("'", name, "' needs ", length, " entries");
  }
  for (int64_t value : list) {
    if (value < min || value > std::numeric_limits<int32_t>::max()) {
      return OutOfRange("'", name, "' cannot hold ", value);
    }
  }
  return absl::OkStatus();
}

// Returns the number of spatial axes.
absl::StatusOr<int> CheckWindow(const Window& window, int kernel_rank, const ShapeContext& c,
                                int max_rank = kMaxRank) {
  const int spatial = c.rank(0) - 2;
  if (spatial != kernel_rank || spatial < 1) {
    return ShapeMismatch("a window over ", kernel_rank, " axes does not fit an input of rank ",
                         c.rank(0));
  }
  if (spatial > max_rank) {
    return Unsupported("windows over ", spatial, " axes are not implemented");
  }
  VMEXE_RETURN_IF_ERROR(CheckList(window.strides, spatial, 1, "strides"));
  VMEXE_RETURN_IF_ERROR(CheckList(window.dilations, spatial, 1, "dilations"));
  VMEXE_RETURN_IF_ERROR(CheckList(window.pads, 2 * spatial, 0, "pads"));
  return spatial;
}

Dim SpanOf(const Window& window, int axis, Dim kernel) {
  return (kernel - 1) * window.dilation(axis) + 1;
}

Dim CheckedSpan(const Window& window, int axis, Dim kernel, ShapeContext& c) {
  c.Require(Less(0, kernel), "the window is empty");
  return SpanOf(window, axis, kernel);
}

Dim HeadOf(Dim total, Padding padding) {
  const Dim half = FloorDiv(total, 2);
  return padding == Padding::kSameUpper ? half : total - half;
}

Slide CheckedSlide(Dim length, const Window& window, int axis, Dim kernel, WindowRounding rounding,
                   ShapeContext& c) {
  const Dim span = CheckedSpan(window, axis, kernel, c);
  const Slide slide = SlideOver(length, window, axis, kernel, rounding);
  if (window.padding == Padding::kExplicit) {
    c.Require(AtMost(0, length + slide.head + slide.tail - span),
              "the padded input is shorter than the window");
  } else {
    c.Require(AtMost(slide.head + slide.tail, kMaxElements), "the window is too large",
              ErrorKind::kOutOfRange);
  }
  return slide;
}

// Counts the windows along one spatial axis, and maps them onto the input.
Dim SlideWindow(const Window& window, int axis, Dim kernel, WindowRounding rounding,
                ShapeContext& c) {
  const Dim length = c.size(0, axis + 1);
  const Slide slide = CheckedSlide(length, window, axis, kernel, rounding, c);
  c.Map(axis + 1, 0 - slide.head, window.stride(axis), length + slide.tail);
  return slide.count;
}

// Changes `image` into the result of a block's stage.
absl::Status ApplyStage(const ConvBlockAttrs& attrs, int index, Dims& image, ShapeContext& c) {
  using Kind = ConvBlockAttrs::Stage::Kind;
  const ConvBlockAttrs::Stage& stage = attrs.stages[index];
  if (stage.kind == Kind::kInterleave) {
    image = {image[0], image[2], image[3], image[1]};
    return index == 0 ? absl::OkStatus() : TypeError("only the first stage can interleave");
  }
  VMEXE_RETURN_IF_ERROR(
      CheckWindow(stage.window, static_cast<int>(stage.kernel.size()), c).status());
  VMEXE_RETURN_IF_ERROR(CheckList(stage.kernel, 2, 1, "kernel"));
  for (int axis = 0; axis < 2; ++axis) {
    image[1 + axis] =
        CheckedSlide(image[1 + axis], stage.window, axis, stage.kernel[axis], stage.rounding, c)
            .count;
  }
  if (!stage.has_weights()) return absl::OkStatus();

  const int weights = ConvBlockAttrs::WeightsOf(index);
  Dims expected = {stage.kernel[0], stage.kernel[1], image.back()};
  if (!c.has(weights) || c.rank(weights) != (stage.kind == Kind::kConv ? 5 : 3))
    return ShapeMismatch("stage ", index, " has no weights of the right rank");
  if (stage.kind == Kind::kConv)
    expected = {1, expected[0], expected[1], expected[2], c.size(weights, 4)};
  for (int axis = 0; axis < c.rank(weights); ++axis)
    c.Unify(expected[axis], c.size(weights, axis), "the sizes of a stage and its weights");
  image.back() = expected.back();
  if (const int bias = ConvBlockAttrs::BiasOf(index); c.has(bias))
    c.Unify(image.back(), c.count(bias), "output channels and biases");
  return absl::OkStatus();
}

// Checks x against grouped weights, and returns the output channels.
Dim GroupedChannels(ShapeContext& c, int spatial) {
  const Dim groups = c.size(1, 0);
  c.Unify(c.size(0, spatial + 1), groups * c.size(1, spatial + 1),
          "the channels of input and weights");
  return groups * c.size(1, spatial + 2);
}

absl::Status FinishConv(ShapeContext& c, Dims& out, Dim channels) {
  out.back() = channels;
  CheckBias(c, channels);
  return SetOutputWithEpilogue(c, out, kOperandsWithBias);
}

}  // namespace

Slide SlideOver(Dim length, const Window& window, int axis, Dim kernel, WindowRounding rounding) {
  const Dim stride = window.stride(axis);
  const Dim span = SpanOf(window, axis, kernel);
  if (window.padding != Padding::kExplicit) {
    const Dim count = CeilDiv(length, stride);
    const Dim total = Max((count - 1) * stride + span - length, 0);
    const Dim head = HeadOf(total, window.padding);
    return {count, head, total - head};
  }
  const Dim head = window.head(axis);
  const Dim slack = length + head + window.tail(axis) - span;
  Dim count =
      (rounding == WindowRounding::kFloor ? FloorDiv(slack, stride) : CeilDiv(slack, stride)) + 1;
  if (rounding == WindowRounding::kCeilInside)
    count = count - AtMost(length + head, (count - 1) * stride);
  return {count, head, window.tail(axis)};
}

absl::Status ConvShape(const ConvAttrs& attrs, ShapeContext& c) {
  VMEXE_ASSIGN_OR_RETURN(const int spatial, CheckWindow(attrs.window, c.rank(1) - 3, c));
  Dims out = c.shape(0);
  for (int axis = 0; axis < spatial; ++axis) {
    out[axis + 1] = SlideWindow(attrs.window, axis, c.size(1, axis + 1), WindowRounding::kFloor, c);
  }
  return FinishConv(c, out, GroupedChannels(c, spatial));
}

absl::Status DepthwiseConvShape(const ConvAttrs& attrs, ShapeContext& c) {
  VMEXE_ASSIGN_OR_RETURN(const int spatial, CheckWindow(attrs.window, c.rank(1) - 1, c, 2));
  Dims out = c.shape(0);
  for (int axis = 0; axis < spatial; ++axis) {
    out[axis + 1] = SlideWindow(attrs.window, axis, c.size(1, axis), WindowRounding::kFloor, c);
  }
  return FinishConv(
      c, out,
      c.Unify(c.size(0, spatial + 1), c.size(1, spatial), "the channels of input and weights"));
}

absl::Status ConvBlockShape(const ConvBlockAttrs& attrs, ShapeContext& c) {
  const int stages = attrs.num_stages();
  if (c.dtype(0) != DType::kFloat32 || c.rank(0) != 4)
    return TypeError("the image must be float32, of rank 4");
  if (stages == 0 || attrs.stages[stages - 1].activation.kind != Activation::Kind::kNone ||
      (!attrs.epilogue.empty() && !attrs.stages[stages - 1].has_weights())) {
    return TypeError("the last stage does not fit the epilogue");
  }
  Dims image = c.shape(0);
  for (int stage = 0; stage < stages; ++stage) {
    VMEXE_RETURN_IF_ERROR(ApplyStage(attrs, stage, image, c));
    if (AllKnown(image)) {
      c.Require(AtMost(Max(image[0], 1) * Max(image[1], 1) * Max(image[2], 1) * Max(image[3], 1),
                       kMaxElements),
                "an image is above the limit of 2^48 elements", ErrorKind::kResourceExhausted);
    }
  }
  return SetOutputWithEpilogue(c, image, ConvBlockAttrs::kNumOperands);
}

absl::Status ConvTransposeShape(const ConvTransposeAttrs& attrs, ShapeContext& c) {
  const Window& window = attrs.window;
  VMEXE_ASSIGN_OR_RETURN(const int spatial, CheckWindow(window, c.rank(1) - 3, c));
  VMEXE_RETURN_IF_ERROR(CheckList(attrs.output_padding, spatial, 0, "output_padding"));
  VMEXE_RETURN_IF_ERROR(CheckList(attrs.output_sizes, spatial, 0, "output_sizes"));
  Dims out = c.shape(0);
  for (int axis = 0; axis < spatial; ++axis) {
    const Dim length = c.size(0, axis + 1);
    const Dim full = (length - 1) * window.stride(axis) +
                     CheckedSpan(window, axis, c.size(1, axis + 1), c) +
                     (attrs.output_padding.empty() ? 0 : attrs.output_padding[axis]);
    c.Require(AtMost(full, kMaxElements), "the window is too large", ErrorKind::kOutOfRange);
    Dim head = window.head(axis);
    Dim count = full - head - window.tail(axis);
    if (window.padding != Padding::kExplicit || !attrs.output_sizes.empty()) {
      count =
          attrs.output_sizes.empty() ? length * window.stride(axis) : Dim(attrs.output_sizes[axis]);
      head = HeadOf(Max(full - count, 0), window.padding);
    }
    c.Require(AtMost(0, count), "the padding is larger than the output");
    c.Map(axis + 1, 0 - head, window.stride(axis), count);
    out[axis + 1] = count;
  }
  return FinishConv(c, out, GroupedChannels(c, spatial));
}

absl::Status PoolShape(const PoolAttrs& attrs, ShapeContext& c) {
  VMEXE_ASSIGN_OR_RETURN(const int spatial,
                         CheckWindow(attrs.window, static_cast<int>(attrs.kernel.size()), c, 2));
  VMEXE_RETURN_IF_ERROR(CheckList(attrs.kernel, spatial, 1, "kernel"));
  Dims out = c.shape(0);
  for (int axis = 0; axis < spatial; ++axis) {
    out[axis + 1] = SlideWindow(attrs.window, axis, attrs.kernel[axis], attrs.rounding, c);
  }
  return c.SetOutput(0, out);
}

absl::Status WindowPositionsShape(const WindowPositionsAttrs& attrs, ShapeContext& c) {
  Dims kernel;
  VMEXE_RETURN_IF_ERROR(c.ReadList(1, kernel));
  VMEXE_ASSIGN_OR_RETURN(const int spatial,
                         CheckWindow(attrs.window, static_cast<int>(kernel.size()), c));
  Dims out;
  Dim taps = 1;
  for (int axis = 0; axis < spatial; ++axis) {
    c.Require(AtMost(kernel[axis], INT32_MAX), "the window is too large", ErrorKind::kOutOfRange);
    out.push_back(SlideWindow(attrs.window, axis, kernel[axis], attrs.rounding, c));
    taps = taps * kernel[axis];
  }
  out.push_back(taps);
  return c.SetOutput(0, out);
}

absl::Status AdaptivePoolShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  Dims sizes;
  VMEXE_RETURN_IF_ERROR(c.ReadList(1, sizes));
  if (c.rank(0) != 4 || sizes.size() != 2) {
    return ShapeMismatch("expected an input of rank 4 and two sizes");
  }
  return c.SetOutput(0, {c.size(0, 0), sizes[0], sizes[1], c.size(0, 3)});
}

}  // namespace vmexe
