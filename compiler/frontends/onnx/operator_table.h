// The ONNX operators that have a lowering.

#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_OPERATOR_TABLE_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_OPERATOR_TABLE_H_

#include <string>

#include "absl/types/span.h"
#include "compiler/frontends/onnx/node_context.h"

namespace vmexe {
namespace onnx {

struct OperatorEntry {
  const char* name;
  Values (*lower)(NodeContext&);
  Halves halves = Halves::kWidened;
  const char* refused = "";  // For the manual: what of the operator is not supported.
};
using OperatorEntries = absl::Span<const OperatorEntry>;

// Null if there is none.
const OperatorEntry* OperatorNamed(absl::string_view name);

// One for each file of lowerings.
OperatorEntries AttentionOperators();
OperatorEntries ContainerOperators();
OperatorEntries ControlOperators();
OperatorEntries ConversionOperators();
OperatorEntries ElementwiseOperators();
OperatorEntries IndexingOperators();
OperatorEntries LinearOperators();
OperatorEntries MicrosoftOperators();
OperatorEntries MovementOperators();
OperatorEntries NormalizationOperators();
OperatorEntries QuantizedOperators();
OperatorEntries RandomOperators();
OperatorEntries RecurrentOperators();
OperatorEntries ReductionOperators();
OperatorEntries SamplingOperators();
OperatorEntries SignalOperators();
OperatorEntries WindowOperators();

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_OPERATOR_TABLE_H_
