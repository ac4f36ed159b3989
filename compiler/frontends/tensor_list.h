// The tensor arrays of TensorFlow and Paddle, and control flow that can pass them.
#ifndef VMEXE_COMPILER_FRONTENDS_TENSOR_LIST_H_
#define VMEXE_COMPILER_FRONTENDS_TENSOR_LIST_H_

#include <memory>
#include <optional>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/frontends/sequence.h"

namespace vmexe {

// A Sequence whose items can be written in any order. One that is never written is zeros.
class TensorList {
 public:
  // -1 stands for any size.
  using Sizes = std::optional<std::vector<int64_t>>;

  TensorList(DType dtype, ir::Term length, Sizes item_sizes);
  explicit TensorList(ir::Term rows);

  DType dtype() const { return dtype_; }
  ir::Term Length() const;
  ir::Term At(ir::Term position) const;
  // Makes the list longer, if it has to be.
  TensorList With(ir::Term position, ir::Term item) const;
  TensorList Resized(ir::Term length) const;
  // Of items of one shape, along a new first axis.
  ir::Term Stacked() const;
  ir::Term Concatenated(int64_t axis, bool new_axis) const;

  // As two tensors, and back.
  ir::Values Tensors() const;
  TensorList WithTensors(ir::Value* elements, ir::Value* index) const;

 private:
  // What the model declares of the items, or else what all writes so far have in common. Reads
  // check it, so that it may be relied on.
  struct Items {
    Sizes sizes;
    bool is_settled = false;  // By a declaration or a write.
    bool is_declared = false;
  };

  ir::Term Conformed(ir::Term item, bool is_stack) const;
  ir::Term CommonSizes(ir::Term index) const;

  ir::Builder* builder_;
  DType dtype_;
  std::shared_ptr<Items> items_;  // Shared by all versions of the list.
  ir::Value* rows_ = nullptr;     // Either the items stacked, or the tensors of a Sequence.
  ir::Values tensors_;
};

// Lets a Value stand for a list, which no operator may then read.
class TensorLists {
 public:
  explicit TensorLists(ir::Builder& builder) : builder_(builder) {}

  ir::Value* Wrap(const TensorList& list);
  bool IsList(const ir::Value* value) const { return lists_.contains(value); }
  TensorList Unwrap(const ir::Value* value) const;

  // As Builder::If and While, where values may be lists.
  ir::Values If(ir::Term condition, ir::Builder::Arm then_arm, ir::Builder::Arm else_arm);
  ir::Values While(const ir::Values& initial, const std::vector<bool>& fixed,
                   absl::FunctionRef<ir::Value*(const ir::Values&)> condition,
                   ir::Builder::Body body);

 private:
  // Lists that are `kept` stay as they are.
  ir::Values TakeApart(const ir::Values& values, const std::vector<bool>& kept) const;
  ir::Values Assemble(const ir::Values& tensors, const ir::Values& like,
                      const std::vector<bool>& kept);

  ir::Builder& builder_;
  HashMap<const ir::Value*, TensorList> lists_;
};

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TENSOR_LIST_H_
