// ONNX's tensors and types.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_TENSORS_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_TENSORS_H_

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/hash_tables.h"
#include "base/tensor.h"
#include "bytecode/program.h"
#include "compiler/frontends/onnx/onnx.pb.h"
#include "loader/file.h"

namespace vmexe {
namespace onnx {

absl::StatusOr<DType> DTypeOf(int64_t element_type);

// Negative sizes, which older exporters write, count as dynamic.
absl::StatusOr<Port> PortOf(const std::string& name, const ValueInfo::TensorType& type);

class TensorReader {
 public:
  // Takes the bytes out of the graph's initializers, so that each can be freed once it is packed.
  TensorReader(const std::string& model_path, Graph& graph);

  // The result may point into `tensor`, which `owner` keeps alive.
  absl::StatusOr<HostTensor> Read(const Tensor& tensor, const std::shared_ptr<const void>& owner);

 private:
  absl::StatusOr<FileContents> ReadExternal(const Tensor& tensor, int64_t bytes);
  absl::StatusOr<FileContents> SideFile(const std::string& location);

  std::filesystem::path model_path_;
  HashMap<const Tensor*, std::shared_ptr<const std::string>> taken_;
  HashMap<std::string, FileContents> side_files_;
};

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_TENSORS_H_
