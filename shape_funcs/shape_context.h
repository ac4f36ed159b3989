// What a shape function sees: its operands' sizes, real or symbolic.
#ifndef VMEXE_SHAPE_FUNCS_SHAPE_CONTEXT_H_
#define VMEXE_SHAPE_FUNCS_SHAPE_CONTEXT_H_

#include <bitset>
#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "base/dim.h"
#include "base/status.h"
#include "base/tensor.h"

namespace vmexe {

using AxisSet = std::bitset<kMaxRank>;

// What a shape function worked out about where the output lies in the input.
// The kernel reads it, so that no rule is written twice.
struct Mapping {
  // Per axis: the input position of output 0, the distance between neighbours,
  // and the end of the part of the input that counts.
  int64_t start[kMaxRank];
  int64_t step[kMaxRank];
  int64_t limit[kMaxRank];
  AxisSet axes;  // The axes that the operator acts on.
};

// An operand of known rank as the compiler knows it.
struct SymbolicTensor {
  DType dtype = DType::kFloat32;
  Dims shape;
  const Dims* elements = nullptr;  // Of a small integer tensor.
  const TensorView* constant = nullptr;
};

// Arity and dtypes are checked before a shape function runs, and it is not run
// on an unknown rank. Absent optional operands are null.
class ShapeContext {
 public:
  // For the VM. Shapes are written to `outputs`.
  ShapeContext(absl::Span<const TensorView* const> inputs, absl::Span<TensorView* const> outputs,
               Mapping& mapping)
      : num_inputs_(static_cast<int>(inputs.size())),
        num_outputs_(static_cast<int>(outputs.size())),
        inputs_(inputs.data()),
        outputs_(outputs.data()),
        mapping_(mapping) {}

  // For the compiler.
  ShapeContext(absl::Span<const SymbolicTensor* const> inputs, absl::Span<Dims> outputs,
               Mapping& mapping)
      : num_inputs_(static_cast<int>(inputs.size())),
        num_outputs_(static_cast<int>(outputs.size())),
        symbolic_inputs_(inputs.data()),
        symbolic_outputs_(outputs.data()),
        mapping_(mapping) {}

  // What a rule returns when even the rank depends on values that the compiler
  // does not have. It never arises in the VM.
  static absl::Status Undecided() { return absl::UnknownError(""); }
  static bool IsUndecided(const absl::Status& status) { return absl::IsUnknown(status); }

  int num_inputs() const { return num_inputs_; }
  int num_outputs() const { return num_outputs_; }
  bool has(int input) const {
    return input < num_inputs_ &&
           (real() ? inputs_[input] != nullptr : symbolic_inputs_[input] != nullptr);
  }
  DType dtype(int input) const {
    return real() ? inputs_[input]->dtype : symbolic_inputs_[input]->dtype;
  }
  int rank(int input) const {
    return real() ? inputs_[input]->rank()
                  : static_cast<int>(symbolic_inputs_[input]->shape.size());
  }
  Dim size(int input, int axis) const {
    return real() ? Dim(inputs_[input]->shape[axis]) : symbolic_inputs_[input]->shape[axis];
  }
  Dims shape(int input) const {
    if (!real()) return symbolic_inputs_[input]->shape;
    return Dims(inputs_[input]->shape.begin(), inputs_[input]->shape.end());
  }
  Dim count(int input) const {
    Dim count = 1;
    for (int axis = 0; axis < rank(input); ++axis) count = count * size(input, axis);
    return count;
  }

  // The operand's contents, or null if the compiler does not have them.
  const TensorView* contents(int input) const {
    return real() ? inputs_[input] : symbolic_inputs_[input]->constant;
  }

  // The elements of an integer operand of rank 0 or 1.
  absl::Status ReadList(int input, Dims& list) const;
  // The element of an integer operand that must have exactly one.
  Dim ReadScalar(int input);

  // Distinct axes of a tensor of rank `rank`, made non-negative, in the order
  // that operand `input` lists them.
  using AxisList = absl::InlinedVector<int, kMaxRank>;
  absl::Status ReadAxes(int input, int rank, AxisList& axes) const;

  // The checks below pass what they cannot decide, because the same line runs
  // again on real sizes. SetOutput reports the first that failed.
  void Require(Dim condition, const char* complaint, ErrorKind kind = ErrorKind::kShapeMismatch) {
    if (ABSL_PREDICT_FALSE(!condition.known() || condition.value() == 0)) {
      Reject(condition, complaint, kind);
    }
  }
  // The common value of two sizes that must be equal.
  Dim Unify(Dim a, Dim b, const char* what) {
    return a.known() && b.Is(a.value()) ? a : UnifySlowly(a, b, what);
  }
  Dim Broadcast(Dim a, Dim b) {
    if (a.Is(1)) return b;
    if (b.Is(1) || (a.known() && b.Is(a.value()))) return a;
    return BroadcastSlowly(a, b);
  }
  // Broadcasts `shape` with the first `axes` axes of an operand.
  void BroadcastWith(Dims& shape, int input, int axes);

  // A size that only the kernel can find. The VM allocates for `bound`, and the
  // kernel shrinks the output.
  Dim UpTo(Dim bound) const { return real() ? bound : Dim::Unknown(); }

  void Map(int axis, Dim start, Dim step, Dim limit) {
    mapping_.start[axis] = start.value();
    mapping_.step[axis] = step.value();
    mapping_.limit[axis] = limit.value();
  }
  void ActOn(AxisSet axes) { mapping_.axes = axes; }

  absl::Status SetOutput(int output, const Dims& shape);

 private:
  bool real() const { return symbolic_inputs_ == nullptr; }
  void Reject(Dim condition, const char* complaint, ErrorKind kind);
  Dim UnifySlowly(Dim a, Dim b, const char* what);
  Dim BroadcastSlowly(Dim a, Dim b);
  absl::Status CheckOutput(const Dims& shape) const;

  int num_inputs_;
  int num_outputs_;
  const TensorView* const* inputs_ = nullptr;
  TensorView* const* outputs_ = nullptr;
  const SymbolicTensor* const* symbolic_inputs_ = nullptr;
  Dims* symbolic_outputs_ = nullptr;
  Mapping& mapping_;
  absl::Status failure_;
};

// Checks an axis against a rank, and counts a negative one from the back.
inline absl::StatusOr<int> ResolveAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return OutOfRange("axis ", axis, " does not exist at rank ", rank);
  }
  return WrapAxis(axis, rank);
}

// Resolves `axis` and adds it to `axes`, where it must not be yet.
absl::Status AppendAxis(int64_t axis, int rank, ShapeContext::AxisList& axes);

AxisSet SetOf(const ShapeContext::AxisList& axes);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_SHAPE_CONTEXT_H_
