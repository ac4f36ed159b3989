#include "shape_funcs/recurrent.h"

namespace vmexe {
namespace {

void Expect(ShapeContext& c, int operand, std::initializer_list<Dim> shape, const char* complaint) {
  if (!c.has(operand)) return;
  c.Require(c.rank(operand) == std::ssize(shape), complaint);
  for (int axis = 0; axis < c.rank(operand) && axis < std::ssize(shape); ++axis) {
    c.Require(Equal(c.size(operand, axis), shape.begin()[axis]), complaint);
  }
}

absl::Status RecurrentShape(const RecurrentAttrs& attrs, int gates, ShapeContext& c) {
  using Attrs = RecurrentAttrs;
  if (c.dtype(Attrs::kData) != DType::kFloat32) {
    return Unsupported(Name(c.dtype(Attrs::kData)), " is not implemented");
  }
  if (c.rank(Attrs::kData) != 3 || c.rank(Attrs::kHiddenWeights) != 3) {
    return ShapeMismatch("the input and the weights must have rank 3");
  }
  const Dim directions = attrs.direction == Direction::kBoth ? 2 : 1;
  const Dim batch = c.size(Attrs::kData, 1);
  const Dim units = c.size(Attrs::kHiddenWeights, 1);
  const Dim width = units * gates;
  Expect(c, Attrs::kInputWeights, {directions, c.size(Attrs::kData, 2), width},
         "the input weights do not fit the input");
  Expect(c, Attrs::kHiddenWeights, {directions, units, width},
         "the hidden weights have the wrong shape");
  Expect(c, Attrs::kBias, {directions, width * 2}, "the bias does not fit the weights");
  Expect(c, Attrs::kLengths, {batch}, "there must be one length for each row of the batch");
  for (int state : {Attrs::kHidden, Attrs::kCell}) {
    Expect(c, state, {directions, batch, units},
           "an initial state must be [directions, batch, units]");
  }
  for (int output = 1; output < c.num_outputs(); ++output) {
    VMEXE_RETURN_IF_ERROR(c.SetOutput(output, {directions, batch, units}));
  }
  return c.SetOutput(0, {c.size(Attrs::kData, 0), directions, batch, units});
}

}  // namespace

absl::Status LstmShape(const LstmAttrs& attrs, ShapeContext& c) {
  return RecurrentShape(attrs, kLstmGates, c);
}

absl::Status GruShape(const GruAttrs& attrs, ShapeContext& c) {
  return RecurrentShape(attrs, kGruGates, c);
}

}  // namespace vmexe
