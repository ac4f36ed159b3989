// The kernels of operators that move elements of any type.
#ifndef VMEXE_KERNELS_MOVEMENT_H_
#define VMEXE_KERNELS_MOVEMENT_H_

#include "kernels/kernel_context.h"
#include "shape_funcs/movement.h"

namespace vmexe {

absl::Status ShapeOfKernel(const KernelContext& k);

Reuse TransposeReuse(const TransposeAttrs& attrs, const KernelContext& k);
absl::Status TransposeKernel(const TransposeAttrs& attrs, const KernelContext& k);

Reuse SliceReuse(const KernelContext& k);
absl::Status SliceKernel(const KernelContext& k);

Reuse ConcatReuse(const AxisAttrs& attrs, const KernelContext& k);
absl::Status ConcatKernel(const AxisAttrs& attrs, const KernelContext& k);
absl::Status SplitKernel(const AxisAttrs& attrs, const KernelContext& k);

Reuse AppendReuse(const KernelContext& k);
absl::Status AppendKernel(const KernelContext& k);

// For expand and tile.
Reuse RepeatReuse(const KernelContext& k);
absl::Status ExpandKernel(const KernelContext& k);
absl::Status TileKernel(const KernelContext& k);

absl::Status PadKernel(const PadAttrs& attrs, const KernelContext& k);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_MOVEMENT_H_
