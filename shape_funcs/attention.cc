#include "shape_funcs/attention.h"

#include <utility>

namespace vmexe {
namespace {

using Attrs = AttentionAttrs;

absl::Status CheckOrder(const std::vector<int64_t>& order, int operand, int rank) {
  AxisSet seen;
  for (int64_t axis : order) {
    if (axis >= 0 && axis < rank) seen[axis] = true;
  }
  const bool valid = order.empty() || (std::ssize(order) == rank && seen.count() == order.size() &&
                                       Attrs::CanRead(operand, order));
  return valid ? absl::OkStatus()
               : OutOfRange("operand ", operand, " cannot be read in that order");
}

}  // namespace

absl::Status AttentionShape(const AttentionAttrs& attrs, ShapeContext& c) {
  const int rank = c.rank(Attrs::kQueries);
  const int skipped = c.has(Attrs::kMask) ? rank - c.rank(Attrs::kMask) : rank;
  if (rank < 3 || c.rank(Attrs::kKeys) != rank || c.rank(Attrs::kValues) != rank || skipped < 0) {
    return ShapeMismatch("the ranks of the operands do not fit");
  }
  for (int operand = 0; operand < Attrs::kMask; ++operand) {
    VMEXE_RETURN_IF_ERROR(CheckOrder(attrs.orders[operand], operand, rank));
  }
  const auto size = [&](int operand, int axis) {
    return c.size(operand, attrs.Stored(operand, axis));
  };
  const auto masked = [&](Dim scores, int axis) {
    return axis < skipped ? scores : c.Broadcast(scores, c.size(Attrs::kMask, axis - skipped));
  };
  c.Unify(size(Attrs::kQueries, rank - 1), size(Attrs::kKeys, rank - 2),
          "the sizes of a query and a key");
  c.Unify(masked(size(Attrs::kKeys, rank - 1), rank - 1), size(Attrs::kValues, rank - 2),
          "the numbers of scores and values");
  Dims out;
  for (int axis = 0; axis < rank - 2; ++axis) {
    out.push_back(c.Broadcast(
        masked(c.Broadcast(size(Attrs::kQueries, axis), size(Attrs::kKeys, axis)), axis),
        size(Attrs::kValues, axis)));
  }
  out.push_back(masked(size(Attrs::kQueries, rank - 2), rank - 2));
  out.push_back(size(Attrs::kValues, rank - 1));
  if (attrs.heads_inside) std::swap(out[rank - 3], out[rank - 2]);
  return c.SetOutput(0, out);
}

}  // namespace vmexe
