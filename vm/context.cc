#include "vm/context.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "kernels/team.h"

namespace vmexe {
namespace {

absl::Status CheckInput(const Port& port, const TensorView& input) {
  if (input.dtype != port.dtype) {
    return TypeError("input '", port.name, "' must be ", Name(port.dtype), ", but is ",
                     Name(input.dtype));
  }
  if (!port.shape) return absl::OkStatus();
  const auto both = [&] {
    return absl::StrCat(" (expected ", TypeString(port), ", got ", TypeString(input), ")");
  };
  if (std::ssize(*port.shape) != input.rank()) {
    return ShapeMismatch("input '", port.name, "' must have rank ", port.shape->size(),
                         ", but has rank ", input.rank(), both());
  }
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t expected = (*port.shape)[axis].value;
    if (expected != Port::kDynamic && expected != input.shape[axis]) {
      return ShapeMismatch("dimension ", axis, " of input '", port.name, "' must be ", expected,
                           ", but is ", input.shape[axis], both());
    }
  }
  return absl::OkStatus();
}

}  // namespace

Context::Context(Executable::Ptr executable)
    : executable_(std::move(executable)), interpreter_(executable_->program(), *pool_) {}

Context::~Context() {
  interpreter_.Reset();
  // Outputs that live on keep the pool mapped, but need not keep it resident.
  if (pool_.use_count() > 1) pool_->Trim();
}

absl::Status Context::SetThreads(int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    return OutOfRange("the number of threads must lie in [0, ", kMaxThreads, "], but is ", threads);
  }
  threads_ = threads;
  return absl::OkStatus();
}

int Context::threads() {
  if (threads_ == 0) threads_ = DefaultThreadCount();
  return threads_;
}

absl::Status Context::Run(absl::Span<const TensorView> inputs, absl::Span<Output> outputs) {
  const CoreClaim claim;
  interpreter_.invoker().set_threads(threads());
  bool succeeded = false;
  // It also runs when the standard library throws for lack of memory.
  const absl::Cleanup finish = [&] {
    interpreter_.Reset();
    if (!succeeded) std::ranges::fill(outputs, nullptr);
    pool_->EndRun();
  };
  VMEXE_RETURN_IF_ERROR(executable_->CheckFile());
  VMEXE_RETURN_IF_ERROR(RunChecked(inputs, outputs));
  VMEXE_RETURN_IF_ERROR(executable_->CheckFile());
  succeeded = true;
  return absl::OkStatus();
}

absl::Status Context::RunChecked(absl::Span<const TensorView> inputs, absl::Span<Output> outputs) {
  const Program& program = executable_->program();
  if (inputs.size() != program.inputs.size() || outputs.size() != program.outputs.size()) {
    return TypeError("the model has ", program.inputs.size(), " inputs and ",
                     program.outputs.size(), " outputs, but the call has ", inputs.size(), " and ",
                     outputs.size());
  }
  pool_->Collect();
  std::vector<Tensor>& staged = interpreter_.staged_tensors();
  for (size_t i = 0; i < inputs.size(); ++i) {
    VMEXE_RETURN_IF_ERROR(CheckInput(program.inputs[i], inputs[i]));
    staged.push_back({inputs[i], BufferRef()});
    if (inputs[i].data == nullptr) staged.back().data = Tensor::NoData();
  }
  Watch watch(limits_);
  VMEXE_RETURN_IF_ERROR(interpreter_.Run(watch, observer_));
  for (size_t i = 0; i < outputs.size(); ++i) {
    VMEXE_ASSIGN_OR_RETURN(outputs[i], pool_->Export(std::move(staged[i])));
  }
  return absl::OkStatus();
}

}  // namespace vmexe
