// Which nodes of a graph are needed, and in what order.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_SCHEDULE_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_SCHEDULE_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "base/hash_tables.h"
#include "base/status.h"
#include "compiler/frontends/onnx/onnx.pb.h"

namespace vmexe {
namespace onnx {

using Nodes = google::protobuf::RepeatedPtrField<Node>;
using NameSet = HashSet<std::string>;

struct Schedule {
  // In the file's order, unless that puts a reader before a writer.
  std::vector<const Node*> nodes;
  NameSet free_names;  // Read, but not computed by these nodes.
};

// The nodes that compute `outputs`, going no further back than `given`.
absl::StatusOr<Schedule> ScheduleNodes(const Nodes& nodes, absl::Span<const std::string> outputs,
                                       const NameSet& given);

std::vector<std::string> OutputNames(const Graph& graph);

// Such as "node 'conv1' (Conv)".
std::string Describe(const Node& node);

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_SCHEDULE_H_
