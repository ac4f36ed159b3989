// Shorthand for the small computations that frontends and passes both emit.
#ifndef VMEXE_COMPILER_IR_EMIT_H_
#define VMEXE_COMPILER_IR_EMIT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "compiler/ir/builder.h"

namespace vmexe {
namespace ir {

// Constants: a rank-0 tensor of any dtype, and an int64 list.
Value* Scalar(Builder& b, DType dtype, double value);
Value* List(Builder& b, absl::Span<const int64_t> values);

Value* Apply(Builder& b, Fn fn, const Values& operands);
Value* Cast(Builder& b, Value* x, DType dtype);

// Adds a check, unless `x` is known to have these sizes; -1 stands for any. The
// result has a rank, even in a branch that is certain to fail.
Value* EnsureShape(Builder& b, Value* x, const std::vector<int64_t>& sizes);
Value* Reshape(Builder& b, Value* x, Value* sizes);
// A matrix whose rows are the axes before `axis`.
Value* FlattenAt(Builder& b, Value* x, int64_t axis);
Value* Transpose(Builder& b, Value* x, std::vector<int64_t> permutation);
// Such as [0, 3, 1, 2]: what it transposes is channels-last.
bool IsChannelsLast(const std::vector<int64_t>& permutation);

// Lists of sizes, which work on tensors of unknown rank too.
Value* ShapeOf(Builder& b, Value* x);
Value* RankOf(Builder& b, Value* x);  // As a list of one.
Value* SubList(Builder& b, Value* list, int64_t begin, int64_t end = INT64_MAX);
Value* JoinLists(Builder& b, const Values& lists);

// The integer in a tensor that must have exactly one element.
Value* ToInteger(Builder& b, Value* x);

// The function, if `value` is the result of that one alone on its operands in order.
std::optional<Fn> AppliedFunction(const Value* value);

// The number in a float32 constant that has exactly one.
std::optional<float> SingleFloat(const Value* value);

std::optional<int64_t> SingleInteger(const Value* value);

// The operands, if `value` is the result of that function alone.
const Values* OperandsOf(const Value* value, Fn fn);

// If `value` is something times a single float32, or over one.
struct Scaled {
  Value* x;
  double factor;
};
std::optional<Scaled> AsScaled(const Value* value);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_IR_EMIT_H_
