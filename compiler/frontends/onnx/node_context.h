// One ONNX node, as the function that lowers it sees it.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_NODE_CONTEXT_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_NODE_CONTEXT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "compiler/frontends/onnx/onnx.pb.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/emit.h"

namespace vmexe {
namespace onnx {

using ir::Value;
using ir::Values;

// With references to a function's attributes already resolved.
using AttributeMap = std::map<std::string, const Attribute*, std::less<>>;

// What a lowering needs from the graph around its node.
class Surroundings {
 public:
  virtual Value* ImportTensor(const Tensor& tensor) = 0;
  virtual Values ImportSubgraph(const Graph& graph, const Values& inputs) = 0;

 protected:
  ~Surroundings() = default;
};

// Like the builder, it records the first error and goes on with placeholders.
class NodeContext {
 public:
  NodeContext(const Node& node, int64_t opset, Values inputs, AttributeMap attributes,
              ir::Builder& builder, Surroundings& surroundings)
      : node_(node),
        opset_(opset),
        inputs_(std::move(inputs)),
        unread_(std::move(attributes)),
        builder_(builder),
        surroundings_(surroundings) {}

  ir::Builder& builder() const { return builder_; }
  Surroundings& surroundings() const { return surroundings_; }
  int64_t opset() const { return opset_; }
  int num_outputs() const { return node_.outputs_size(); }

  Value* Input(int index);
  Value* OptionalInput(int index);  // Null if absent.
  const Values& AllInputs();

  // Each attribute can be read once.
  const Attribute* Take(const char* name, Attribute::Kind kind);
  int64_t Integer(const char* name, std::optional<int64_t> fallback = std::nullopt);
  bool Flag(const char* name, bool fallback = false) { return Integer(name, fallback) != 0; }
  float Real(const char* name, float fallback);
  std::vector<int64_t> Integers(const char* name);  // Empty if absent.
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
  // A constant of the first input's dtype.
  Value* Number(double value) { return ir::Scalar(builder_, Input(0)->type.dtype, value); }

  void Refuse(absl::string_view what);
  // Fails if the lowering has passed over an attribute or an input.
  void CheckAllRead();

 private:
  int ChoiceIndex(const char* name, absl::Span<const char* const> choices);

  const Node& node_;
  int64_t opset_;
  Values inputs_;
  size_t inputs_read_ = 0;
  AttributeMap unread_;
  ir::Builder& builder_;
  Surroundings& surroundings_;
};

using Lowering = Values (*)(NodeContext&);
struct OperatorEntry {
  const char* name;
  Lowering lower;
};

// One for each file of lowerings.
absl::Span<const OperatorEntry> ArithmeticOperators();
absl::Span<const OperatorEntry> ControlOperators();
absl::Span<const OperatorEntry> LayerOperators();
absl::Span<const OperatorEntry> MovementOperators();

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_NODE_CONTEXT_H_
