// One call of a Relay operator, as the function that lowers it sees it. The
// checker runs the same lowerings, on operands of which only the types are known.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_OPERATOR_CALL_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_OPERATOR_CALL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "base/hash_tables.h"
#include "compiler/frontends/relay/ast.h"
#include "compiler/ir/emit.h"

namespace vmexe {
namespace relay {

using ir::Value;
using ir::Values;
using Integers = std::vector<int64_t>;

class OperatorCall;

struct OperatorEntry {
  static constexpr int kOneTuple = -1;  // As an arity: its fields are the operands.
  enum Trait : uint8_t {
    kGivesTuple = 1,       // Even of one result.
    kTypedByValue = 2,     // Constant operands count toward the result's type.
    kKeepsErrorKinds = 4,  // Its static shape_mismatch is not a type_error.
  };

  const char* name;
  int arity;
  Values (*lower)(OperatorCall&);
  int traits = 0;
};

// One for each file of lowerings.
absl::Span<const OperatorEntry> NetworkOperators();
absl::Span<const OperatorEntry> TensorOperators();

// Null if there is none.
const OperatorEntry* OperatorNamed(absl::string_view name);

// Every operand has a rank. Errors go to the builder.
class OperatorCall {
 public:
  // Also refuses attributes that the lowering does not read.
  static Values Lower(const Expr& call, Values operands, ir::Builder& builder);

  ir::Builder& builder() const { return builder_; }
  const Values& operands() const { return operands_; }
  Value* operand(int index) const { return operands_[index]; }
  int rank(int index = 0) const { return operands_[index]->type.rank(); }
  // A constant of the first operand's dtype.
  Value* Number(double value) const { return ir::Scalar(builder_, operand(0)->type.dtype, value); }

  // An attribute that is None counts as absent. Without a fallback, it is required.
  const AttributeValue* Find(const char* name);
  int64_t Integer(const char* name, std::optional<int64_t> fallback = std::nullopt);
  bool Flag(const char* name, bool fallback = false) { return Integer(name, fallback) != 0; }
  double Real(const char* name, std::optional<double> fallback = std::nullopt);
  std::string Text(const char* name, const std::string& fallback);
  int Choice(const char* name, absl::Span<const char* const> choices);  // The first is the default.
  DType Type(const char* name, std::optional<DType> fallback = std::nullopt);
  // Nested lists are flattened, and a lone integer is a list of one.
  std::optional<Integers> OptionalList(const char* name);
  Integers List(const char* name);
  // Non-negative, for a tensor of that rank.
  int Axis(const char* name, int64_t fallback, int rank);
  int CheckedAxis(int64_t axis, int rank);

  void Require(bool condition, absl::string_view complaint);

 private:
  OperatorCall(const Attributes& attributes, Values operands, ir::Builder& builder)
      : attributes_(attributes), operands_(std::move(operands)), builder_(builder) {}

  const AttributeValue* Find(const char* name, AttributeValue::Kind kind, const char* expected,
                             bool required);
  void Flatten(const char* name, const AttributeValue& value, Integers& list);

  const Attributes& attributes_;
  HashSet<absl::string_view> read_;
  Values operands_;
  ir::Builder& builder_;
};

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_OPERATOR_CALL_H_
