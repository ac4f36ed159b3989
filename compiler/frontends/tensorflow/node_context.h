// One TensorFlow node, as the function that lowers it sees it.
#ifndef VMEXE_COMPILER_FRONTENDS_TENSORFLOW_NODE_CONTEXT_H_
#define VMEXE_COMPILER_FRONTENDS_TENSORFLOW_NODE_CONTEXT_H_

#include "compiler/frontends/tensor_list.h"
#include "compiler/frontends/tensorflow/attributes.h"

namespace vmexe {
namespace tensorflow {

// What a lowering needs from the graph around its node.
class Surroundings {
 public:
  virtual TensorLists& lists() = 0;
  virtual Values Call(const std::string& function, const Values& arguments) = 0;
  // For each of so many arguments, whether the function gives it back in the same place.
  virtual std::vector<bool> PassedThrough(const std::string& function, size_t count) = 0;

 protected:
  ~Surroundings() = default;
};

struct NodeContext : Operation {
  NodeContext(Operation operation, const Node& node, Surroundings& surroundings)
      : Operation(std::move(operation)), node(node), surroundings(surroundings) {}

  const Node& node;
  Surroundings& surroundings;
};

struct OperatorEntry {
  const char* name;
  Values (*lower)(const NodeContext&);
};
using OperatorEntries = absl::Span<const OperatorEntry>;

// The operators that TFLite does not share, one for each file of them. Only the first two may be
// given lists, or half-precision floats as they are.
OperatorEntries ControlOperators();
OperatorEntries ListOperators();
OperatorEntries DetectionOperators();
OperatorEntries LayerOperators();

}  // namespace tensorflow
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TENSORFLOW_NODE_CONTEXT_H_
