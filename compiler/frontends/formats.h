// Telling one kind of file from another.
#ifndef VMEXE_COMPILER_FRONTENDS_FORMATS_H_
#define VMEXE_COMPILER_FRONTENDS_FORMATS_H_

#include "compiler/frontends/frontend.h"

namespace vmexe {

// If the bytes begin as a protobuf whose field 1 is a message, the first byte of that. Else 0.
int FirstInnerTag(absl::string_view bytes);

inline constexpr absl::string_view kHowToFreeze =
    "Freeze it first: pass a concrete function of the model to convert_variables_to_constants_v2, "
    "from "
    "tensorflow.python.framework.convert_to_constants, and save the result's graph.as_graph_def() "
    "as a binary .pb";

// Says what to do with a SavedModel, a checkpoint or a Keras file.
absl::Status RefuseUnfrozen(const SourceModel& source);

// The file at `path`, or the model in that folder.
absl::StatusOr<SourceModel> OpenModel(const std::string& path);

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_FORMATS_H_
