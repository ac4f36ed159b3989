#include "compiler/frontends/tflite/operator_table.h"

#include "compiler/frontends/tf_family/lowerings.h"
#include "compiler/frontends/tflite/lowerings.h"

namespace vmexe {
namespace tflite {
namespace {

using enum Bytes;

constexpr int kCustom = 32;
constexpr const char* kActivation = "activation:b";
constexpr const char* kReducer = "keep_dims:b";
constexpr const char* kPool =
    "padding:SAME|VALID stride_w:i stride_h:i width:i height:i activation:b";

constexpr OperatorEntry kOperators[] = {
    {101, "ABS", "Abs"},
    {0, "ADD", Add, kAsStored, kActivation},
    {106, "ADD_N", "AddN"},
    {56, "ARG_MAX", "ArgMax", kAsStored, "output_type:t"},
    {79, "ARG_MIN", "ArgMin", kAsStored, "output_type:t"},
    {144, "ASSIGN_VARIABLE", AssignVariable, kAsStored},
    {156, "ATAN2", "Atan2"},
    {1, "AVERAGE_POOL_2D", AveragePool, kAsStored, kPool},
    {126, "BATCH_MATMUL", BatchMatMul, kAsStored, "adj_x:b adj_y:b"},
    {37, "BATCH_TO_SPACE_ND", "BatchToSpaceND", kAsStored},
    {159, "BITCAST", BitCast, kAsStored},
    {160, "BITWISE_XOR", "BitwiseXor", kAsStored},
    {145, "BROADCAST_ARGS", "BroadcastArgs", kAsStored},
    {130, "BROADCAST_TO", "BroadcastTo", kAsStored},
    {147, "BUCKETIZE", Bucketize, kAsReals, "boundaries:F"},
    {129, "CALL_ONCE", CallOnce, kAsStored, "first:i"},
    {53, "CAST", Cast, kAsStored},
    {104, "CEIL", "Ceil"},
    {135, "COMPLEX_ABS", ComplexAbs, kAsStored},
    {2, "CONCATENATION", Concatenation, kAsStored, "axis:i activation:b"},
    {3, "CONV_2D", Conv2d, kAsStored,
     "padding:SAME|VALID stride_w:i stride_h:i activation:b dilation_w:i=1 dilation_h:i=1"},
    {132, "CONV_3D", Conv3d, kAsReals,
     "padding:SAME|VALID stride_d:i stride_w:i stride_h:i activation:b "
     "dilation_d:i=1 dilation_w:i=1 dilation_h:i=1"},
    {108, "COS", "Cos"},
    {128, "CUMSUM", "Cumsum", kAsReals, "exclusive:b reverse:b"},
    {4, "DEPTHWISE_CONV_2D", DepthwiseConv2d, kAsStored,
     "padding:SAME|VALID stride_w:i stride_h:i :i activation:b dilation_w:i=1 dilation_h:i=1"},
    {5, "DEPTH_TO_SPACE", "DepthToSpace", kAsStored, "block_size:i"},
    {6, "DEQUANTIZE", Dequantize, kAsStored},
    {42, "DIV", Divide, kAsReals, kActivation},
    {151, "DYNAMIC_UPDATE_SLICE", DynamicUpdateSlice, kAsStored},
    {111, "ELU", "Elu"},
    {7, "EMBEDDING_LOOKUP", EmbeddingLookup, kAsStored},
    {71, "EQUAL", "Equal"},
    {47, "EXP", "Exp"},
    {70, "EXPAND_DIMS", "ExpandDims", kAsStored},
    {94, "FILL", "Fill", kAsStored},
    {8, "FLOOR", "Floor"},
    {90, "FLOOR_DIV", "FloorDiv", kAsStored},
    {95, "FLOOR_MOD", "FloorMod", kAsStored},
    {9, "FULLY_CONNECTED", FullyConnected, kAsStored, "activation:b shuffled:b keeps_rank:b"},
    {36, "GATHER", "Gather", kAsStored, "axis:i batch_dims:i"},
    {107, "GATHER_ND", "GatherNd", kAsStored},
    {150, "GELU", Gelu, kAsReals, "approximate:b"},
    {61, "GREATER", "Greater"},
    {62, "GREATER_EQUAL", "GreaterEqual"},
    {117, "HARD_SWISH", HardSwish},
    {118, "IF", If, kAsStored, "first:i second:i"},
    {133, "IMAG", Imaginary, kAsStored},
    {11, "L2_NORMALIZATION", L2Normalization, kAsReals, kActivation},
    {12, "L2_POOL_2D", L2Pool, kAsReals, kPool},
    {98, "LEAKY_RELU", "LeakyRelu", kAsReals, "alpha:f"},
    {58, "LESS", "Less"},
    {63, "LESS_EQUAL", "LessEqual"},
    {13, "LOCAL_RESPONSE_NORMALIZATION", "LRN", kAsReals, "depth_radius:i bias:f alpha:f beta:f"},
    {73, "LOG", "Log"},
    {86, "LOGICAL_AND", "LogicalAnd"},
    {87, "LOGICAL_NOT", "LogicalNot"},
    {84, "LOGICAL_OR", "LogicalOr"},
    {14, "LOGISTIC", "Sigmoid"},
    {50, "LOG_SOFTMAX", "LogSoftmax"},
    {16, "LSTM", Lstm, kAsStored, "activation:b cell_clip:f projection_clip:f basic:b"},
    {113, "MATRIX_DIAG", "MatrixDiag", kAsStored},
    {115, "MATRIX_SET_DIAG", "MatrixSetDiag", kAsStored},
    {55, "MAXIMUM", "Maximum", kAsStored},
    {17, "MAX_POOL_2D", MaxPool, kAsStored, kPool},
    {40, "MEAN", "Mean", kAsReals, kReducer},
    {57, "MINIMUM", "Minimum", kAsStored},
    {100, "MIRROR_PAD", "MirrorPad", kAsStored, "mode:REFLECT|SYMMETRIC"},
    {18, "MUL", Multiply, kAsStored, kActivation},
    {59, "NEG", "Neg"},
    {120, "NON_MAX_SUPPRESSION_V4", NonMaxSuppression},
    {121, "NON_MAX_SUPPRESSION_V5", NonMaxSuppression},
    {72, "NOT_EQUAL", "NotEqual"},
    {85, "ONE_HOT", "OneHot", kAsStored, "axis:i"},
    {83, "PACK", "Pack", kAsStored, ":i axis:i"},
    {34, "PAD", Pad, kAsStored},
    {60, "PADV2", Pad, kAsStored},
    {78, "POW", "Pow"},
    {54, "PRELU", Prelu},
    {114, "QUANTIZE", Quantize, kAsStored},
    {96, "RANGE", "Range"},
    {110, "RANK", "Rank", kAsStored},
    {143, "READ_VARIABLE", ReadVariable, kAsStored},
    {134, "REAL", RealPart, kAsStored},
    {140, "REDUCE_ALL", "All", kAsStored, kReducer},
    {91, "REDUCE_ANY", "Any", kAsStored, kReducer},
    {82, "REDUCE_MAX", "Max", kAsStored, kReducer},
    {89, "REDUCE_MIN", "Min", kAsStored, kReducer},
    {81, "REDUCE_PROD", "Prod", kAsReals, kReducer},
    {19, "RELU", "Relu"},
    {21, "RELU6", "Relu6"},
    {152, "RELU_0_TO_1", ClipTo<0>},
    {20, "RELU_N1_TO_1", ClipTo<-1>},
    {22, "RESHAPE", Reshape, kAsStored, "sizes:I"},
    {23, "RESIZE_BILINEAR", "ResizeBilinear", kAsReals,
     ":i :i align_corners:b half_pixel_centers:b"},
    {97, "RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", kAsStored,
     "align_corners:b half_pixel_centers:b"},
    {112, "REVERSE_SEQUENCE", "ReverseSequence", kAsStored, "seq_dim:i batch_dim:i"},
    {105, "REVERSE_V2", "ReverseV2", kAsStored},
    {131, "RFFT2D", Rfft2d},
    {161, "RIGHT_SHIFT", "RightShift", kAsStored},
    {24, "RNN", Rnn, kAsStored, kActivation},
    {116, "ROUND", "Round"},
    {76, "RSQRT", "Rsqrt"},
    {122, "SCATTER_ND", "ScatterNd", kAsStored},
    {125, "SEGMENT_SUM", "SegmentSum"},
    {64, "SELECT", "Select", kAsStored},
    {123, "SELECT_V2", "SelectV2", kAsStored},
    {77, "SHAPE", "Shape", kAsStored, "out_type:t"},
    {158, "SIGN", "Sign"},
    {66, "SIN", "Sin"},
    {65, "SLICE", "Slice", kAsStored},
    {25, "SOFTMAX", "Softmax", kAsReals, "beta:f"},
    {38, "SPACE_TO_BATCH_ND", SpaceToBatch, kAsStored},
    {26, "SPACE_TO_DEPTH", "SpaceToDepth", kAsStored, "block_size:i"},
    {68, "SPARSE_TO_DENSE", "SparseToDense", kAsStored},
    {49, "SPLIT", "Split", kAsStored},
    {102, "SPLIT_V", "SplitV", kAsStored},
    {75, "SQRT", "Sqrt"},
    {92, "SQUARE", "Square"},
    {99, "SQUARED_DIFFERENCE", "SquaredDifference"},
    {43, "SQUEEZE", "Squeeze", kAsStored, "squeeze_dims:I"},
    {45, "STRIDED_SLICE", StridedSlice, kAsStored,
     "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i offset:b"},
    {41, "SUB", Subtract, kAsStored, kActivation},
    {74, "SUM", "Sum", kAsReals, kReducer},
    {28, "TANH", "Tanh"},
    {69, "TILE", "Tile", kAsStored},
    {48, "TOPK_V2", "TopKV2", kAsStored},
    {39, "TRANSPOSE", "Transpose", kAsStored},
    {67, "TRANSPOSE_CONV", TransposeConv, kAsStored,
     "padding:SAME|VALID stride_w:i stride_h:i activation:b"},
    {44, "UNIDIRECTIONAL_SEQUENCE_LSTM", SequenceLstm, kAsStored,
     "activation:b cell_clip:f projection_clip:f time_major:b :b diagonal:b"},
    {35, "UNIDIRECTIONAL_SEQUENCE_RNN", SequenceRnn, kAsStored, "time_major:b activation:b"},
    {103, "UNIQUE", "Unique", kAsStored, "out_idx:t=2"},
    {88, "UNPACK", "Unpack", kAsStored, ":i axis:i"},
    {154, "UNSORTED_SEGMENT_MAX", "UnsortedSegmentMax"},
    {157, "UNSORTED_SEGMENT_MIN", "UnsortedSegmentMin"},
    {153, "UNSORTED_SEGMENT_PROD", "UnsortedSegmentProd"},
    {155, "UNSORTED_SEGMENT_SUM", "UnsortedSegmentSum"},
    {142, "VAR_HANDLE", VariableHandle, kAsStored, "container:s name:s"},
    {109, "WHERE", "Where", kAsStored},
    {119, "WHILE", WhileLoop, kAsStored, "first:i second:i"},
    {93, "ZEROS_LIKE", "ZerosLike", kAsStored},
    {kCustom, "TFLite_Detection_PostProcess", DetectionPostProcess, kAsStored},
};

// So that a refusal can name them.
constexpr std::pair<int, const char*> kOthers[] = {{10, "HASHTABLE_LOOKUP"},
                                                   {15, "LSH_PROJECTION"},
                                                   {27, "SVDF"},
                                                   {29, "CONCAT_EMBEDDINGS"},
                                                   {30, "SKIP_GRAM"},
                                                   {31, "CALL"},
                                                   {33, "EMBEDDING_LOOKUP_SPARSE"},
                                                   {46, "BIDIRECTIONAL_SEQUENCE_RNN"},
                                                   {51, "DELEGATE"},
                                                   {52, "BIDIRECTIONAL_SEQUENCE_LSTM"},
                                                   {80, "FAKE_QUANT"},
                                                   {124, "DENSIFY"},
                                                   {136, "HASHTABLE"},
                                                   {137, "HASHTABLE_FIND"},
                                                   {138, "HASHTABLE_IMPORT"},
                                                   {139, "HASHTABLE_SIZE"},
                                                   {141, "CONV_3D_TRANSPOSE"},
                                                   {146, "RANDOM_STANDARD_NORMAL"},
                                                   {148, "RANDOM_UNIFORM"},
                                                   {149, "MULTINOMIAL"},
                                                   {203, "DILATE"},
                                                   {205, "REDUCE_WINDOW"}};

}  // namespace

const OperatorEntry* OperatorFor(int builtin, absl::string_view name) {
  for (const OperatorEntry& entry : kOperators) {
    if (entry.builtin == builtin && (builtin != kCustom || name == entry.name)) return &entry;
  }
  return nullptr;
}

std::string BuiltinName(int builtin) {
  if (const OperatorEntry* entry = OperatorFor(builtin, "")) return entry->name;
  for (const auto& [code, name] : kOthers) {
    if (code == builtin) return name;
  }
  return absl::StrCat(builtin >= 162 && builtin <= 209 ? "StableHLO " : "", "builtin ", builtin);
}

std::vector<std::string> OperatorNames() {
  std::vector<std::string> names;
  for (const OperatorEntry& entry : kOperators) names.emplace_back(entry.name);
  return names;
}

Values Lower(const OperatorEntry& entry, NodeContext& n) {
  for (int i = 0; entry.bytes == kAsReals && i < n.num_inputs(); ++i) {
    if (n.InputTensor(i).is_complex) n.Refuse("a complex input");
    if (n.OptionalInput(i)) n.SetInput(i, n.RealInput(i).Widened());
  }
  const auto* shared = std::get_if<const char*>(&entry.lowering);
  Values results =
      shared != nullptr ? tf_family::LoweringNamed(*shared)(n) : std::get<1>(entry.lowering)(n);
  for (int i = 0; entry.bytes == kAsReals && i < std::ssize(results) && i < n.num_outputs(); ++i) {
    const Term result = n.With(results[i]);
    results[i] = IsHalf(n.OutputType(i)) ? result.As(n.OutputType(i)) : n.AsOutput(result, i);
  }
  return results;
}

}  // namespace tflite
}  // namespace vmexe
