// What the detection operators of several frontends share.
#ifndef VMEXE_COMPILER_FRONTENDS_DETECTION_H_
#define VMEXE_COMPILER_FRONTENDS_DETECTION_H_

#include "compiler/ir/term.h"

namespace vmexe {

// For one list of boxes [n, 4] with scores [n]. The rest are single numbers.
struct Suppression {
  // The boxes that non_max_suppression keeps, as int64, best first.
  ir::Term Hard() const;

  // The same with their scores. If sigma is positive, each pick also multiplies the other scores by
  // exp(-IoU^2 / (2 sigma)).
  struct Picks {
    ir::Term indices;
    ir::Term scores;
  };
  Picks Soft(ir::Term sigma) const;

  ir::Term boxes;
  ir::Term scores;
  ir::Term limit;
  ir::Term iou_threshold;
  ir::Term score_threshold;

 private:
  ir::Values Decay(ir::Term sigma) const;
};

// The places of the `limit` best scores, or of all if they are fewer, best first.
ir::Term PlacesOfBest(ir::Term scores, const ir::Argument& limit);

// Adds rows of zeros.
inline ir::Term PadRowsTo(ir::Term x, ir::Term rows) {
  return x.Pad(0, 0, rows.As(DType::kInt64) - x.Size(0));
}

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_DETECTION_H_
