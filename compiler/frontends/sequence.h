// Lists of tensors. One whose length is known is just its items. Any other is two
// tensors, as Port::Role describes them, so the VM needs to know nothing of it.

#ifndef VMEXE_COMPILER_FRONTENDS_SEQUENCE_H_
#define VMEXE_COMPILER_FRONTENDS_SEQUENCE_H_

#include <optional>
#include <utility>

#include "compiler/ir/term.h"

namespace vmexe {

class Sequence {
 public:
  Sequence(ir::Builder& b, DType dtype, ir::Values items)
      : builder_(&b), dtype_(dtype), items_(std::move(items)) {}
  Sequence(ir::Term elements, ir::Term index)
      : builder_(&elements.builder()),
        dtype_(elements.dtype()),
        elements_(elements),
        index_(index) {}

  // item(i) for each i below `length`.
  static Sequence Tabulate(DType dtype, ir::Term length,
                           absl::FunctionRef<ir::Term(ir::Term)> item);

  DType dtype() const { return dtype_; }
  const std::optional<ir::Values>& items() const { return items_; }
  ir::Values Tensors() const;  // The elements and the index.

  // Positions are single integers, and count from the back if negative.
  ir::Term Length() const;
  ir::Term At(ir::Term position) const;
  Sequence Append(ir::Term item) const;
  Sequence Insert(ir::Term position, ir::Term item) const;
  Sequence Erase(ir::Term position) const;
  // Along an axis of the items, or along a new one.
  ir::Term Concatenate(int64_t axis, bool new_axis) const;

 private:
  Sequence AsTensors() const;
  // The place among the items, if both are known and it is below `end`.
  std::optional<int64_t> KnownPlace(ir::Term position, int64_t extra_places) const;

  ir::Builder* builder_;
  DType dtype_;
  std::optional<ir::Values> items_;
  ir::Value* elements_ = nullptr;
  ir::Value* index_ = nullptr;
};

// A loop of `trips` trips over `state`. The body takes the trip, as an int64 scalar,
// and gives the next state and then any rows to be stacked.
ir::Values Repeat(ir::Term trips, const ir::Values& state,
                  absl::FunctionRef<ir::Values(ir::Term, const ir::Values&)> body);

// Runs `body` on the state for as long as `condition` of it holds. Entries that are `fixed` stay
// as they are, whatever the body gives, so that what is known about them is kept.
ir::Values While(ir::Builder& b, const ir::Values& initial, const std::vector<bool>& fixed,
                 absl::FunctionRef<ir::Value*(const ir::Values&)> condition,
                 ir::Builder::Body body);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_SEQUENCE_H_
