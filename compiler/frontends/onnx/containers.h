// ONNX's sequences and optionals, which exist only while a model is imported.

#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_CONTAINERS_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_CONTAINERS_H_

#include <optional>
#include <string>
#include <vector>

#include "base/hash_tables.h"
#include "compiler/frontends/onnx/onnx.pb.h"
#include "compiler/frontends/sequence.h"

namespace vmexe {
namespace onnx {

// What a value is, apart from its dtype and sizes.
struct Form {
  bool operator==(const Form&) const = default;
  int num_tensors() const { return is_optional + 1 + is_sequence; }

  bool is_optional = false;
  bool is_sequence = false;
};

// Each container is stood for by a placeholder, which lowerings pass around as they
// do tensors. Where control flow or the caller needs it, it is taken apart.
class Containers {
 public:
  explicit Containers(ir::Builder& builder) : builder_(builder) {}

  Form FormOf(const ir::Value* value) const;

  ir::Value* Wrap(const Sequence& sequence);
  Sequence SequenceOf(const ir::Value* value);

  // `content` is a tensor or a sequence, even if `present` is false.
  ir::Value* WrapOptional(ir::Value* present, ir::Value* content);
  ir::Value* Absent(const ValueInfo::Type& content);
  // Anything that is not an optional is present, and is its own content.
  ir::Value* Presence(const ir::Value* value);
  ir::Value* Content(ir::Value* value);

  // The tensors of each value, in order, once it is brought into its form.
  ir::Values TakeApart(const ir::Values& values, const std::vector<Form>& forms);
  // The reverse. Tensors beyond those that the forms need are passed on.
  ir::Values Assemble(const ir::Values& tensors, const std::vector<Form>& forms);
  std::vector<Form> FormsOf(const ir::Values& values) const;

 private:
  struct Optional {
    ir::Value* present;
    ir::Value* content;
  };

  ir::Builder& builder_;
  HashMap<const ir::Value*, Sequence> sequences_;
  HashMap<const ir::Value*, Optional> optionals_;
};

// The form of a declared type, and the type of the tensors inside it.
struct DeclaredType {
  Form form;
  ValueInfo::TensorType tensor;
};
absl::StatusOr<DeclaredType> Unwrap(const ValueInfo::Type& type);

// The ports that carry a value of this form, whose tensors are as `tensor` describes.
std::vector<Port> PortsOf(Form form, Port tensor);

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_CONTAINERS_H_
