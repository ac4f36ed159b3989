// One TFLite operator, with the quantization of its tensors.
#ifndef VMEXE_COMPILER_FRONTENDS_TFLITE_NODE_CONTEXT_H_
#define VMEXE_COMPILER_FRONTENDS_TFLITE_NODE_CONTEXT_H_

#include "compiler/frontends/tflite/model.h"

namespace vmexe {
namespace tflite {

using ir::Term;
using ir::Value;
using ir::Values;

// What a lowering needs from the model around its node.
class Surroundings {
 public:
  virtual const Graph* GraphAt(int64_t index) = 0;  // Null after an error.
  virtual Values ImportGraph(int64_t index, const Values& inputs, bool conditional) = 0;
  // Of the main graph's variable tensors, and of resource variables by their names.
  virtual void Assign(const Tensor& variable, Value* value) = 0;
  virtual void AssignResource(const Value* handle, Value* value) = 0;
  virtual Value* ReadResource(const Value* handle) = 0;
  virtual Value* HandleOf(const std::string& name) = 0;

 protected:
  ~Surroundings() = default;
};

class NodeContext : public Operation {
 public:
  NodeContext(const Node& node, const Graph& graph, Values inputs, ir::Builder& builder,
              Surroundings& surroundings)
      : Operation(builder, std::move(inputs), node.options, static_cast<int>(node.outputs.size())),
        node_(node),
        graph_(graph),
        surroundings_(surroundings) {}

  using Operation::SetInput;
  const Node& node() const { return node_; }
  Surroundings& surroundings() const { return surroundings_; }

  // An empty one if it is absent.
  const Tensor& InputTensor(int index) const;
  const Tensor& OutputTensor(int index = 0) const;
  DType OutputType(int index = 0) const { return builder().Unwrap(OutputTensor(index).dtype); }
  static bool IsQuantized(const Tensor& tensor) {
    return tensor.quantization && tensor.dtype.ok() && IsByte(*tensor.dtype);
  }

  // The one scale and zero point that an activation must have.
  struct Step {
    float scale;
    int64_t zero_point;
  };
  Step StepOf(const Tensor& tensor) const;

  // An input as the numbers that it stands for.
  Term RealInput(int index) const;
  // Quantizes floats, if the output is quantized.
  Term AsOutput(Term real, int index = 0) const;

  // The fused activation, on floats.
  Term Activate(Term x) const;
  // The same, as bounds on the quantized output.
  ByteRange ActivationRange() const;

 private:
  const Node& node_;
  const Graph& graph_;
  Surroundings& surroundings_;
};

// A positive factor as Fn::kRescale takes it.
struct FixedPoint {
  explicit FixedPoint(double factor);

  int64_t multiplier = 0;
  int64_t exponent = 0;
};

}  // namespace tflite
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TFLITE_NODE_CONTEXT_H_
