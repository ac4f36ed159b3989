// What an operator's results will be, from what is known of its operands.
#ifndef VMEXE_COMPILER_IR_INFERENCE_H_
#define VMEXE_COMPILER_IR_INFERENCE_H_

#include <optional>
#include <vector>

#include "compiler/ir/graph.h"
#include "vm/invoker.h"

namespace vmexe {
namespace ir {

// Runs the operator's own shape function on symbolic sizes. Sizes in the result
// may be Unknown. An error means that the call is certain to fail.
absl::StatusOr<std::vector<std::optional<Dims>>> InferShapes(const Operator& op, const void* attrs,
                                                             const Values& operands,
                                                             int num_results);

// The elements of a small integer result of static shape, if they follow from
// those of the operands. Some may be Unknown.
std::optional<Dims> InferElements(const Operator& op, const void* attrs, const Values& operands,
                                  const Type& result, Evaluator& evaluator);

// What two lists of sizes have in common, with Unknown where they differ.
std::optional<Dims> Join(const std::optional<Dims>& a, const std::optional<Dims>& b);

// The number of elements, if values of this type have theirs tracked.
std::optional<int64_t> TrackedCount(const Type& type);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_IR_INFERENCE_H_
