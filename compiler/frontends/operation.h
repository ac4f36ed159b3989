// One operator of a TFLite, TensorFlow or Paddle model, as the function that lowers it sees it.
#ifndef VMEXE_COMPILER_FRONTENDS_OPERATION_H_
#define VMEXE_COMPILER_FRONTENDS_OPERATION_H_

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/term.h"

namespace vmexe {

// Like the builder, it records the first error and goes on with placeholders.
class Operation {
 public:
  using Setting =
      std::variant<int64_t, double, std::string, DType, std::vector<int64_t>, std::vector<double>>;
  using Settings = std::map<std::string, Setting, std::less<>>;

  Operation(ir::Builder& builder, ir::Values inputs, Settings settings, int num_outputs)
      : builder_(builder),
        inputs_(std::move(inputs)),
        settings_(std::move(settings)),
        num_outputs_(num_outputs) {}

  ir::Builder& builder() const { return builder_; }
  ir::Term With(ir::Value* value) const { return {builder_, value}; }
  ir::Term List(absl::Span<const int64_t> values) const { return With(ir::List(builder_, values)); }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return num_outputs_; }
  ir::Term Input(int index) const;
  ir::Term OptionalInput(int index) const {
    return With(index >= 0 && index < num_inputs() ? inputs_[index] : nullptr);
  }
  // All but the last `dropped`. There is at least one.
  ir::Values Inputs(int dropped = 0) const;

  // These refuse what is known only at run time.
  int RankOf(const ir::Value* tensor) const;
  int64_t LengthOf(const ir::Value* list) const;
  std::vector<int64_t> Known(const ir::Value* list) const;
  int64_t KnownInteger(const ir::Value* single) const;

  // Without a fallback, the attribute must be there.
  bool Has(absl::string_view name) const { return Find(name) != nullptr; }
  int64_t Integer(absl::string_view name, std::optional<int64_t> fallback = std::nullopt) const;
  bool Flag(absl::string_view name, bool fallback = false) const {
    return Integer(name, fallback) != 0;
  }
  double Real(absl::string_view name, std::optional<double> fallback = std::nullopt) const;
  DType Type(absl::string_view name, std::optional<DType> fallback = std::nullopt) const;
  std::string Text(absl::string_view name, const std::string& fallback = "") const;
  std::vector<int64_t> Integers(absl::string_view name) const;  // Empty if absent.
  std::vector<double> Reals(absl::string_view name) const;
  // The position of a text attribute among `choices`. The first is the default.
  int Choice(absl::string_view name, absl::Span<const char* const> choices) const;

  void Refuse(absl::string_view what) const {
    builder_.Fail(Unsupported(what, " is not supported"));
  }
  // Returns the condition.
  bool Expect(bool condition, absl::string_view complaint) const;

 protected:
  void SetInput(int index, ir::Value* value) { inputs_[index] = value; }

 private:
  const Setting* Find(absl::string_view name) const;
  template <typename T>
  T Get(absl::string_view name, std::optional<T> fallback) const;

  ir::Builder& builder_;
  ir::Values inputs_;  // Null where absent.
  Settings settings_;
  int num_outputs_;
};

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_OPERATION_H_
