// One request, from its inputs to its response.
#ifndef VMEXE_API_TRITON_REQUEST_H_
#define VMEXE_API_TRITON_REQUEST_H_

#include "api/triton/configuration.h"

namespace vmexe::triton {

struct Runner {
  Instance* instance;
  const LoadedModel& model;
  Context context;
};

// Responds with the outputs or with an error, and releases the request.
void Answer(Runner& runner, Request* request);

}  // namespace vmexe::triton

#endif  // VMEXE_API_TRITON_REQUEST_H_
