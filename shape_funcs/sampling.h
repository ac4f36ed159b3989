// Shape rules of operators that sample a line or an image.
#ifndef VMEXE_SHAPE_FUNCS_SAMPLING_H_
#define VMEXE_SHAPE_FUNCS_SAMPLING_H_

#include <cstdint>
#include <vector>

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// range(start, stop, step): element i is start + i * step. Floats subtract in
// their own type and divide in double.
absl::Status RangeShape(const NoAttrs& attrs, ShapeContext& c);

// resize(x, scales?, sizes?): exactly one of the two lists is not empty.
enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };
enum class Coordinates : uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kTfHalfPixelForNearest
};
enum class NearestRounding : uint8_t { kHalfDown, kHalfUp, kFloor, kCeil, kCeilIfShrinking };
struct ResizeAttrs {
  enum Operand { kData, kScales, kSizes };

  // The axis that an entry of the scales or sizes applies to.
  int Axis(int entry, int rank) const { return axes.empty() ? entry : WrapAxis(axes[entry], rank); }

  Interpolation interpolation = Interpolation::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  NearestRounding rounding = NearestRounding::kHalfDown;
  float cubic_coefficient = -0.75f;
  std::vector<int64_t> axes;  // All, if empty.
  void Visit(AttributeVisitor& v) {
    v.Choice("interpolation", interpolation, {"nearest", "linear", "cubic"});
    v.Choice("coordinates", coordinates,
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
              "asymmetric", "tf_half_pixel_for_nearest"});
    v.Choice("rounding", rounding, {"half_down", "half_up", "floor", "ceil", "ceil_if_shrinking"});
    v.Field("cubic_coefficient", cubic_coefficient);
    v.Field("axes", axes);
  }
};
absl::Status ResizeShape(const ResizeAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_SAMPLING_H_
