#include "shape_funcs/shape_context.h"

#include <algorithm>
#include <numeric>

namespace vmexe {
namespace {

// No list of sizes, axes or pads is longer, except the parts of a split.
constexpr int64_t kMaxListLength = 1 << 16;

absl::Status Overflow() { return OutOfRange("a size overflows 64 bits"); }

}  // namespace

absl::Status ShapeContext::ReadList(int input, Dims& list) const {
  if (rank(input) > 1) return ShapeMismatch("operand ", input, " must be a list of integers");
  if (const TensorView* tensor = contents(input)) {
    const int64_t length = tensor->rank() == 0 ? 1 : tensor->shape[0];
    if (length > kMaxListLength) {
      return ShapeMismatch("operand ", input, " lists too many integers");
    }
    for (int64_t i = 0; i < length; ++i) list.emplace_back(tensor->IntegerAt(i));
    return absl::OkStatus();
  }
  const Dim length = count(input);
  if (!length.known() || length.value() > kMaxListLength) return Undecided();
  const Dims* elements = symbolic_inputs_[input]->elements;
  list = elements != nullptr ? *elements : Dims(length.value(), Dim::Unknown());
  return absl::OkStatus();
}

Dim ShapeContext::ReadScalar(int input) {
  const Dim length = count(input);
  Require(Equal(length, 1), "an operand that must be a single number is not");
  if (!length.Is(1)) return length.known() ? Dim(0) : Dim::Unknown();
  if (const TensorView* tensor = contents(input)) return tensor->IntegerAt(0);
  const Dims* elements = symbolic_inputs_[input]->elements;
  return elements != nullptr ? elements->front() : Dim::Unknown();
}

absl::Status ShapeContext::ReadAxes(int input, int rank, AxisList& axes) const {
  if (rank > kMaxRank) return Unsupported("rank ", rank, " is above the limit of ", kMaxRank);
  Dims list;
  VMEXE_RETURN_IF_ERROR(ReadList(input, list));
  for (Dim axis : list) {
    if (!axis.known()) return Undecided();
    VMEXE_RETURN_IF_ERROR(AppendAxis(axis.value(), rank, axes));
  }
  return absl::OkStatus();
}

void ShapeContext::Reject(Dim condition, const char* complaint, ErrorKind kind) {
  if (condition.overflowed()) failure_.Update(Overflow());
  if (condition.known()) failure_.Update(MakeError(kind, complaint));
}

Dim ShapeContext::UnifySlowly(Dim a, Dim b, const char* what) {
  if (a.overflowed() || b.overflowed()) failure_.Update(Overflow());
  if (a.known() && b.known()) {
    failure_.Update(ShapeMismatch(what, " differ: ", a.value(), " and ", b.value()));
  }
  return b.known() || a.unknown() ? b : a;
}

Dim ShapeContext::BroadcastSlowly(Dim a, Dim b) {
  if (a.known() && b.known()) {
    failure_.Update(ShapeMismatch("sizes ", a.value(), " and ", b.value(), " do not broadcast"));
  }
  if (a.known()) return a;
  return b.known() ? b : Dim::Apply(DimOp::kBroadcast, a, b);
}

void ShapeContext::BroadcastWith(Dims& shape, int input, int axes) {
  if (std::ssize(shape) < axes) shape.insert(shape.begin(), axes - shape.size(), 1);
  Dim* aligned = shape.data() + (shape.size() - axes);
  for (int axis = 0; axis < axes; ++axis) {
    aligned[axis] = Broadcast(aligned[axis], size(input, axis));
  }
}

absl::Status ShapeContext::SetOutput(int output, const Dims& shape) {
  if (!real()) {
    symbolic_outputs_[output] = shape;
    return CheckOutput(shape);
  }
  if (ABSL_PREDICT_FALSE(!failure_.ok() || shape.size() > kMaxRank)) return CheckOutput(shape);
  Shape& sizes = outputs_[output]->shape;
  sizes.clear();
  int64_t count = 1;
  bool valid = true;
  for (Dim dim : shape) {
    valid &= dim.known() && dim.value() >= 0 &&
             !__builtin_mul_overflow(count, std::max<int64_t>(dim.value(), 1), &count);
    sizes.push_back(dim.value());
  }
  return ABSL_PREDICT_TRUE(valid && count <= kMaxElements) ? absl::OkStatus() : CheckOutput(shape);
}

absl::Status ShapeContext::CheckOutput(const Dims& shape) const {
  VMEXE_RETURN_IF_ERROR(failure_);
  absl::InlinedVector<int64_t, kMaxRank> sizes;
  for (Dim dim : shape) {
    if (dim.overflowed() || (real() && !dim.known())) return Overflow();
    sizes.push_back(dim.known() ? dim.value() : 1);
  }
  return Shape::FromSizes(sizes).status();
}

absl::Status AppendAxis(int64_t axis, int rank, ShapeContext::AxisList& axes) {
  VMEXE_ASSIGN_OR_RETURN(const int resolved, ResolveAxis(axis, rank));
  if (std::ranges::contains(axes, resolved)) {
    return OutOfRange("axis ", axis, " is listed twice");
  }
  axes.push_back(resolved);
  return absl::OkStatus();
}

AxisSet SetOf(const ShapeContext::AxisList& axes) {
  AxisSet set;
  for (int axis : axes) set[axis] = true;
  return set;
}

}  // namespace vmexe
