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

// resize(x, scales?, sizes?, region?): exactly one of the first two lists is not empty.
// The region, for kRegion, lists all begins and then all ends, as shares of an axis.
enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };
enum class Coordinates : uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kTfHalfPixelForNearest,
  kRegion
};
// To keep the aspect ratio, all listed axes take the smallest or the largest of their scales.
enum class AspectRatio : uint8_t { kStretch, kNotLarger, kNotSmaller };
enum class NearestRounding : uint8_t { kHalfDown, kHalfUp, kFloor, kCeil, kCeilIfShrinking };
struct ResizeAttrs {
  enum Operand { kData, kScales, kSizes, kRegion };

  int NumEntries(int rank) const { return axes.empty() ? rank : static_cast<int>(axes.size()); }

  // The axis that an entry of the scales or sizes applies to.
  int Axis(int entry, int rank) const { return axes.empty() ? entry : WrapAxis(axes[entry], rank); }

  Interpolation interpolation = Interpolation::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  NearestRounding rounding = NearestRounding::kHalfDown;
  float cubic_coefficient = -0.75f;
  std::vector<int64_t> axes;  // All, if empty.
  bool antialias = false;
  bool exclude_outside = false;  // Pixels beyond the edge get no weight, and do not repeat it.
  AspectRatio aspect_ratio = AspectRatio::kStretch;
  float extrapolation = 0;  // What a region finds beyond the input.
  void Visit(AttributeVisitor& v) {
    v.Choice("interpolation", interpolation, {"nearest", "linear", "cubic"});
    v.Choice("coordinates", coordinates,
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
              "asymmetric", "tf_half_pixel_for_nearest", "region"});
    v.Choice("rounding", rounding, {"half_down", "half_up", "floor", "ceil", "ceil_if_shrinking"});
    v.Field("cubic_coefficient", cubic_coefficient);
    v.Field("axes", axes);
    v.Field("antialias", antialias);
    v.Field("exclude_outside", exclude_outside);
    v.Choice("aspect_ratio", aspect_ratio, {"stretch", "not_larger", "not_smaller"});
    v.Field("extrapolation", extrapolation);
  }
};
absl::Status ResizeShape(const ResizeAttrs& attrs, ShapeContext& c);

// sample(x [batch, spatial..., channels], points [batch, ..., spatial rank]): the
// pixels at those coordinates, as [batch, ..., channels].
inline constexpr int kMaxSampledAxes = 4;
enum class Outside : uint8_t { kZeros, kEdge, kReflect };
struct SampleAttrs {
  Interpolation interpolation = Interpolation::kLinear;
  Outside outside = Outside::kZeros;
  bool corners_are_centers = false;  // The image ends there, and not half a pixel further.

  void Visit(AttributeVisitor& v) {
    v.Choice("interpolation", interpolation, {"nearest", "linear", "cubic"});
    v.Choice("outside", outside, {"zeros", "edge", "reflect"});
    v.Field("corners_are_centers", corners_are_centers);
  }
};
absl::Status SampleShape(const SampleAttrs& attrs, ShapeContext& c);

// roi_pool(x [batch, y, x, channels], boxes [n, 4], images [n]): cuts each box
// (x1, y1, x2, y2) into bins, and gives [n, height, width, channels].
enum class RoiPooling : uint8_t {
  kAverage,      // Of bilinear samples.
  kMaxOfTerms,   // The largest of the weighted pixels that would make up those samples.
  kMaxOfPixels,  // Over whole pixels, after the box is rounded to them.
};
struct RoiPoolAttrs {
  RoiPooling kind = RoiPooling::kAverage;
  int64_t height = 1;
  int64_t width = 1;
  float scale = 1;          // From a box's coordinates to pixels.
  int64_t samples = 0;      // Along each side of a bin. 0 is about one for each pixel.
  bool half_pixel = false;  // Shifts boxes by half a pixel, and lets them be smaller than one.

  void Visit(AttributeVisitor& v) {
    v.Choice("kind", kind, {"average", "max_of_terms", "max_of_pixels"});
    v.Field("height", height);
    v.Field("width", width);
    v.Field("scale", scale);
    v.Field("samples", samples);
    v.Field("half_pixel", half_pixel);
  }
};
absl::Status RoiPoolShape(const RoiPoolAttrs& attrs, ShapeContext& c);

// crop_and_resize(x [batch, y, x, channels], boxes [n, 4], images [n], sizes [2]): an even grid of
// samples from corner to corner of each box (y1, x1, y2, x2), in which 0 and 1 are the centres of
// the first and the last pixel. A grid of one lies in the middle.
struct CropAndResizeAttrs {
  bool nearest = false;     // Otherwise bilinear.
  float extrapolation = 0;  // What lies beyond those centres.

  void Visit(AttributeVisitor& v) {
    v.Field("nearest", nearest);
    v.Field("extrapolation", extrapolation);
  }
};
absl::Status CropAndResizeShape(const CropAndResizeAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_SAMPLING_H_
