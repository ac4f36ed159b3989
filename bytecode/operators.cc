#include "bytecode/operators.h"

#include "kernels/boxes.h"
#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "kernels/matmul.h"
#include "kernels/movement.h"
#include "kernels/pooling.h"
#include "kernels/recurrent.h"
#include "kernels/reduction.h"
#include "kernels/sampling.h"
#include "kernels/selection.h"

namespace vmexe {
namespace ops {

// Files name operators, so a name keeps its meaning for ever.
constexpr TypedOperator<ElementwiseAttrs> kElementwise =
    Define<ElementwiseAttrs, ElementwiseShape, ElementwiseKernel, ElementwiseReuse>("elementwise",
                                                                                    "X X* -> C");
constexpr TypedOperator<EpilogueAttrs> kMatMul =
    Define<EpilogueAttrs, MatMulShape, MatMulKernel>("matmul", "F W F? X* -> F");
constexpr TypedOperator<ReduceAttrs> kReduce =
    Define<ReduceAttrs, ReduceShape, ReduceKernel>("reduce", "N I? -> N");
constexpr TypedOperator<SoftmaxAttrs> kSoftmax =
    Define<SoftmaxAttrs, SoftmaxShape, SoftmaxKernel, OverwriteFirst<SoftmaxAttrs>>("softmax",
                                                                                    "F -> F");
constexpr TypedOperator<NormalizeAttrs> kNormalize =
    Define<NormalizeAttrs, NormalizeShape, NormalizeKernel, OverwriteFirst<NormalizeAttrs>>(
        "normalize", "F X* -> F");

constexpr TypedOperator<ConvAttrs> kConv =
    Define<ConvAttrs, ConvShape, ConvKernel>("conv", "F W F? X* -> F");
constexpr TypedOperator<ConvAttrs> kDepthwiseConv =
    Define<ConvAttrs, DepthwiseConvShape, DepthwiseConvKernel>("depthwise_conv", "F F F? X* -> F");
constexpr TypedOperator<ConvTransposeAttrs> kConvTranspose =
    Define<ConvTransposeAttrs, ConvTransposeShape, ConvTransposeKernel>("conv_transpose",
                                                                        "F W F? X* -> F");
constexpr TypedOperator<PoolAttrs> kPool =
    Define<PoolAttrs, PoolShape, PoolKernel>("pool", "N -> N");
constexpr TypedOperator<NoAttrs> kAdaptivePool =
    Define<NoAttrs, AdaptivePoolShape, AdaptivePoolKernel>("adaptive_pool", "N I -> N");

constexpr TypedOperator<RecurrentAttrs> kLstm =
    Define<RecurrentAttrs, LstmShape, LstmKernel>("lstm", "F W W F? I? F? F? -> F F F");
constexpr TypedOperator<GruAttrs> kGru =
    Define<GruAttrs, GruShape, GruKernel>("gru", "F W W F? I? F? -> F F");

constexpr TypedOperator<NoAttrs> kShapeOf =
    Define<NoAttrs, ShapeOfShape, ShapeOfKernel>("shape_of", "X -> L");
constexpr TypedOperator<EnsureShapeAttrs> kEnsureShape =
    Define<EnsureShapeAttrs, EnsureShapeShape, NoKernel<EnsureShapeAttrs>,
           AlwaysView<EnsureShapeAttrs>>("ensure_shape", "T -> T");
constexpr TypedOperator<ReshapeAttrs> kReshape =
    Define<ReshapeAttrs, ReshapeShape, NoKernel<ReshapeAttrs>, AlwaysView<ReshapeAttrs>>(
        "reshape", "T I -> T");
constexpr TypedOperator<NoAttrs> kSqueeze =
    Define<NoAttrs, SqueezeShape, NoKernel<NoAttrs>, AlwaysView<NoAttrs>>("squeeze", "T I? -> T");
constexpr TypedOperator<NoAttrs> kUnsqueeze =
    Define<NoAttrs, UnsqueezeShape, NoKernel<NoAttrs>, AlwaysView<NoAttrs>>("unsqueeze",
                                                                            "T I -> T");

constexpr TypedOperator<TransposeAttrs> kTranspose =
    Define<TransposeAttrs, TransposeShape, TransposeKernel, TransposeReuse>("transpose", "T -> T");
constexpr TypedOperator<SliceAttrs> kSlice =
    Define<SliceAttrs, SliceShape, SliceKernel, SliceReuse>("slice", "T I I I? I? -> T");
constexpr TypedOperator<AxisAttrs> kConcat =
    Define<AxisAttrs, ConcatShape, ConcatKernel, ConcatReuse>("concat", "T T* -> T");
constexpr TypedOperator<AxisAttrs> kSplit =
    Define<AxisAttrs, SplitShape, SplitKernel>("split", "T I? -> T T*");
constexpr TypedOperator<NoAttrs> kAppend =
    Define<NoAttrs, AppendShape, AppendKernel, AppendReuse>("append", "T T -> T");
constexpr TypedOperator<NoAttrs> kExpand =
    Define<NoAttrs, ExpandShape, ExpandKernel, RepeatReuse>("expand", "T I -> T");
constexpr TypedOperator<NoAttrs> kTile =
    Define<NoAttrs, TileShape, TileKernel, RepeatReuse>("tile", "T I -> T");
constexpr TypedOperator<PadAttrs> kPad =
    Define<PadAttrs, PadShape, PadKernel>("pad", "T I T? I? -> T");
constexpr TypedOperator<AxisAttrs> kGather =
    Define<AxisAttrs, GatherShape, GatherKernel, GatherReuse>("gather", "T I -> T");
constexpr TypedOperator<NoAttrs> kScatterNd =
    Define<NoAttrs, ScatterNdShape, ScatterNdKernel, OverwriteFirst<NoAttrs>>("scatter_nd",
                                                                              "T I T -> T");

constexpr TypedOperator<NoAttrs> kRange =
    Define<NoAttrs, RangeShape, RangeKernel>("range", "N N N -> N");
constexpr TypedOperator<ResizeAttrs> kResize =
    Define<ResizeAttrs, ResizeShape, ResizeKernel>("resize", "N F? I? -> N");

constexpr TypedOperator<TopKAttrs> kTopK =
    Define<TopKAttrs, TopKShape, TopKKernel>("top_k", "N I -> N L");
constexpr TypedOperator<NoAttrs> kNonZero =
    Define<NoAttrs, NonZeroShape, NonZeroKernel>("non_zero", "B -> L");

constexpr TypedOperator<NmsAttrs> kNms =
    Define<NmsAttrs, NmsShape, NmsKernel>("non_max_suppression", "F F I? F? F? -> L");
constexpr TypedOperator<BoxColumns> kValidRows =
    Define<BoxColumns, ValidRowsShape, ValidRowsKernel>("valid_rows", "F F -> J F J");
constexpr TypedOperator<SuppressRowsAttrs> kSuppressRows =
    Define<SuppressRowsAttrs, SuppressRowsShape, SuppressRowsKernel>("suppress_rows",
                                                                     "F I I F -> J");
constexpr TypedOperator<PickRowsAttrs> kPickRows =
    Define<PickRowsAttrs, PickRowsShape, PickRowsKernel>("pick_rows", "N I -> N J");

constexpr const Operator* kAll[] = {
    &kElementwise,   &kMatMul,        &kReduce,    &kSoftmax,      &kNormalize, &kConv,
    &kDepthwiseConv, &kConvTranspose, &kPool,      &kAdaptivePool, &kLstm,      &kGru,
    &kShapeOf,       &kEnsureShape,   &kReshape,   &kSqueeze,      &kUnsqueeze, &kTranspose,
    &kSlice,         &kConcat,        &kSplit,     &kAppend,       &kExpand,    &kTile,
    &kPad,           &kGather,        &kScatterNd, &kRange,        &kResize,    &kTopK,
    &kNonZero,       &kNms,           &kValidRows, &kSuppressRows, &kPickRows};

}  // namespace ops

absl::Span<const Operator* const> AllOperators() { return ops::kAll; }

const Operator* OperatorNamed(absl::string_view name) {
  for (const Operator* op : ops::kAll) {
    if (name == op->name) return op;
  }
  return nullptr;
}

}  // namespace vmexe
