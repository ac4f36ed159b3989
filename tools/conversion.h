// Giving an input file's values the dtype that the model wants.
#ifndef VMEXE_TOOLS_CONVERSION_H_
#define VMEXE_TOOLS_CONVERSION_H_

#include "base/status.h"
#include "base/tensor.h"
#include "bytecode/program.h"

namespace vmexe {

// float64 is rounded to a narrower float. Any other type converts if no value changes.
absl::StatusOr<HostTensor> ConvertFor(const Port& port, const HostTensor& given);

}  // namespace vmexe

#endif  // VMEXE_TOOLS_CONVERSION_H_
