// The core operators, into which every frontend lowers. The header of each
// one's shape function says what it means.
#ifndef VMEXE_BYTECODE_OPERATORS_H_
#define VMEXE_BYTECODE_OPERATORS_H_

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/operator.h"
#include "shape_funcs/arithmetic.h"
#include "shape_funcs/attention.h"
#include "shape_funcs/boxes.h"
#include "shape_funcs/indexing.h"
#include "shape_funcs/movement.h"
#include "shape_funcs/numerics.h"
#include "shape_funcs/quantized.h"
#include "shape_funcs/recurrent.h"
#include "shape_funcs/reshaping.h"
#include "shape_funcs/sampling.h"
#include "shape_funcs/selection.h"
#include "shape_funcs/window.h"

namespace vmexe {
namespace ops {

extern const TypedOperator<ElementwiseAttrs> kElementwise;
extern const TypedOperator<MatMulAttrs> kMatMul;
extern const TypedOperator<ReduceAttrs> kReduce;
extern const TypedOperator<SoftmaxAttrs> kSoftmax;
extern const TypedOperator<NormalizeAttrs> kNormalize;
extern const TypedOperator<CumulateAttrs> kCumulate;
extern const TypedOperator<AttentionAttrs> kAttention;
extern const TypedOperator<NoAttrs> kDeterminant;
extern const TypedOperator<FourierAttrs> kFourier;
extern const TypedOperator<RandomAttrs> kRandom;

extern const TypedOperator<ConvAttrs> kConv;
extern const TypedOperator<ConvAttrs> kDepthwiseConv;
extern const TypedOperator<ConvBlockAttrs> kConvBlock;
extern const TypedOperator<ConvTransposeAttrs> kConvTranspose;
extern const TypedOperator<PoolAttrs> kPool;
extern const TypedOperator<NoAttrs> kAdaptivePool;
extern const TypedOperator<WindowPositionsAttrs> kWindowPositions;

extern const TypedOperator<QuantizedAttrs> kQuantizedMatMul;
extern const TypedOperator<QuantizedAttrs> kQuantizedConv;
extern const TypedOperator<QuantizedAttrs> kQuantizedDepthwiseConv;
extern const TypedOperator<QuantizedAddAttrs> kQuantizedAdd;
extern const TypedOperator<DynamicQuantizeAttrs> kDynamicQuantize;

extern const TypedOperator<LstmAttrs> kLstm;
extern const TypedOperator<GruAttrs> kGru;

extern const TypedOperator<NoAttrs> kShapeOf;
extern const TypedOperator<EnsureShapeAttrs> kEnsureShape;
extern const TypedOperator<RequireAttrs> kRequire;
extern const TypedOperator<ReshapeAttrs> kReshape;
extern const TypedOperator<NoAttrs> kSqueeze;
extern const TypedOperator<NoAttrs> kUnsqueeze;

extern const TypedOperator<TransposeAttrs> kTranspose;
extern const TypedOperator<SliceAttrs> kSlice;
extern const TypedOperator<AxisAttrs> kConcat;
extern const TypedOperator<AxisAttrs> kSplit;
extern const TypedOperator<NoAttrs> kAppend;
extern const TypedOperator<NoAttrs> kExpand;
extern const TypedOperator<NoAttrs> kTile;
extern const TypedOperator<PadAttrs> kPad;
extern const TypedOperator<AxisAttrs> kGather;
extern const TypedOperator<AxisAttrs> kGatherElements;
extern const TypedOperator<GatherNdAttrs> kGatherNd;
extern const TypedOperator<ScatterAttrs> kScatterNd;
extern const TypedOperator<ScatterElementsAttrs> kScatterElements;

extern const TypedOperator<NoAttrs> kRange;
extern const TypedOperator<ResizeAttrs> kResize;
extern const TypedOperator<SampleAttrs> kSample;
extern const TypedOperator<RoiPoolAttrs> kRoiPool;
extern const TypedOperator<CropAndResizeAttrs> kCropAndResize;

extern const TypedOperator<TopKAttrs> kTopK;
extern const TypedOperator<NoAttrs> kNonZero;
extern const TypedOperator<UniqueAttrs> kUnique;

extern const TypedOperator<NmsAttrs> kNms;
extern const TypedOperator<BoxColumns> kValidRows;
extern const TypedOperator<SuppressRowsAttrs> kSuppressRows;
extern const TypedOperator<PickRowsAttrs> kPickRows;

}  // namespace ops

absl::Span<const Operator* const> AllOperators();

// Null if there is none.
const Operator* OperatorNamed(absl::string_view name);

}  // namespace vmexe

#endif  // VMEXE_BYTECODE_OPERATORS_H_
