// Inside the backend, failures are exceptions, as in vmexe.hpp. None may reach the server.
#ifndef VMEXE_API_TRITON_ERRORS_H_
#define VMEXE_API_TRITON_ERRORS_H_

#include <exception>
#include <memory>
#include <string>

#include "api/triton/triton_api.h"
#include "vmexe/vmexe.hpp"

namespace vmexe::triton {

using OwnedFailure = std::unique_ptr<Failure, decltype(&TRITONSERVER_ErrorDelete)>;

inline OwnedFailure Own(Failure* failure) { return {failure, TRITONSERVER_ErrorDelete}; }

inline void Check(Failure* failure) {
  if (const OwnedFailure owned = Own(failure))
    throw std::runtime_error(TRITONSERVER_ErrorMessage(failure));
}

inline Code CodeOf(vmexe_error_kind kind) {
  switch (kind) {
    case VMEXE_UNSUPPORTED: return Code::kUnsupported;
    case VMEXE_INVALID_FILE:
    case VMEXE_IO_ERROR: return Code::kInternal;
    case VMEXE_RESOURCE_EXHAUSTED: return Code::kUnavailable;
    case VMEXE_CANCELLED: return Code::kCancelled;
    default: return Code::kInvalidArgument;
  }
}

template <typename Body>
Failure* Guard(const Body& body) {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    const std::string kind = vmexe_error_kind_name(error.kind());
    return TRITONSERVER_ErrorNew(CodeOf(error.kind()), (kind + ": " + error.what()).c_str());
  } catch (const std::exception& error) {
    return TRITONSERVER_ErrorNew(Code::kInternal, error.what());
  }
}

}  // namespace vmexe::triton

#endif  // VMEXE_API_TRITON_ERRORS_H_
