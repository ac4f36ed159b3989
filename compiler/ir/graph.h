// The graph IR: values in SSA form, and nodes in nested regions.
#ifndef VMEXE_COMPILER_IR_GRAPH_H_
#define VMEXE_COMPILER_IR_GRAPH_H_

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/dim.h"
#include "base/tensor.h"
#include "bytecode/operators.h"
#include "bytecode/program.h"
#include "compiler/ir/symbolic.h"

namespace vmexe {
namespace ir {

// Integer tensors up to this size have their elements tracked.
inline constexpr int64_t kMaxTrackedElements = 32;

// What is certain about a value once it has been computed. Every size is exact:
// what inference cannot express gets a symbol of its own.
struct Type {
  int rank() const { return static_cast<int>(shape->size()); }  // Requires a shape.
  bool HasRank(int expected) const { return shape && rank() == expected; }
  bool SameShape(const Type& other) const {
    return shape && other.shape && Same(*shape, *other.shape);
  }
  std::optional<Shape> StaticShape() const;

  DType dtype = DType::kFloat32;
  std::optional<Dims> shape;  // Absent if the rank is unknown.
  std::optional<Dims> elements;
};

struct Node;
struct Region;

// A constant, a region's parameter or a node's output.
struct Value {
  bool IsKnown() const { return constant || is_pending; }

  int id = 0;
  Type type;
  bool is_integer = false;  // Lives in an integer register; typed as an int64 scalar.
  std::optional<HostTensor> constant;
  bool is_pending = false;   // Computed from large constants alone, and left for FoldWeights.
  Region* region = nullptr;  // Null for a constant.
  Node* producer = nullptr;
};
using Values = std::vector<Value*>;

// The size that an integer value holds.
inline Dim DimOf(const Value* integer) { return integer->type.elements->front(); }

enum class NodeKind : uint8_t {
  kInvoke,  // An operator. Absent operands are null.
  kSize,    // These four are the instructions of the same names.
  kElement,
  kCompute,
  kPack,
  // (condition): runs the first region or the second, and gives its results.
  kIf,
  // (trips, condition, carried..., empty stacks...). The body takes (trip,
  // carried...) and gives (condition, carried..., rows...). The node gives the
  // last carried values, and each row of all trips stacked along a new axis.
  kLoop,
  kCall,  // Function `immediate` of the inputs.
};

// Nodes may read any value of an enclosing region.
struct Region {
  Values parameters;
  std::list<Node> nodes;
  Values results;
};

struct Node {
  // The attributes, if this invokes `expected`.
  template <typename Attrs>
  const Attrs* As(const TypedOperator<Attrs>& expected) const {
    return op == &expected ? static_cast<const Attrs*>(attrs.get()) : nullptr;
  }
  Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }

  NodeKind kind = NodeKind::kInvoke;
  const Operator* op = nullptr;
  AttrsPtr attrs;
  int64_t immediate = 0;
  Values inputs;
  Values outputs;
  std::vector<std::unique_ptr<Region>> regions;
  std::string origin;
  std::list<Node>::iterator position;  // In its region.
};

// The attributes, if `value` is the output of `op`.
template <typename Attrs>
const Attrs* ProducedBy(const Value* value, const TypedOperator<Attrs>& op) {
  return value->producer != nullptr ? value->producer->As(op) : nullptr;
}

struct Parameter : Port {
  // NOLINTNEXTLINE(google-explicit-constructor): most parameters are plain ports.
  Parameter(Port port, bool is_integer = false) : Port(std::move(port)), is_integer(is_integer) {}

  bool is_integer;  // A scalar of the port's dtype, passed in an integer register.
};

// The entry function's parameters are checked against their ports at run time.
// Whoever builds another function or a call to it must make its ports hold.
struct Function {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Port> results;  // Of the entry function, only names and roles count.
  std::unique_ptr<Region> body;
};

struct Module {
  std::vector<Function> functions;  // The first is the entry point.
  Metadata metadata;
  std::deque<Value> values;
  std::unique_ptr<SymbolTable> symbols = std::make_unique<SymbolTable>();
};

// Calls visit(node) for every node of a region and of the regions within it.
template <typename RegionType, typename Visitor>
void ForEachNode(RegionType& region, const Visitor& visit) {
  for (auto& node : region.nodes) {
    visit(node);
    for (const auto& nested : node.regions) ForEachNode<RegionType>(*nested, visit);
  }
}

// How often each value is read, by id.
std::vector<int> CountUses(const Module& module);

// A port with the type's dtype and sizes.
Port PortFor(const std::string& name, const Type& type);

// Such as "float32[n, 3]".
std::string ToString(const Type& type);

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_IR_GRAPH_H_
