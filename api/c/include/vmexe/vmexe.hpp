// Owners for the objects of vmexe.h, and exceptions for its errors. C++17, and only this header.
#ifndef VMEXE_VMEXE_HPP_
#define VMEXE_VMEXE_HPP_

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "vmexe/vmexe.h"

namespace vmexe {
inline namespace v0 {

class Error : public std::runtime_error {
 public:
  Error(vmexe_error_kind kind, const std::string& message)
      : std::runtime_error(message), kind_(kind) {}
  vmexe_error_kind kind() const { return kind_; }

 private:
  vmexe_error_kind kind_;
};

// Frees and throws the error, if there is one.
inline void Check(vmexe_error* error) {
  const std::unique_ptr<vmexe_error, decltype(&vmexe_error_free)> owned(error, vmexe_error_free);
  if (error != nullptr) throw Error(vmexe_error_get_kind(error), vmexe_error_get_message(error));
}

// The results of a run, in the order of the ports.
class Outputs {
 public:
  explicit Outputs(size_t count) : tensors_(count) {}
  Outputs(Outputs&& other) noexcept = default;
  Outputs& operator=(Outputs other) noexcept {
    tensors_.swap(other.tensors_);
    return *this;
  }
  ~Outputs() {
    for (vmexe_tensor& tensor : tensors_) vmexe_tensor_release(&tensor);
  }

  size_t size() const { return tensors_.size(); }
  const vmexe_tensor& operator[](size_t index) const { return tensors_.at(index); }

 private:
  friend class Context;
  std::vector<vmexe_tensor> tensors_;
};

// Copies share one loaded model.
class Executable {
 public:
  explicit Executable(const std::string& path) {
    vmexe_executable* loaded = nullptr;
    Check(vmexe_executable_load(path.c_str(), &loaded));
    handle_.reset(loaded, vmexe_executable_free);
  }

  const vmexe_executable* get() const { return handle_.get(); }

 private:
  std::shared_ptr<vmexe_executable> handle_;
};

// For one thread at a time.
class Context {
 public:
  explicit Context(const Executable& executable)
      : num_outputs_(vmexe_executable_num_outputs(executable.get())) {
    vmexe_context* created = nullptr;
    Check(vmexe_context_create(executable.get(), &created));
    handle_.reset(created);
  }

  Outputs Run(const std::vector<vmexe_tensor>& inputs, vmexe_run_options options = {}) {
    Outputs outputs(num_outputs_);
    options.size = sizeof(options);
    Check(vmexe_run_with_options(get(), &options, inputs.data(), inputs.size(),
                                 outputs.tensors_.data(), outputs.size()));
    return outputs;
  }

  vmexe_context* get() { return handle_.get(); }

 private:
  std::unique_ptr<vmexe_context, decltype(&vmexe_context_free)> handle_{nullptr,
                                                                        vmexe_context_free};
  size_t num_outputs_;
};

}  // namespace v0
}  // namespace vmexe

#endif  // VMEXE_VMEXE_HPP_
