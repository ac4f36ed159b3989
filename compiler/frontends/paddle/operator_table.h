// The Paddle operators that have a lowering.
#ifndef VMEXE_COMPILER_FRONTENDS_PADDLE_OPERATOR_TABLE_H_
#define VMEXE_COMPILER_FRONTENDS_PADDLE_OPERATOR_TABLE_H_

#include "compiler/frontends/layers.h"
#include "compiler/frontends/paddle/program.h"
#include "compiler/frontends/tensor_list.h"

namespace vmexe {
namespace paddle {

using ir::Term;
using ir::Value;
using ir::Values;

// An operand may be several tensors. Input() is for one, and also joins single numbers into a list.
class NodeContext : public Operation {
 public:
  NodeContext(ir::Builder& builder, const Node& node, std::vector<Values> operands,
              TensorLists& lists);

  // There is at least one.
  Values Parts(int index) const;
  // As a number of that type.
  Term Single(int index, DType dtype) const { return Input(index).As(dtype).Reshape({}); }
  // As a list of int64, which is empty if the operand is absent.
  Term Sizes(int index) const {
    return OptionalInput(index) ? Join(builder(), {Input(index)}) : List({});
  }
  int64_t Axis(int index, int64_t fallback = 0) const {
    return OptionalInput(index) ? KnownInteger(Input(index)) : fallback;
  }

  // An attribute that lists integers or reals.
  Setting Numbers(const char* name) const {
    return node_.settings.contains(name) ? node_.settings.at(name) : std::vector<int64_t>();
  }

  const Node& node() const { return node_; }
  TensorLists& lists() const { return lists_; }

 private:
  const Node& node_;
  std::vector<Values> operands_;
  TensorLists& lists_;
};

// Integers as int64, and reals as float64.
Value* ConstantOf(ir::Builder& b, const Operation::Setting& numbers);

struct OperatorEntry {
  const char* name;                     // In Paddle 3. Empty if it has none.
  const char* old_names;                // In a .pdmodel.
  Values (*lower)(const NodeContext&);  // Null for control flow.
  // Where a .pdmodel has each operand, then ">" and its outputs, which are "Out" if they are left
  // out. "A|B|@c" is the slot A, or else B, or else the attribute c.
  const char* slots = "X";
  const char* renamings = "";  // Of attributes, as "new=old".
};
using OperatorEntries = absl::Span<const OperatorEntry>;

// Null if there is none.
const OperatorEntry* OperatorNamed(absl::string_view name);
const OperatorEntry* OperatorWithOldName(absl::string_view name);
Names OperatorNames();

// One for each file of lowerings.
OperatorEntries DetectionOperators();
OperatorEntries ElementwiseOperators();
OperatorEntries IndexingOperators();
OperatorEntries MovementOperators();
OperatorEntries NetworkOperators();
OperatorEntries ReductionOperators();
OperatorEntries WindowOperators();

}  // namespace paddle
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_PADDLE_OPERATOR_TABLE_H_
