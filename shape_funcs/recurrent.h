// Shape rules of recurrent layers.
#ifndef VMEXE_SHAPE_FUNCS_RECURRENT_H_
#define VMEXE_SHAPE_FUNCS_RECURRENT_H_

#include <limits>

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

enum class Direction : uint8_t { kForward, kReverse, kBoth };

// With G gates of H units and D directions, the operands are
//
//     x [steps, batch, inputs]
//     input weights [D, inputs, G * H], hidden weights [D, H, G * H]
//     bias? [D, 2 * G * H], for inputs and then for the hidden state
//     lengths? [batch]
//     initial hidden? and, for an LSTM, cell? state [D, batch, H]
//
// and the results are [steps, D, batch, H] and the final states. Steps past a
// row's length give zeros, and so do the final states of a row of length 0.
struct RecurrentAttrs {
  enum Operand { kData, kInputWeights, kHiddenWeights, kBias, kLengths, kHidden, kCell };

  Direction direction = Direction::kForward;
  void Visit(AttributeVisitor& v) {
    v.Choice("direction", direction, {"forward", "reverse", "both"});
  }
};

// lstm: the gates are input, output, forget and candidate.
inline constexpr int kLstmGates = 4;
struct LstmAttrs : RecurrentAttrs {
  float cell_limit = std::numeric_limits<float>::infinity();  // Of the cell state's magnitude.

  void Visit(AttributeVisitor& v) {
    RecurrentAttrs::Visit(v);
    v.Field("cell_limit", cell_limit);
  }
};
absl::Status LstmShape(const LstmAttrs& attrs, ShapeContext& c);

// gru: the gates are update, reset and candidate.
inline constexpr int kGruGates = 3;
struct GruAttrs : RecurrentAttrs {
  bool reset_after_product = false;
  void Visit(AttributeVisitor& v) {
    RecurrentAttrs::Visit(v);
    v.Field("reset_after_product", reset_after_product);
  }
};
absl::Status GruShape(const GruAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_RECURRENT_H_
