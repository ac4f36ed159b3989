// The part of Triton's backend interface that we call. The server
// supplies these functions when it loads the backend.
#ifndef VMEXE_API_TRITON_TRITON_API_H_
#define VMEXE_API_TRITON_TRITON_API_H_

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming): Triton names these.
namespace vmexe::triton {

struct Backend;
struct BackendAttributes;
struct Failure;
struct Input;
struct Instance;
struct Message;
struct Model;
struct Output;
struct Request;
struct Response;

enum class Code {
  kInternal = 1,
  kInvalidArgument = 3,
  kUnavailable = 4,
  kUnsupported = 5,
  kCancelled = 7
};
enum class Memory { kCpu, kPinned, kGpu };
using DataType = int;

inline constexpr int kCpuInstances = 1;
inline constexpr uint32_t kConfigVersion = 1;
inline constexpr uint32_t kFinalResponse = 1;
inline constexpr uint32_t kReleaseAll = 1;

extern "C" {
Failure* TRITONSERVER_ErrorNew(Code, const char* message);
const char* TRITONSERVER_ErrorMessage(Failure*);
void TRITONSERVER_ErrorDelete(Failure*);

Failure* TRITONSERVER_MessageNewFromSerializedJson(Message**, const char* text, size_t size);
Failure* TRITONSERVER_MessageSerializeToJson(Message*, const char** text, size_t* size);
Failure* TRITONSERVER_MessageDelete(Message*);

Failure* TRITONBACKEND_BackendAttributeAddPreferredInstanceGroup(BackendAttributes*, int kind,
                                                                 uint64_t count,
                                                                 const uint64_t* devices,
                                                                 uint64_t num_devices);

Failure* TRITONBACKEND_ModelRepository(Model*, int* artifact_type, const char** folder);
Failure* TRITONBACKEND_ModelVersion(Model*, uint64_t* version);
Failure* TRITONBACKEND_ModelConfig(Model*, uint32_t config_version, Message**);
Failure* TRITONBACKEND_ModelSetConfig(Model*, uint32_t config_version, Message*);
Failure* TRITONBACKEND_ModelAutoCompleteConfig(Model*, bool* completes);
Failure* TRITONBACKEND_ModelState(Model*, void** state);
Failure* TRITONBACKEND_ModelSetState(Model*, void* state);

Failure* TRITONBACKEND_ModelInstanceModel(Instance*, Model**);
Failure* TRITONBACKEND_ModelInstanceState(Instance*, void** state);
Failure* TRITONBACKEND_ModelInstanceSetState(Instance*, void* state);
Failure* TRITONBACKEND_ModelInstanceReportStatistics(Instance*, Request*, bool success,
                                                     uint64_t start, uint64_t run_start,
                                                     uint64_t run_end, uint64_t end);
Failure* TRITONBACKEND_ModelInstanceReportBatchStatistics(Instance*, uint64_t batch_size,
                                                          uint64_t start, uint64_t run_start,
                                                          uint64_t run_end, uint64_t end);

Failure* TRITONBACKEND_RequestInput(Request*, const char* name, Input**);
Failure* TRITONBACKEND_RequestOutputCount(Request*, uint32_t* count);
Failure* TRITONBACKEND_RequestOutputName(Request*, uint32_t index, const char** name);
Failure* TRITONBACKEND_RequestIsCancelled(Request*, bool* is_cancelled);
Failure* TRITONBACKEND_RequestRelease(Request*, uint32_t flags);
Failure* TRITONBACKEND_InputProperties(Input*, const char** name, DataType*, const int64_t** shape,
                                       uint32_t* rank, uint64_t* bytes, uint32_t* num_buffers);
Failure* TRITONBACKEND_InputBuffer(Input*, uint32_t index, const void** data, uint64_t* bytes,
                                   Memory*, int64_t* device);

Failure* TRITONBACKEND_ResponseNew(Response**, Request*);
Failure* TRITONBACKEND_ResponseOutput(Response*, Output**, const char* name, DataType,
                                      const int64_t* shape, uint32_t rank);
Failure* TRITONBACKEND_OutputBuffer(Output*, void** data, uint64_t bytes, Memory*, int64_t* device);
Failure* TRITONBACKEND_ResponseSend(Response*, uint32_t flags, Failure*);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace vmexe::triton

#endif  // VMEXE_API_TRITON_TRITON_API_H_
