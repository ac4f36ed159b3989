// A model's executable, and its config.pbtxt.
#ifndef VMEXE_API_TRITON_CONFIGURATION_H_
#define VMEXE_API_TRITON_CONFIGURATION_H_

#include "api/triton/triton_api.h"
#include "vmexe/vmexe.hpp"

namespace vmexe::triton {

struct LoadedModel {
  Executable executable;
  bool has_batch_axis = false;
  // Its parameters, where 0 is the default.
  int32_t threads = 0;
  int64_t memory_limit = 0;
  double timeout_seconds = 0;
};

// Also completes the server's settings for the inputs and outputs, and checks those it had.
LoadedModel Load(Model* model);

DataType DataTypeOf(const vmexe_port& port);

}  // namespace vmexe::triton

#endif  // VMEXE_API_TRITON_CONFIGURATION_H_
