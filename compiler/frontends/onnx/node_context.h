// One ONNX node, as the function that lowers it sees it.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_NODE_CONTEXT_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_NODE_CONTEXT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "base/hash_tables.h"
#include "compiler/frontends/onnx/containers.h"
#include "compiler/frontends/onnx/onnx.pb.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/emit.h"
#include "compiler/ir/term.h"

namespace vmexe {
namespace onnx {

using ir::Term;
using ir::Value;
using ir::Values;

// With references to a function's attributes already resolved.
using AttributeMap = std::map<std::string, const Attribute*, std::less<>>;

// What a lowering needs from the graph around its node.
class Surroundings {
 public:
  virtual Containers& containers() = 0;
  // The float32 that a half-precision result was rounded from. The next operator takes
  // that, which is both faster and closer.
  virtual HashMap<const Value*, Value*>& unrounded() = 0;
  virtual Value* ImportTensor(const Tensor& tensor) = 0;
  virtual Values ImportSubgraph(const Graph& graph, const Values& inputs) = 0;

 protected:
  ~Surroundings() = default;
};

// What a lowering gets for an input of float16 or bfloat16.
enum class Halves {
  kWidened,  // A float32. Float32 results then take the type of input 0.
  kKept,
};

// Like the builder, it records the first error and goes on with placeholders.
class NodeContext {
 public:
  NodeContext(const Node& node, int64_t opset, Values inputs, AttributeMap attributes,
              Halves halves, ir::Builder& builder, Surroundings& surroundings)
      : node_(node),
        opset_(opset),
        inputs_(std::move(inputs)),
        unread_(std::move(attributes)),
        halves_(halves),
        builder_(builder),
        surroundings_(surroundings) {}

  ir::Builder& builder() const { return builder_; }
  Surroundings& surroundings() const { return surroundings_; }
  int64_t opset() const { return opset_; }
  Containers& containers() const { return surroundings_.containers(); }
  Term With(Value* value) const { return {builder_, value}; }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  bool HasInput(int index) const { return index < num_inputs() && inputs_[index] != nullptr; }
  Term Input(int index);
  Term OptionalInput(int index);  // Null if absent.
  Values AllInputs();
  Value* AnyInput(int index);  // It may be a sequence or an optional too.
  DType DeclaredType(int input) { return AnyInput(input)->type.dtype; }  // Before any widening.
  // Refuses a tensor whose rank is unknown.
  int RankOf(const Value* tensor);

  int num_outputs() const { return node_.outputs_size(); }
  bool Wants(int output) const { return output < num_outputs() && !node_.outputs(output).empty(); }
  void SetResultType(int output, DType dtype) { result_types_[output] = dtype; }

  // Each attribute can be read once.
  bool Has(const char* name) const { return unread_.contains(name); }
  const Attribute* Take(const char* name, Attribute::Kind kind);
  int64_t Integer(const char* name, std::optional<int64_t> fallback = std::nullopt);
  bool Flag(const char* name, bool fallback = false) { return Integer(name, fallback) != 0; }
  float Real(const char* name, float fallback);
  std::vector<int64_t> Integers(const char* name);  // Empty if absent.
  std::vector<float> Reals(const char* name);
  std::string Text(const char* name);
  DType Type(const char* name, std::optional<DType> fallback = std::nullopt);
  const Graph& Subgraph(const char* name);
  // The position of a text attribute among `choices`. The first is the default.
  template <typename Enum = int>
  Enum Choice(const char* name, absl::Span<const char* const> choices) {
    return static_cast<Enum>(ChoiceIndex(name, choices));
  }
  // For an attribute that cannot change a result.
  void Ignore(const char* name) { unread_.erase(name); }
  // For an attribute of which only the default is implemented.
  void RequireDefault(const char* name, int64_t value);

  // A list that was an attribute before opset `since`, and an input from then on.
  Value* ListArgument(const char* name, int index, int64_t since);
  void Refuse(absl::string_view what);
  // Gives the lowering's results their types. Fails if it has passed over an attribute or
  // an input.
  Values Finish(Values results);

 private:
  int ChoiceIndex(const char* name, absl::Span<const char* const> choices);

  const Node& node_;
  int64_t opset_;
  Values inputs_;
  size_t inputs_read_ = 0;
  AttributeMap unread_;
  Halves halves_;
  std::map<int, DType> result_types_;
  ir::Builder& builder_;
  Surroundings& surroundings_;
};

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_NODE_CONTEXT_H_
