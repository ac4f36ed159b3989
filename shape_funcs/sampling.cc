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
  if (attrs.interpolation != Interpolation::kNearest && c.dtype(0) != DType::kFloat32) {
    return Unsupported("interpolating ", Name(c.dtype(0)), " is not implemented");
  }
  const int rank = c.rank(0);
  ShapeContext::AxisList axes;
  for (int64_t axis : attrs.axes) VMEXE_RETURN_IF_ERROR(AppendAxis(axis, rank, axes));
  const int entries = axes.empty() ? rank : static_cast<int>(axes.size());
  const Dim num_scales = c.has(ResizeAttrs::kScales) ? c.count(ResizeAttrs::kScales) : 0;
  Dims sizes;
  if (c.has(ResizeAttrs::kSizes)) VMEXE_RETURN_IF_ERROR(c.ReadList(ResizeAttrs::kSizes, sizes));
  const bool by_size = !sizes.empty();
  if (by_size ? std::ssize(sizes) != entries || (num_scales.known() && !num_scales.Is(0))
              : num_scales.known() && !num_scales.Is(entries)) {
    return ShapeMismatch("expected either ", entries, " scales or ", entries, " sizes");
  }
  Dims out = c.shape(0);
  for (int entry = 0; entry < entries; ++entry) {
    Dim& size = out[attrs.Axis(entry, rank)];
    if (by_size) {
      c.Require(Max(Less(0, size), Equal(sizes[entry], 0)), "an empty axis cannot be enlarged");
      size = sizes[entry];
    } else {
      const TensorView* scales = c.contents(ResizeAttrs::kScales);
      size = scales != nullptr ? ScaledLength(size, scales->floats()[entry], c) : Dim::Unknown();
    }
  }
  return c.SetOutput(0, out);
}

}  // namespace vmexe
