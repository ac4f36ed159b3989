// Shape rules of operators that move elements of any type.
#ifndef VMEXE_SHAPE_FUNCS_MOVEMENT_H_
#define VMEXE_SHAPE_FUNCS_MOVEMENT_H_

#include <cstdint>
#include <vector>

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// transpose(x): output axis i is input axis permutation[i]. An empty list
// reverses the axes.
struct TransposeAttrs {
  int Source(int axis, int rank) const {
    return permutation.empty() ? rank - 1 - axis : WrapAxis(permutation[axis], rank);
  }

  std::vector<int64_t> permutation;
  void Visit(AttributeVisitor& v) { v.Field("permutation", permutation); }
};
absl::Status TransposeShape(const TransposeAttrs& attrs, ShapeContext& c);

// slice(x, begins, ends, axes?, steps?). Except in ONNX's mode, a list may be
// shorter than the others, and its missing entries take the whole axis.
enum class SliceMode : uint8_t {
  kEnd,  // Python's x[begin:end:step].
  // The same, except that a backward slice that begins before the first element
  // begins at it, as in ONNX.
  kEndClampingBegin,
  kSize,  // An end is a count, or negative for all the rest. Steps are ignored.
};
struct SliceAttrs {
  enum Operand { kData, kBegins, kEnds, kAxes, kSteps };

  SliceMode mode = SliceMode::kEnd;
  void Visit(AttributeVisitor& v) { v.Choice("mode", mode, {"end", "end_clamping_begin", "size"}); }
};
absl::Status SliceShape(const SliceAttrs& attrs, ShapeContext& c);

// concat(parts...)
absl::Status ConcatShape(const AxisAttrs& attrs, ShapeContext& c);

// split(x, sizes?): without sizes, into equal parts of which the last may be
// shorter.
absl::Status SplitShape(const AxisAttrs& attrs, ShapeContext& c);

// append(rows, row): one more entry on axis 0. Without entries so far, `rows`
// may have any shape.
absl::Status AppendShape(const NoAttrs& attrs, ShapeContext& c);

// expand(x, sizes): x broadcast with a tensor of those sizes.
absl::Status ExpandShape(const NoAttrs& attrs, ShapeContext& c);

// tile(x, repeats)
absl::Status TileShape(const NoAttrs& attrs, ShapeContext& c);

// pad(x, pads, value?, axes?): pads lists all heads, then all tails. Negative
// pads crop, before any padding is done.
enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kWrap };
struct PadAttrs {
  enum Operand { kData, kPads, kValue, kAxes };

  PadMode mode = PadMode::kConstant;
  void Visit(AttributeVisitor& v) {
    v.Choice("mode", mode, {"constant", "reflect", "edge", "wrap"});
  }
};
absl::Status PadShape(const PadAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_MOVEMENT_H_
