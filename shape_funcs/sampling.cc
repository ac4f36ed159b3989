#include "shape_funcs/sampling.h"

#include <cmath>

namespace vmexe {
namespace {

// Any larger length is refused by SetOutput all the same.
Dim LengthFrom(double length) {
  return static_cast<int64_t>(std::clamp(length, 0.0, 2.0 * kMaxElements));
}

template <typename T>
Dim FloatRangeLength(ShapeContext& c) {
  const T start = *c.contents(0)->as<T>();
  const T stop = *c.contents(1)->as<T>();
  const T step = *c.contents(2)->as<T>();
  const double length = std::ceil(static_cast<double>(stop - start) / step);
  c.Require(step != 0, "a range's step is 0", ErrorKind::kZeroStep);
  const bool representable = std::isfinite(step) && std::abs(length) < 0x1p63;
  c.Require(representable, "a range's length is not a finite number", ErrorKind::kOutOfRange);
  return representable ? LengthFrom(length) : 0;
}

Dim IntegerRangeLength(ShapeContext& c) {
  const Dim start = c.ReadScalar(0);
  const Dim stop = c.ReadScalar(1);
  const Dim step = c.ReadScalar(2);
  c.Require(1 - Equal(step, 0), "a range's step is 0", ErrorKind::kZeroStep);
  if (!step.known() || step.Is(0)) return Dim::Unknown();
  if (!start.known() || !stop.known()) return Max(0 - FloorDiv(start - stop, step), 0);
  // The distance may need 65 bits even though the length is small.
  const __int128 distance = static_cast<__int128>(stop.value()) - start.value();
  const __int128 length = distance / step.value() +
                          (distance % step.value() != 0 && (distance < 0) == (step.value() < 0));
  c.Require(length <= INT64_MAX, "a range's length overflows 64 bits", ErrorKind::kOutOfRange);
  return LengthFrom(static_cast<double>(length));
}

Dim ScaledLength(Dim length, float scale, ShapeContext& c) {
  const bool valid = scale > 0 && scale < 0x1p31f;
  c.Require(valid, "a scale is not a positive number below 2^31", ErrorKind::kOutOfRange);
  if (!valid) return 0;
  if (scale == std::floor(scale)) return length * static_cast<int64_t>(scale);
  if (!length.known()) return Dim::Unknown();
  // In float32, so that 10 * 0.7f is 7, as the model's author meant.
  return LengthFrom(static_cast<float>(length.value()) * scale);
}

// Replaces the sizes that were asked for.
void KeepAspectRatio(const ResizeAttrs& attrs, Dims& out, ShapeContext& c) {
  const int rank = c.rank(0);
  int chosen = attrs.Axis(0, rank);
  bool decided = true;
  for (int entry = 1; entry < attrs.NumEntries(rank); ++entry) {
    const int axis = attrs.Axis(entry, rank);
    const Dim smaller = Less(out[axis] * c.size(0, chosen), out[chosen] * c.size(0, axis));
    decided &= smaller.known();
    if (smaller.Is(attrs.aspect_ratio == AspectRatio::kNotLarger)) chosen = axis;
  }
  const Dim enlarged = out[chosen];
  const Dim original = Max(c.size(0, chosen), 1);
  for (int entry = 0; entry < attrs.NumEntries(rank); ++entry) {
    const int axis = attrs.Axis(entry, rank);
    c.Map(axis, 0, enlarged, original);
    out[axis] = decided ? FloorDiv(2 * enlarged * c.size(0, axis) + original, 2 * original)
                        : Dim::Unknown();
  }
}

absl::Status RegionsShape(Dim height, Dim width, ShapeContext& c) {
  if (c.rank(0) != 4 || c.rank(1) != 2)
    return ShapeMismatch("expected images of rank 4 and boxes of rank 2");
  c.Require(Equal(c.size(1, 1), 4), "a box must have 4 coordinates");
  c.Require(Less(0, c.size(0, 1)) * Less(0, c.size(0, 2)), "the image is empty");
  const Dim boxes = c.Unify(c.size(1, 0), c.count(2), "the numbers of boxes and of their images");
  return c.SetOutput(0, {boxes, height, width, c.size(0, 3)});
}

}  // namespace

absl::Status RangeShape(const NoAttrs& /*attrs*/, ShapeContext& c) {
  bool readable = true;
  for (int i = 0; i < 3; ++i) {
    c.Require(Equal(c.count(i), 1), "a range's bounds and step must be single numbers");
    readable &= c.contents(i) != nullptr && c.count(i).Is(1);
  }
  if (!IsFloat(c.dtype(0))) return c.SetOutput(0, {IntegerRangeLength(c)});
  if (!readable) return c.SetOutput(0, {Dim::Unknown()});
  return c.SetOutput(0, {c.dtype(0) == DType::kFloat32 ? FloatRangeLength<float>(c)
                                                       : FloatRangeLength<double>(c)});
}

absl::Status ResizeShape(const ResizeAttrs& attrs, ShapeContext& c) {
  if (attrs.interpolation != Interpolation::kNearest && !IsFloat(c.dtype(0))) {
    return Unsupported("interpolating ", Name(c.dtype(0)), " is not implemented");
  }
  const int rank = c.rank(0);
  ShapeContext::AxisList axes;
  for (int64_t axis : attrs.axes) VMEXE_RETURN_IF_ERROR(AppendAxis(axis, rank, axes));
  const int entries = attrs.NumEntries(rank);
  if (attrs.coordinates == Coordinates::kRegion) {
    c.Require(c.has(ResizeAttrs::kRegion) ? Equal(c.count(ResizeAttrs::kRegion), 2 * entries) : 0,
              "the region needs a begin and an end for each axis");
  }
  const Dim num_scales = c.has(ResizeAttrs::kScales) ? c.count(ResizeAttrs::kScales) : 0;
  Dims sizes;
  if (c.has(ResizeAttrs::kSizes)) VMEXE_RETURN_IF_ERROR(c.ReadList(ResizeAttrs::kSizes, sizes));
  const bool by_size = !sizes.empty();
  if (by_size ? std::ssize(sizes) != entries || (num_scales.known() && !num_scales.Is(0))
              : num_scales.known() && !num_scales.Is(entries)) {
    return ShapeMismatch("expected either ", entries, " scales or ", entries, " sizes");
  }
  // The kernel finds each axis's scale in the mapping, as step / limit.
  for (int axis = 0; axis < rank; ++axis) c.Map(axis, 0, 1, 1);
  Dims out = c.shape(0);
  for (int entry = 0; entry < entries; ++entry) {
    const int axis = attrs.Axis(entry, rank);
    if (by_size) {
      c.Require(Max(Less(0, out[axis]), Equal(sizes[entry], 0)),
                "an empty axis cannot be enlarged");
      c.Map(axis, 0, sizes[entry], out[axis]);
      out[axis] = sizes[entry];
    } else {
      const TensorView* scales = c.contents(ResizeAttrs::kScales);
      out[axis] =
          scales != nullptr ? ScaledLength(out[axis], scales->floats()[entry], c) : Dim::Unknown();
    }
  }
  if (by_size && attrs.aspect_ratio != AspectRatio::kStretch) KeepAspectRatio(attrs, out, c);
  return c.SetOutput(0, out);
}

absl::Status SampleShape(const SampleAttrs& /*attrs*/, ShapeContext& c) {
  const int axes = c.rank(0) - 2;
  if (axes < 1 || c.rank(1) < 2) return ShapeMismatch("the image or the points have too few axes");
  if (axes > kMaxSampledAxes)
    return Unsupported("sampling along ", axes, " axes is not implemented");
  Dims out = c.shape(1);
  out.front() = c.Unify(c.size(0, 0), out.front(), "the batches of images and points");
  c.Unify(out.back(), axes, "the coordinates of a point and the spatial axes");
  for (int axis = 1; axis <= axes; ++axis)
    c.Require(Less(0, c.size(0, axis)), "the image is empty");
  out.back() = c.size(0, axes + 1);
  return c.SetOutput(0, out);
}

absl::Status RoiPoolShape(const RoiPoolAttrs& attrs, ShapeContext& c) {
  if (attrs.samples < 0 || attrs.samples > INT16_MAX)
    return OutOfRange("'samples' cannot be ", attrs.samples);
  return RegionsShape(attrs.height, attrs.width, c);
}

absl::Status CropAndResizeShape(const CropAndResizeAttrs& /*attrs*/, ShapeContext& c) {
  Dims sizes;
  VMEXE_RETURN_IF_ERROR(c.ReadList(3, sizes));
  return sizes.size() == 2 ? RegionsShape(sizes[0], sizes[1], c)
                           : ShapeMismatch("expected two sizes");
}

}  // namespace vmexe
