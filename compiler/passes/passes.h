// The optional passes, in the order that Optimize runs them.
#ifndef VMEXE_COMPILER_PASSES_PASSES_H_
#define VMEXE_COMPILER_PASSES_PASSES_H_

#include "compiler/ir/graph.h"
#include "compiler/progress.h"

namespace vmexe {
namespace ir {

enum class Precision : uint8_t { kFloat32, kBfloat16 };

absl::Status Optimize(Module& module, Precision precision = Precision::kFloat32,
                      const Progress& progress = IgnoreProgress);

// Also drops the results of an `if` that nothing reads.
void RemoveDeadCode(Module& module);

// Stops a non-maximum suppression at the number of rows that a later slice keeps.
absl::StatusOr<Module> LimitSuppression(const Module& module);

// Joins two matrix products and the softmax between them, with any scale and mask.
absl::StatusOr<Module> FuseAttention(const Module& module);

// Moves transposes forward through the operators that can work in any axis order,
// until they cancel. Between channels-last convolutions, none is left.
absl::StatusOr<Module> PropagateLayouts(const Module& module);

// Folds a constant scale or shift per channel, such as a batch norm, into the
// weights and bias of the convolution or matrix product before it.
absl::StatusOr<Module> FoldChannelAffines(const Module& module);

// Folds the casts, scales, shifts and quantization that follow a quantized product into it, and
// adds bytes without dequantizing them.
absl::StatusOr<Module> FoldScaling(const Module& module);

// Computes the pending values one by one, and frees each constant after its last use.
void FoldWeights(Module& module, const Progress& progress);

// Where a loop multiplies each element of a sequence by the same weights, multiplies
// the whole sequence before the loop.
absl::StatusOr<Module> HoistProducts(const Module& module);

// Joins elementwise nodes into chains, and chains to their producers as epilogues.
absl::StatusOr<Module> FuseElementwise(const Module& module);

// Joins runs of light convolutions and pools, whose images need then never leave the cache.
absl::StatusOr<Module> FuseConvBlocks(const Module& module);

// Lets matrix products read a right operand that is no constant without transposing it first, and
// give a convolution's result channels-first.
absl::StatusOr<Module> AbsorbTransposes(const Module& module);

// Gives matrix products and convolutions weights of bfloat16. It runs only at that precision.
absl::StatusOr<Module> RoundWeights(const Module& module);

// Moves integer arithmetic, and the tensors packed from it, into the only branch
// that reads them. The module must have no dead code.
void SinkIntegers(Module& module);

// Stores constant weights as panels. No pass can read them afterwards.
void PackWeights(Module& module, const Progress& progress = IgnoreProgress);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_PASSES_PASSES_H_
