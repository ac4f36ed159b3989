// The only way to make IR. It infers each type as the node is added, so types
// are never stale: a pass builds a new module rather than editing one.
#ifndef VMEXE_COMPILER_IR_BUILDER_H_
#define VMEXE_COMPILER_IR_BUILDER_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/hash_tables.h"
#include "compiler/ir/graph.h"
#include "vm/invoker.h"

namespace vmexe {
namespace ir {

inline constexpr int kMaxRegionDepth = 200;

// The first error sticks, and from then on results are placeholders. That lets
// lowering code read as a formula, and check status() once.
class Builder {
 public:
  explicit Builder(Module& module) : module_(module) {}
  virtual ~Builder() = default;

  const absl::Status& status() const { return status_; }
  // Adds the current origin to the message.
  void Fail(const absl::Status& error);
  // The value, or a default one after failing with the error.
  template <typename T>
  T Unwrap(absl::StatusOr<T> result) {
    if (!result.ok()) Fail(result.status());
    return result.ok() ? *std::move(result) : T();
  }
  Value* Placeholder() { return NewValue({}); }

  // What later nodes and errors will say they came from.
  const std::string& origin() const { return origin_; }
  void set_origin(std::string origin) { origin_ = std::move(origin); }

  virtual Value* Constant(HostTensor tensor);

  // A call that is certain to fail is an error only if it is certain to run.
  virtual Values InvokeErased(const Operator& op, AttrsPtr attrs, Values operands, int num_results);

  template <typename Attrs>
  Values InvokeAll(const TypedOperator<Attrs>& op, const Values& operands,
                   std::type_identity_t<Attrs> attrs, int num_results) {
    return InvokeErased(op, std::make_shared<Attrs>(std::move(attrs)), operands, num_results);
  }
  template <typename Attrs>
  Value* Invoke(const TypedOperator<Attrs>& op, const Values& operands,
                std::type_identity_t<Attrs> attrs = {}) {
    return InvokeAll(op, operands, std::move(attrs), op.num_results())[0];
  }

  // Integer registers. Integer computes an exact size from the tensors that its
  // symbols describe.
  Value* Integer(Dim dim);
  Value* SizeOf(Value* tensor, int64_t axis);
  Value* ElementOf(Value* tensor, int64_t index);
  Value* Compute(DimOp op, Value* a, Value* b);
  // A tensor of rank 0 or 1.
  Value* Pack(DType dtype, int rank, const Values& integers);
  Value* PackDims(DType dtype, int rank, const Dims& dims);

  // Control flow. The callbacks build a region and return its results. A loop's
  // may be called again, until the types of what it carries are stable.
  using Arm = absl::FunctionRef<Values()>;
  using Body = absl::FunctionRef<Values(const Values& parameters)>;
  Values If(Value* condition, Arm then_arm, Arm else_arm);
  Values Loop(Value* trips, Value* condition, const Values& initial, Body body);
  Values Call(int64_t function, const Values& arguments);
  // The function must already be in the module, with its ports.
  void Define(int64_t function, Body body);

  // Whether a node added now may read the value, or use the size.
  bool InScope(const Value* value) const {
    return value->region == nullptr || open_.contains(value->region);
  }
  bool InScope(Dim dim) const;
  // Whether the size is a symbol that was made to describe this very value.
  bool IsOwnSymbol(Dim dim, const Value* value) const;

 protected:
  Evaluator& evaluator() { return evaluator_; }

 private:
  // Where a symbol's value can be read at run time.
  struct Source {
    Value* value;
    NodeKind reader;  // kSize or kElement. Ignored if `value` is an integer.
    int64_t index;
  };

  Value* NewValue(Type type);
  // Gives each Unknown size and element a fresh symbol.
  Value* DefineValue(Type type, Region* region, Node* producer);
  Value* DefineValue(const Port& port, Region* region, Node* producer);
  Value* DefineInteger(Dim dim, Region* region, Node* producer);

  Node& Append(NodeKind kind, Values inputs, int64_t immediate = 0);
  Node& Insert(Region& region, std::list<Node>::iterator before, NodeKind kind, Values inputs,
               int64_t immediate);
  Value* AppendInteger(NodeKind kind, Values inputs, int64_t immediate, Dim dim);
  Value* ReadSymbol(const Expr& symbol);
  Value* ComputeSum(const Expr& sum);

  void Fill(Region& region, Arm build);
  std::unique_ptr<Region> BuildLoopBody(std::vector<Type>& carried, Body body);
  Value* EmptyStack(const Type& row);

  Module& module_;
  absl::Status status_;
  std::string origin_;
  Evaluator evaluator_;

  Region* region_ = nullptr;
  const Region* entry_ = nullptr;
  HashSet<const Region*> open_;
  int loop_depth_ = 0;
  std::vector<std::unique_ptr<Region>> abandoned_;  // Their values still point at them.

  HashMap<const Expr*, Source> sources_;
  HashMap<const Expr*, Value*> integers_;
};

}  // namespace ir
}  // namespace vmexe

#endif  // VMEXE_COMPILER_IR_BUILDER_H_
