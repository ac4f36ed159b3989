// What a Relay expression evaluates to during lowering.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_STATIC_VALUE_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_STATIC_VALUE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/frontends/relay/ast.h"
#include "compiler/ir/graph.h"

namespace vmexe {
namespace relay {

class StaticValue {
 public:
  enum class Kind : uint8_t {
    kTensor,
    kTuple,    // The parts are its fields.
    kClosure,  // The parts are the function's captures.
    kChoice,   // The first of two functions if the tensor is true, else the second.
  };

  explicit StaticValue(ir::Value* tensor = nullptr) : tensor_(tensor) {}
  static StaticValue Tuple(std::vector<StaticValue> fields) {
    return {Kind::kTuple, nullptr, nullptr, std::move(fields)};
  }
  static StaticValue Closure(const Function* function, std::vector<StaticValue> captures) {
    return {Kind::kClosure, nullptr, function, std::move(captures)};
  }
  static StaticValue Choice(ir::Value* condition, StaticValue first, StaticValue second) {
    return {Kind::kChoice, condition, nullptr, {std::move(first), std::move(second)}};
  }

  // A value of a type without functions, with tensors from make(type, field path).
  static StaticValue OfType(const Type& type, const std::string& name,
                            absl::FunctionRef<ir::Value*(const Type&, const std::string&)> make);

  Kind kind() const { return kind_; }
  ir::Value* tensor() const { return tensor_; }
  const Function& function() const { return *function_; }
  absl::Span<const StaticValue> parts() const {
    return parts_ != nullptr ? absl::MakeSpan(*parts_) : absl::Span<const StaticValue>();
  }
  bool is_function() const { return kind_ >= Kind::kClosure; }
  bool within_limits() const { return depth_ <= kMaxNesting && leaves_ <= kMaxLeaves; }

  // The tensors outside any function, in order.
  void AppendData(ir::Values& tensors) const;

  // Replaces every tensor, captured ones too, by change(tensor, its type, whether
  // it is captured). Appends to `structure` a text that tells functions apart.
  using Change = absl::FunctionRef<ir::Value*(ir::Value*, const Type&, bool)>;
  StaticValue Map(const Type& type, Change change, std::string& structure,
                  bool captured = false) const;

 private:
  StaticValue(Kind kind, ir::Value* tensor, const Function* function,
              std::vector<StaticValue> parts);

  Kind kind_ = Kind::kTensor;
  ir::Value* tensor_;
  const Function* function_ = nullptr;
  std::shared_ptr<const std::vector<StaticValue>> parts_;
  int depth_ = 1;
  int64_t leaves_ = 1;
};

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_STATIC_VALUE_H_
