// An operator's options, by name.
#ifndef VMEXE_COMPILER_FRONTENDS_TFLITE_OPTIONS_H_
#define VMEXE_COMPILER_FRONTENDS_TFLITE_OPTIONS_H_

#include "compiler/frontends/operation.h"
#include "flatbuffers/flatbuffers.h"

namespace vmexe {
namespace tflite {

// `fields` lists those of the table in order, such as "axis:i dilation:i=1 mode:REFLECT|SYMMETRIC":
//
//     b  byte or bool    i  int     f  float    t  tensor type
//     I  list of ints    F  list of floats      s  string
//
// and a byte's names between bars. A field without a name is skipped. The table may be null.
absl::StatusOr<Operation::Settings> ReadOptions(const flatbuffers::Table* table,
                                                absl::string_view fields,
                                                flatbuffers::Verifier& verifier);

// From a FlexBuffer that maps names to numbers.
absl::StatusOr<Operation::Settings> ReadCustomOptions(absl::string_view bytes);

}  // namespace tflite
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TFLITE_OPTIONS_H_
