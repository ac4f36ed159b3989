#include "api/triton/request.h"

#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "api/triton/errors.h"

namespace vmexe::triton {
namespace {

uint64_t Now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

uint64_t BytesOf(const vmexe_tensor& tensor) {
  return std::accumulate(tensor.shape, tensor.shape + tensor.rank, vmexe_dtype_size(tensor.dtype),
                         std::multiplies<>());
}

void CheckIsOnCpu(Memory memory, const char* name) {
  if (memory == Memory::kGpu)
    throw Error(VMEXE_UNSUPPORTED, "'" + std::string(name) + "' is in a GPU's memory");
}

// An input is read in place if it came in one aligned piece, and otherwise from `copy`.
vmexe_tensor ReadInput(Request* request, const vmexe_port& port, bool has_batch_axis,
                       std::vector<char>& copy) {
  Input* input = nullptr;
  Check(TRITONBACKEND_RequestInput(request, port.name, &input));
  vmexe_tensor tensor = {.dtype = port.dtype};
  uint32_t rank = 0;
  uint64_t bytes = 0;
  uint32_t num_pieces = 0;
  Check(TRITONBACKEND_InputProperties(input, nullptr, nullptr, &tensor.shape, &rank, &bytes,
                                      &num_pieces));
  tensor.rank = static_cast<int32_t>(rank);
  if (port.rank == (has_batch_axis ? 1 : 0) && tensor.rank == port.rank + 1 &&
      tensor.shape[port.rank] == 1)
    --tensor.rank;
  if (bytes != BytesOf(tensor))
    throw Error(VMEXE_SHAPE_MISMATCH,
                "the bytes of '" + std::string(port.name) + "' do not fit its shape");
  for (uint32_t i = 0; i < num_pieces; ++i) {
    uint64_t size = 0;
    Memory memory = Memory::kCpu;
    int64_t device = 0;
    Check(TRITONBACKEND_InputBuffer(input, i, &tensor.data, &size, &memory, &device));
    CheckIsOnCpu(memory, port.name);
    if (size == bytes &&
        reinterpret_cast<uintptr_t>(tensor.data) % vmexe_dtype_size(port.dtype) == 0)
      return tensor;
    const auto* piece = static_cast<const char*>(tensor.data);
    copy.reserve(bytes);
    copy.insert(copy.end(), piece, piece + size);
  }
  tensor.data = copy.data();
  return tensor;
}

void WriteOutput(Response* response, const vmexe_port& port, bool has_batch_axis,
                 const vmexe_tensor& tensor) {
  std::vector<int64_t> shape(tensor.shape, tensor.shape + tensor.rank);
  if (tensor.rank == (has_batch_axis ? 1 : 0)) shape.push_back(1);
  Output* output = nullptr;
  Check(TRITONBACKEND_ResponseOutput(response, &output, port.name, DataTypeOf(port), shape.data(),
                                     shape.size()));
  void* data = nullptr;
  Memory memory = Memory::kCpu;
  int64_t device = 0;
  const uint64_t bytes = BytesOf(tensor);
  Check(TRITONBACKEND_OutputBuffer(output, &data, bytes, &memory, &device));
  CheckIsOnCpu(memory, port.name);
  if (bytes > 0) std::memcpy(data, tensor.data, bytes);
}

bool Wants(Request* request, std::string_view output) {
  uint32_t count = 0;
  Check(TRITONBACKEND_RequestOutputCount(request, &count));
  for (uint32_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    Check(TRITONBACKEND_RequestOutputName(request, i, &name));
    if (output == name) return true;
  }
  return false;
}

int IsCancelled(void* request) {
  bool is_cancelled = false;
  Own(TRITONBACKEND_RequestIsCancelled(static_cast<Request*>(request), &is_cancelled));
  return is_cancelled ? 1 : 0;
}

}  // namespace

void Answer(Runner& runner, Request* request) {
  const LoadedModel& model = runner.model;
  const vmexe_executable* executable = model.executable.get();
  const uint64_t start = Now();
  uint64_t run_start = start;
  uint64_t run_end = start;
  int64_t batch_size = 1;
  Response* response = nullptr;
  const OwnedFailure failure = Own(Guard([&] {
    Check(TRITONBACKEND_ResponseNew(&response, request));
    if (IsCancelled(request) != 0) throw Error(VMEXE_CANCELLED, "the request was cancelled");
    std::deque<std::vector<char>> copies;
    std::vector<vmexe_tensor> inputs;
    while (const vmexe_port* port = vmexe_executable_input(executable, inputs.size())) {
      inputs.push_back(ReadInput(request, *port, model.has_batch_axis, copies.emplace_back()));
      if (model.has_batch_axis) batch_size = inputs.back().shape[0];
    }
    run_start = Now();
    const Outputs outputs = runner.context.Run(inputs, {.timeout_seconds = model.timeout_seconds,
                                                        .user_data = request,
                                                        .is_cancelled = IsCancelled});
    run_end = Now();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const vmexe_port& port = *vmexe_executable_output(executable, i);
      if (Wants(request, port.name)) WriteOutput(response, port, model.has_batch_axis, outputs[i]);
    }
  }));
  // If any of these fails, there is no one left to tell.
  const uint64_t end = Now();
  Own(TRITONBACKEND_ModelInstanceReportStatistics(runner.instance, request, failure == nullptr,
                                                  start, run_start, run_end, end));
  if (failure == nullptr)
    Own(TRITONBACKEND_ModelInstanceReportBatchStatistics(runner.instance, batch_size, start,
                                                         run_start, run_end, end));
  if (response != nullptr) Own(TRITONBACKEND_ResponseSend(response, kFinalResponse, failure.get()));
  Own(TRITONBACKEND_RequestRelease(request, kReleaseAll));
}

}  // namespace vmexe::triton
