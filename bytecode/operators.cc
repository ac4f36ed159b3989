#include "bytecode/operators.h"

#include "kernels/attention.h"
#include "kernels/boxes.h"
#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "kernels/indexing.h"
#include "kernels/matmul.h"
#include "kernels/movement.h"
#include "kernels/numerics.h"
#include "kernels/pooling.h"
#include "kernels/quantized.h"
#include "kernels/recurrent.h"
#include "kernels/reduction.h"
#include "kernels/sampling.h"
#include "kernels/selection.h"

namespace vmexe {
namespace ops {

// Files name operators, so a name keeps its meaning for ever.
constexpr TypedOperator<ElementwiseAttrs> kElementwise =
    Define<ElementwiseShape, ElementwiseKernel, ElementwiseReuse>("elementwise", "X X* -> C");
constexpr TypedOperator<MatMulAttrs> kMatMul =
    Define<MatMulShape, MatMulKernel, MatMulReuse>("matmul", "N H N? X* -> N");
constexpr TypedOperator<ReduceAttrs> kReduce =
    Define<ReduceShape, ReduceKernel>("reduce", "N I? -> N");
constexpr TypedOperator<SoftmaxAttrs> kSoftmax =
    Define<SoftmaxShape, SoftmaxKernel, OverwriteFirst>("softmax", "R -> R");
constexpr TypedOperator<NormalizeAttrs> kNormalize =
    Define<NormalizeShape, NormalizeKernel, OverwriteFirst>("normalize", "R X* -> R");
constexpr TypedOperator<AttentionAttrs> kAttention =
    Define<AttentionShape, AttentionKernel>("attention", "F F F F? -> F");
constexpr TypedOperator<CumulateAttrs> kCumulate =
    Define<CumulateShape, CumulateKernel>("cumulate", "N I -> N");
constexpr TypedOperator<NoAttrs> kDeterminant =
    Define<DeterminantShape, DeterminantKernel>("determinant", "R -> R");
constexpr TypedOperator<FourierAttrs> kFourier =
    Define<FourierShape, FourierKernel, OverwriteFirst>("fourier", "R -> R");
constexpr TypedOperator<RandomAttrs> kRandom =
    Define<RandomShape, RandomKernel>("random", "I -> F");

constexpr TypedOperator<ConvAttrs> kConv =
    Define<ConvShape, ConvKernel, ConvReuse>("conv", "N H N? X* -> N");
constexpr TypedOperator<ConvAttrs> kDepthwiseConv =
    Define<DepthwiseConvShape, DepthwiseConvKernel>("depthwise_conv", "F F F? X* -> F");
constexpr TypedOperator<ConvBlockAttrs> kConvBlock =
    Define<ConvBlockShape, ConvBlockKernel, ConvBlockReuse>(
        "conv_block",
        "N W? F? W? F? W? F? W? F? W? F? W? F? W? F? "
        "W? F? W? F? W? F? W? F? W? F? W? F? W? F? X* -> F");
constexpr TypedOperator<ConvTransposeAttrs> kConvTranspose =
    Define<ConvTransposeShape, ConvTransposeKernel>("conv_transpose", "N W N? X* -> N");
constexpr TypedOperator<PoolAttrs> kPool = Define<PoolShape, PoolKernel>("pool", "N -> N");
constexpr TypedOperator<NoAttrs> kAdaptivePool =
    Define<AdaptivePoolShape, AdaptivePoolKernel>("adaptive_pool", "N I -> N");
constexpr TypedOperator<WindowPositionsAttrs> kWindowPositions =
    Define<WindowPositionsShape, WindowPositionsKernel>("window_positions", "X I -> L");

constexpr char kQuantizedSignature[] = "E Q J? J? J? F? F? J? J? X* -> A";
constexpr TypedOperator<QuantizedAttrs> kQuantizedMatMul =
    Define<QuantizedMatMulShape, QuantizedMatMulKernel, QuantizedReuse>("quantized_matmul",
                                                                        kQuantizedSignature);
constexpr TypedOperator<QuantizedAttrs> kQuantizedConv =
    Define<QuantizedConvShape, QuantizedConvKernel, QuantizedReuse>("quantized_conv",
                                                                    kQuantizedSignature);
constexpr TypedOperator<QuantizedAttrs> kQuantizedDepthwiseConv =
    Define<QuantizedDepthwiseConvShape, QuantizedDepthwiseConvKernel>("quantized_depthwise_conv",
                                                                      kQuantizedSignature);
constexpr TypedOperator<QuantizedAddAttrs> kQuantizedAdd =
    Define<QuantizedAddShape, QuantizedAddKernel, OverwriteEither>("quantized_add", "N N -> N");
constexpr TypedOperator<DynamicQuantizeAttrs> kDynamicQuantize =
    Define<DynamicQuantizeShape, DynamicQuantizeKernel>("dynamic_quantize", "F -> U F J");

constexpr TypedOperator<LstmAttrs> kLstm =
    Define<LstmShape, LstmKernel>("lstm", "N W W F? I? F? F? -> F F F");
constexpr TypedOperator<GruAttrs> kGru =
    Define<GruShape, GruKernel>("gru", "N W W F? I? F? -> F F");

constexpr TypedOperator<NoAttrs> kShapeOf =
    Define<ShapeOfShape, ShapeOfKernel>("shape_of", "X -> L");
constexpr TypedOperator<EnsureShapeAttrs> kEnsureShape =
    Define<EnsureShapeShape, NoKernel, AlwaysView>("ensure_shape", "T -> T");
constexpr TypedOperator<RequireAttrs> kRequire =
    Define<RequireShape, NoKernel, AlwaysView>("require", "T B -> T");
constexpr TypedOperator<ReshapeAttrs> kReshape =
    Define<ReshapeShape, NoKernel, AlwaysView>("reshape", "T I -> T");
constexpr TypedOperator<NoAttrs> kSqueeze =
    Define<SqueezeShape, NoKernel, AlwaysView>("squeeze", "T I? -> T");
constexpr TypedOperator<NoAttrs> kUnsqueeze =
    Define<UnsqueezeShape, NoKernel, AlwaysView>("unsqueeze", "T I -> T");

constexpr TypedOperator<TransposeAttrs> kTranspose =
    Define<TransposeShape, TransposeKernel, TransposeReuse>("transpose", "T -> T");
constexpr TypedOperator<SliceAttrs> kSlice =
    Define<SliceShape, SliceKernel, SliceReuse>("slice", "T I I I? I? -> T");
constexpr TypedOperator<AxisAttrs> kConcat =
    Define<ConcatShape, ConcatKernel, ConcatReuse>("concat", "T T* -> T");
constexpr TypedOperator<AxisAttrs> kSplit =
    Define<SplitShape, SplitKernel>("split", "T I? -> T T*");
constexpr TypedOperator<NoAttrs> kAppend =
    Define<AppendShape, AppendKernel, AppendReuse>("append", "T T -> T");
constexpr TypedOperator<NoAttrs> kExpand =
    Define<ExpandShape, ExpandKernel, RepeatReuse>("expand", "T I -> T");
constexpr TypedOperator<NoAttrs> kTile =
    Define<TileShape, TileKernel, RepeatReuse>("tile", "T I -> T");
constexpr TypedOperator<PadAttrs> kPad = Define<PadShape, PadKernel>("pad", "T I T? I? -> T");
constexpr TypedOperator<AxisAttrs> kGather =
    Define<GatherShape, GatherKernel, GatherReuse>("gather", "T I -> T");
constexpr TypedOperator<AxisAttrs> kGatherElements =
    Define<GatherElementsShape, GatherElementsKernel>("gather_elements", "T I -> T");
constexpr TypedOperator<GatherNdAttrs> kGatherNd =
    Define<GatherNdShape, GatherNdKernel>("gather_nd", "T I -> T");
constexpr TypedOperator<ScatterAttrs> kScatterNd =
    Define<ScatterNdShape, ScatterNdKernel, OverwriteFirst>("scatter_nd", "T I T -> T");
constexpr TypedOperator<ScatterElementsAttrs> kScatterElements =
    Define<ScatterElementsShape, ScatterElementsKernel, OverwriteFirst>("scatter_elements",
                                                                        "T I T -> T");

constexpr TypedOperator<NoAttrs> kRange = Define<RangeShape, RangeKernel>("range", "N N N -> N");
constexpr TypedOperator<ResizeAttrs> kResize =
    Define<ResizeShape, ResizeKernel>("resize", "N F? I? F? -> N");
constexpr TypedOperator<SampleAttrs> kSample =
    Define<SampleShape, SampleKernel>("sample", "R R -> R");
constexpr TypedOperator<RoiPoolAttrs> kRoiPool =
    Define<RoiPoolShape, RoiPoolKernel>("roi_pool", "R R I -> R");

constexpr TypedOperator<CropAndResizeAttrs> kCropAndResize =
    Define<CropAndResizeShape, CropAndResizeKernel>("crop_and_resize", "F F I I -> F");

constexpr TypedOperator<TopKAttrs> kTopK = Define<TopKShape, TopKKernel>("top_k", "N I -> N L");
constexpr TypedOperator<NoAttrs> kNonZero =
    Define<NonZeroShape, NonZeroKernel>("non_zero", "B -> L");
constexpr TypedOperator<UniqueAttrs> kUnique =
    Define<UniqueShape, UniqueKernel>("unique", "N -> L L L");

constexpr TypedOperator<NmsAttrs> kNms =
    Define<NmsShape, NmsKernel>("non_max_suppression", "F F I? F? F? -> L");
constexpr TypedOperator<BoxColumns> kValidRows =
    Define<ValidRowsShape, ValidRowsKernel>("valid_rows", "F F -> J F J");
constexpr TypedOperator<SuppressRowsAttrs> kSuppressRows =
    Define<SuppressRowsShape, SuppressRowsKernel>("suppress_rows", "F I I F -> J");
constexpr TypedOperator<PickRowsAttrs> kPickRows =
    Define<PickRowsShape, PickRowsKernel>("pick_rows", "N I -> N J");

constexpr const Operator* kAll[] = {&kElementwise,
                                    &kMatMul,
                                    &kReduce,
                                    &kSoftmax,
                                    &kNormalize,
                                    &kAttention,
                                    &kCumulate,
                                    &kDeterminant,
                                    &kFourier,
                                    &kRandom,
                                    &kConv,
                                    &kDepthwiseConv,
                                    &kConvBlock,
                                    &kConvTranspose,
                                    &kPool,
                                    &kAdaptivePool,
                                    &kWindowPositions,
                                    &kQuantizedMatMul,
                                    &kQuantizedConv,
                                    &kQuantizedDepthwiseConv,
                                    &kQuantizedAdd,
                                    &kDynamicQuantize,
                                    &kLstm,
                                    &kGru,
                                    &kShapeOf,
                                    &kEnsureShape,
                                    &kRequire,
                                    &kReshape,
                                    &kSqueeze,
                                    &kUnsqueeze,
                                    &kTranspose,
                                    &kSlice,
                                    &kConcat,
                                    &kSplit,
                                    &kAppend,
                                    &kExpand,
                                    &kTile,
                                    &kPad,
                                    &kGather,
                                    &kGatherElements,
                                    &kGatherNd,
                                    &kScatterNd,
                                    &kScatterElements,
                                    &kRange,
                                    &kResize,
                                    &kSample,
                                    &kRoiPool,
                                    &kCropAndResize,
                                    &kTopK,
                                    &kNonZero,
                                    &kUnique,
                                    &kNms,
                                    &kValidRows,
                                    &kSuppressRows,
                                    &kPickRows};

}  // namespace ops

absl::Span<const Operator* const> AllOperators() { return ops::kAll; }

const Operator* OperatorNamed(absl::string_view name) {
  for (const Operator* op : ops::kAll) {
    if (name == op->name) return op;
  }
  return nullptr;
}

}  // namespace vmexe
