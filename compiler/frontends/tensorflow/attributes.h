// The attributes of a node, and the tensors among them.
#ifndef VMEXE_COMPILER_FRONTENDS_TENSORFLOW_ATTRIBUTES_H_
#define VMEXE_COMPILER_FRONTENDS_TENSORFLOW_ATTRIBUTES_H_

#include "compiler/frontends/operation.h"
#include "compiler/frontends/tensorflow/graph.pb.h"

namespace vmexe {
namespace tensorflow {

using ir::Term;
using ir::Value;
using ir::Values;

// A default one if it is absent.
const Attribute& AttributeOf(const Node& node, absl::string_view name);
Operation::Settings SettingsOf(const Node& node);

absl::StatusOr<DType> DTypeOf(int code);
// Nothing for an unknown rank.
std::optional<std::vector<int64_t>> SizesOf(const Attribute& attribute);

Value* ImportTensor(const Tensor& tensor, ir::Builder& b);

}  // namespace tensorflow
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TENSORFLOW_ATTRIBUTES_H_
