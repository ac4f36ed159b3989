// The shape rule of attention.

#ifndef VMEXE_SHAPE_FUNCS_ATTENTION_H_
#define VMEXE_SHAPE_FUNCS_ATTENTION_H_

#include <vector>

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// attention(q, k, v, mask?): matmul(softmax(matmul(q, k) * scale + mask), v), with all
// the broadcasting that those allow. q, k and v have one rank, of 3 or more.
struct AttentionAttrs {
  enum Operand { kQueries, kKeys, kValues, kMask };

  // The stored axis of q, k or v that serves as `axis`.
  int Stored(int operand, int axis) const {
    return orders[operand].empty() ? axis : static_cast<int>(orders[operand][axis]);
  }
  // The last stored axis must serve as the last of q and of v, and as either of the last two of k.
  static bool CanRead(int operand, const std::vector<int64_t>& order) {
    const int64_t last = std::ssize(order) - 1;
    return order[last] == last || (operand == kKeys && order[last - 1] == last);
  }

  float scale = 1;
  bool nan_is_zero = false;        // Applies to the softmax.
  std::vector<int64_t> orders[3];  // Transposes of q, k and v that are not carried out.
  bool heads_inside = false;       // The result is stored with axes -3 and -2 swapped.

  void Visit(AttributeVisitor& v) {
    v.Field("scale", scale);
    v.Field("nan_is_zero", nan_is_zero);
    v.Field("query_order", orders[kQueries]);
    v.Field("key_order", orders[kKeys]);
    v.Field("value_order", orders[kValues]);
    v.Field("heads_inside", heads_inside);
  }
};
absl::Status AttentionShape(const AttentionAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_ATTENTION_H_
