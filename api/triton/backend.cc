// What Triton calls. A model is an executable, and an instance is a context.

#include <memory>
#include <span>

#include "api/triton/errors.h"
#include "api/triton/request.h"

namespace vmexe::triton {
namespace {

template <typename State, typename Holder>
State* StateOf(Failure* (*get)(Holder*, void**), Holder* holder) {
  void* state = nullptr;
  Check(get(holder, &state));
  return static_cast<State*>(state);
}

template <typename State, typename Holder>
void Attach(Failure* (*set)(Holder*, void*), Holder* holder, State state) {
  auto owned = std::make_unique<State>(std::move(state));
  Check(set(holder, owned.get()));
  static_cast<void>(owned.release());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): Triton names these.
extern "C" {

// Otherwise a machine with GPUs gets an instance for each.
VMEXE_API Failure* TRITONBACKEND_GetBackendAttribute(Backend* /*backend*/,
                                                     BackendAttributes* attributes) {
  return TRITONBACKEND_BackendAttributeAddPreferredInstanceGroup(attributes, kCpuInstances, 0,
                                                                 nullptr, 0);
}

VMEXE_API Failure* TRITONBACKEND_ModelInitialize(Model* model) {
  return Guard([&] { Attach(TRITONBACKEND_ModelSetState, model, Load(model)); });
}

VMEXE_API Failure* TRITONBACKEND_ModelFinalize(Model* model) {
  return Guard([&] { delete StateOf<LoadedModel>(TRITONBACKEND_ModelState, model); });
}

VMEXE_API Failure* TRITONBACKEND_ModelInstanceInitialize(Instance* instance) {
  return Guard([&] {
    Model* model = nullptr;
    Check(TRITONBACKEND_ModelInstanceModel(instance, &model));
    const LoadedModel& loaded = *StateOf<LoadedModel>(TRITONBACKEND_ModelState, model);
    Context context(loaded.executable);
    vmexe::Check(vmexe_context_set_threads(context.get(), loaded.threads));
    if (loaded.memory_limit > 0)
      vmexe::Check(vmexe_context_set_memory_limit(context.get(), loaded.memory_limit));
    Attach(TRITONBACKEND_ModelInstanceSetState, instance,
           Runner{instance, loaded, std::move(context)});
  });
}

VMEXE_API Failure* TRITONBACKEND_ModelInstanceFinalize(Instance* instance) {
  return Guard([&] { delete StateOf<Runner>(TRITONBACKEND_ModelInstanceState, instance); });
}

// Requests run one by one, so each may have its own shapes and its own error.
VMEXE_API Failure* TRITONBACKEND_ModelInstanceExecute(Instance* instance, Request** requests,
                                                      uint32_t count) {
  return Guard([&] {
    Runner& runner = *StateOf<Runner>(TRITONBACKEND_ModelInstanceState, instance);
    for (Request* request : std::span(requests, count)) Answer(runner, request);
  });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace vmexe::triton
