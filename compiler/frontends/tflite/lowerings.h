// The lowerings that are TFLite's own.
#ifndef VMEXE_COMPILER_FRONTENDS_TFLITE_LOWERINGS_H_
#define VMEXE_COMPILER_FRONTENDS_TFLITE_LOWERINGS_H_

#include "compiler/frontends/tflite/node_context.h"

namespace vmexe {
namespace tflite {

// arithmetic.cc
Values Add(NodeContext& n);
Values Subtract(NodeContext& n);
Values Multiply(NodeContext& n);
Values Quantize(NodeContext& n);
Values Dequantize(NodeContext& n);
Values Divide(NodeContext& n);
Values Prelu(NodeContext& n);
Values HardSwish(NodeContext& n);
Values Gelu(NodeContext& n);
Values L2Normalization(NodeContext& n);
Values Bucketize(NodeContext& n);
Values Cast(NodeContext& n);
Values BitCast(NodeContext& n);
template <int kLow>
Values ClipTo(NodeContext& n) {
  return {Clip(n.Input(0), kLow, 1)};
}
// Refuses a factor that the integers cannot hold.
FixedPoint FixedPointOf(const NodeContext& n, double factor);

// movement.cc
Values Reshape(NodeContext& n);
Values Concatenation(NodeContext& n);
Values Pad(NodeContext& n);
Values SpaceToBatch(NodeContext& n);
Values StridedSlice(NodeContext& n);
Values EmbeddingLookup(NodeContext& n);
Values DynamicUpdateSlice(NodeContext& n);

// signals.cc
Values Rfft2d(NodeContext& n);
Values RealPart(NodeContext& n);
Values Imaginary(NodeContext& n);
Values ComplexAbs(NodeContext& n);

// control.cc
Values If(NodeContext& n);
Values WhileLoop(NodeContext& n);
Values CallOnce(NodeContext& n);
Values VariableHandle(NodeContext& n);
Values ReadVariable(NodeContext& n);
Values AssignVariable(NodeContext& n);

// layers.cc
Values Conv2d(NodeContext& n);
Values Conv3d(NodeContext& n);
Values DepthwiseConv2d(NodeContext& n);
Values TransposeConv(NodeContext& n);
Values FullyConnected(NodeContext& n);
Values BatchMatMul(NodeContext& n);
Values AveragePool(NodeContext& n);
Values MaxPool(NodeContext& n);
Values L2Pool(NodeContext& n);

// recurrent.cc
Values Lstm(NodeContext& n);
Values SequenceLstm(NodeContext& n);
Values Rnn(NodeContext& n);
Values SequenceRnn(NodeContext& n);

// detection.cc
Values NonMaxSuppression(NodeContext& n);
Values DetectionPostProcess(NodeContext& n);

}  // namespace tflite
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TFLITE_LOWERINGS_H_
