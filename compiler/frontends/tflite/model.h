// A TFLite file, verified and unpacked. Every index in it is valid.
#ifndef VMEXE_COMPILER_FRONTENDS_TFLITE_MODEL_H_
#define VMEXE_COMPILER_FRONTENDS_TFLITE_MODEL_H_

#include <optional>
#include <string>
#include <vector>

#include "compiler/frontends/frontend.h"
#include "compiler/frontends/operation.h"

namespace vmexe {
namespace tflite {

// Real numbers are (stored - zero point) * scale. There is one of each, or one along `axis`.
struct Quantization {
  bool operator==(const Quantization&) const = default;
  explicit operator bool() const { return !scales.empty(); }

  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int axis = 0;
};

struct Tensor {
  absl::StatusOr<HostTensor> Contents() const;

  std::string name;
  absl::StatusOr<DType> dtype = InvalidFile("a tensor is missing");  // Or why it cannot be used.
  bool is_complex = false;  // Then the dtype is uint64, which holds both parts.
  bool is_int4 = false;     // Then the dtype is int8, and the file has two in a byte.
  std::vector<int64_t> sizes;
  std::optional<std::vector<int64_t>> signature;  // Absent if the rank is unknown.
  Quantization quantization;
  bool is_variable = false;
  absl::string_view bytes;
};

struct OperatorEntry;

struct Node {
  std::string name;
  const OperatorEntry* entry;  // Null if it is not supported.
  std::vector<int> inputs;     // -1 where absent.
  std::vector<int> outputs;
  Operation::Settings options;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Node> nodes;
};

// The first is the main one. They point into the source.
absl::StatusOr<std::vector<Graph>> ReadGraphs(const SourceModel& source);

// From the options of VAR_HANDLE.
std::string ResourceName(const Operation::Settings& options);

// For one of the format's type codes.
absl::StatusOr<DType> DTypeOf(int code);

}  // namespace tflite
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TFLITE_MODEL_H_
