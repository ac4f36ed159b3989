#include "vmexe/vmexe.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <deque>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "loader/executable.h"
#include "vm/context.h"

// NOLINTBEGIN(readability-identifier-naming): the C API names these.
struct vmexe_error {
  vmexe_error_kind kind;
  std::string message;
};

struct vmexe_executable {
  // The ports as C sees them, and the arrays that they point to.
  struct Ports {
    explicit Ports(const std::vector<vmexe::Port>& ports);
    const vmexe_port* at(size_t index) const {
      return index < list.size() ? &list[index] : nullptr;
    }

    std::vector<vmexe_port> list;
    std::deque<std::vector<int64_t>> shapes;
    std::deque<std::vector<const char*>> labels;
  };

  vmexe::Executable::Ptr loaded;
  Ports inputs{loaded->program().inputs};
  Ports outputs{loaded->program().outputs};
  std::vector<vmexe_note> notes;
};

struct vmexe_context {
  vmexe::Context context;
  // Kept between runs, so that a warm run allocates nothing.
  std::vector<vmexe::TensorView> inputs;
  std::vector<vmexe::Output> outputs;
};
// NOLINTEND(readability-identifier-naming)

vmexe_executable::Ports::Ports(const std::vector<vmexe::Port>& ports) {
  for (const vmexe::Port& port : ports) {
    std::vector<int64_t>& sizes = shapes.emplace_back();
    std::vector<const char*>& names = labels.emplace_back();
    for (size_t axis = 0; port.shape && axis < port.shape->size(); ++axis) {
      sizes.push_back((*port.shape)[axis].value);
      names.push_back((*port.shape)[axis].label.c_str());
    }
    list.push_back({port.name.c_str(), static_cast<vmexe_dtype>(port.dtype),
                    port.shape ? static_cast<int32_t>(sizes.size()) : VMEXE_DYNAMIC, sizes.data(),
                    names.data(), static_cast<vmexe_role>(port.role)});
  }
}

namespace vmexe {
namespace {

static_assert(VMEXE_UINT2 + 1 == kNumDTypes && VMEXE_FLOAT32 == static_cast<int>(DType::kFloat32));
static_assert(VMEXE_CANCELLED == static_cast<int>(ErrorKind::kCancelled));
static_assert(VMEXE_DYNAMIC == Port::kDynamic);

// Its message fits the string's own storage, so making it cannot fail.
vmexe_error* OutOfMemory() {
  static vmexe_error error = {VMEXE_RESOURCE_EXHAUSTED, "out of memory"};
  return &error;
}

// The library throws nothing of its own; the standard library does when memory
// runs out.
template <typename Body>
vmexe_error* Guard(const Body& body) noexcept {
  try {
    const absl::Status status = body();
    if (status.ok()) return nullptr;
    return new vmexe_error{static_cast<vmexe_error_kind>(KindOf(status)),
                           std::string(status.message())};
  } catch (const std::exception&) {
    return OutOfMemory();
  }
}

absl::Status NullArgument(const char* function) { return TypeError(function, " was given NULL"); }

// C lets an enum hold any int, and C++ does not.
template <typename Enum>
int NumberIn(const Enum& value) {
  int number = 0;
  std::memcpy(&number, &value, sizeof(number));
  return number;
}

bool IsDType(int number) { return number >= 0 && number < kNumDTypes; }

absl::Status Adopt(absl::StatusOr<Executable::Ptr> loaded, vmexe_executable** executable) {
  VMEXE_RETURN_IF_ERROR(loaded.status());
  std::unique_ptr<vmexe_executable> adopted(new vmexe_executable{*loaded});
  for (const auto& [key, value] : (*loaded)->program().metadata) {
    adopted->notes.push_back({key.c_str(), value.c_str()});
  }
  *executable = adopted.release();
  return absl::OkStatus();
}

absl::Status Borrow(const vmexe_tensor& tensor, TensorView& view) {
  if (!IsDType(NumberIn(tensor.dtype))) return TypeError(NumberIn(tensor.dtype), " is not a dtype");
  if (tensor.rank < 0) return OutOfRange("its rank is ", tensor.rank);
  if (tensor.rank > 0 && tensor.shape == nullptr) return TypeError("its shape is NULL");
  view.dtype = static_cast<DType>(tensor.dtype);
  VMEXE_ASSIGN_OR_RETURN(view.shape,
                         Shape::FromSizes({tensor.shape, static_cast<size_t>(tensor.rank)}));
  view.data = static_cast<std::byte*>(const_cast<void*>(tensor.data));
  if (view.data == nullptr && view.count() > 0) return TypeError("its data is NULL");
  if ((reinterpret_cast<uintptr_t>(view.data) & (view.element_size() - 1)) != 0) {
    return TypeError("its data is not aligned to ", view.element_size(), " bytes");
  }
  return absl::OkStatus();
}

// The caller's struct may come from an older header or from a newer one.
absl::Status ReadOptions(const vmexe_run_options& given, vmexe_run_options& options) {
  constexpr size_t kFirstSize = offsetof(vmexe_run_options, allocate_output) + sizeof(void*);
  constexpr size_t kMaxSize = 4096;
  if (given.size < kFirstSize || given.size > kMaxSize)
    return OutOfRange("the options' size is ", given.size, ", and not their sizeof");
  const auto* bytes = reinterpret_cast<const char*>(&given);
  const size_t known = std::min(given.size, sizeof(options));
  if (std::any_of(bytes + known, bytes + given.size, [](char byte) { return byte != 0; })) {
    return Unsupported("an option is set that needs a newer release of vmexe");
  }
  std::memcpy(&options, &given, known);
  return options.timeout_seconds >= 0 ? absl::OkStatus()
                                      : OutOfRange("the timeout is ", options.timeout_seconds);
}

vmexe_tensor HandOver(Output output, size_t index, const vmexe_run_options& options) {
  Tensor& tensor = output->tensor;
  vmexe_tensor described = {static_cast<vmexe_dtype>(tensor.dtype), tensor.rank(),
                            tensor.shape.begin(), tensor.data};
  void* room =
      options.allocate_output != nullptr
          ? options.allocate_output(options.user_data, index, &described, tensor.byte_size())
          : nullptr;
  if (room != nullptr) {
    described.data = std::memcpy(room, tensor.data, tensor.byte_size());
    tensor.buffer.reset();
  }
  described.owner = output.release();
  return described;
}

absl::Status Run(vmexe_context& c, const vmexe_run_options* given,
                 absl::Span<const vmexe_tensor> inputs, absl::Span<vmexe_tensor> outputs) {
  vmexe_run_options options = {};
  if (given != nullptr) VMEXE_RETURN_IF_ERROR(ReadOptions(*given, options));
  c.context.set_limits({options.timeout_seconds > 0
                            ? std::optional(Watch::Seconds(options.timeout_seconds))
                            : std::nullopt,
                        options.is_cancelled, options.user_data});
  c.inputs.resize(inputs.size());
  c.outputs.resize(outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const absl::Status status = Borrow(inputs[i], c.inputs[i]); !status.ok()) {
      return WithContext(status, absl::StrCat("input ", i));
    }
  }
  VMEXE_RETURN_IF_ERROR(c.context.Run(c.inputs, absl::MakeSpan(c.outputs)));
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = HandOver(std::move(c.outputs[i]), i, options);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace vmexe

vmexe_error_kind vmexe_error_get_kind(const vmexe_error* error) { return error->kind; }

const char* vmexe_error_get_message(const vmexe_error* error) { return error->message.c_str(); }

void vmexe_error_free(vmexe_error* error) {
  if (error != vmexe::OutOfMemory()) delete error;
}

const char* vmexe_error_kind_name(vmexe_error_kind kind) {
  const int number = vmexe::NumberIn(kind);
  return number >= VMEXE_TYPE_ERROR && number <= VMEXE_CANCELLED
             ? vmexe::Name(static_cast<vmexe::ErrorKind>(number))
             : "unknown";
}

const char* vmexe_dtype_name(vmexe_dtype dtype) {
  return vmexe::IsDType(vmexe::NumberIn(dtype)) ? vmexe::Name(static_cast<vmexe::DType>(dtype))
                                                : "unknown";
}

size_t vmexe_dtype_size(vmexe_dtype dtype) {
  return vmexe::IsDType(vmexe::NumberIn(dtype)) ? vmexe::SizeOf(static_cast<vmexe::DType>(dtype))
                                                : 0;
}

void vmexe_tensor_release(vmexe_tensor* output) {
  if (output == nullptr) return;
  const vmexe::Output owned(static_cast<vmexe::ExportedTensor*>(output->owner));
  *output = {};
}

vmexe_error* vmexe_executable_load(const char* path, vmexe_executable** executable) {
  if (executable != nullptr) *executable = nullptr;
  return vmexe::Guard([&] {
    if (path == nullptr || executable == nullptr) {
      return vmexe::NullArgument("vmexe_executable_load");
    }
    return vmexe::Adopt(vmexe::Executable::Load(path), executable);
  });
}

vmexe_error* vmexe_executable_load_buffer(const void* bytes, size_t size,
                                          vmexe_executable** executable) {
  if (executable != nullptr) *executable = nullptr;
  return vmexe::Guard([&] {
    if (bytes == nullptr || executable == nullptr) {
      return vmexe::NullArgument("vmexe_executable_load_buffer");
    }
    return vmexe::Adopt(vmexe::Executable::FromContents(
                            vmexe::FileContents::CopyOf({static_cast<const char*>(bytes), size})),
                        executable);
  });
}

void vmexe_executable_free(vmexe_executable* executable) { delete executable; }

size_t vmexe_executable_num_inputs(const vmexe_executable* executable) {
  return executable->inputs.list.size();
}

size_t vmexe_executable_num_outputs(const vmexe_executable* executable) {
  return executable->outputs.list.size();
}

const vmexe_port* vmexe_executable_input(const vmexe_executable* executable, size_t index) {
  return executable->inputs.at(index);
}

const vmexe_port* vmexe_executable_output(const vmexe_executable* executable, size_t index) {
  return executable->outputs.at(index);
}

const vmexe_note* vmexe_executable_note(const vmexe_executable* executable, size_t index) {
  return index < executable->notes.size() ? &executable->notes[index] : nullptr;
}

const void* vmexe_executable_bytes(const vmexe_executable* executable, size_t* size) {
  vmexe_error* error = vmexe::Guard([&] { return executable->loaded->CheckFile(); });
  const absl::string_view bytes =
      error == nullptr ? executable->loaded->bytes() : absl::string_view();
  vmexe_error_free(error);
  *size = bytes.size();
  return bytes.data();
}

vmexe_error* vmexe_context_create(const vmexe_executable* executable, vmexe_context** context) {
  if (context != nullptr) *context = nullptr;
  return vmexe::Guard([&] {
    if (executable == nullptr || context == nullptr) {
      return vmexe::NullArgument("vmexe_context_create");
    }
    *context = new vmexe_context{vmexe::Context(executable->loaded)};
    return absl::OkStatus();
  });
}

void vmexe_context_free(vmexe_context* context) { delete context; }

vmexe_error* vmexe_context_set_threads(vmexe_context* context, int32_t threads) {
  return vmexe::Guard([&] {
    return context != nullptr ? context->context.SetThreads(threads)
                              : vmexe::NullArgument("vmexe_context_set_threads");
  });
}

vmexe_error* vmexe_context_set_memory_limit(vmexe_context* context, int64_t bytes) {
  return vmexe::Guard([&] {
    if (context == nullptr) return vmexe::NullArgument("vmexe_context_set_memory_limit");
    if (bytes <= 0) return vmexe::OutOfRange("the memory limit must be positive, but is ", bytes);
    context->context.pool().set_limit(bytes);
    return absl::OkStatus();
  });
}

void vmexe_context_trim(vmexe_context* context) {
  if (context != nullptr) context->context.pool().Trim();
}

vmexe_error* vmexe_run(vmexe_context* context, const vmexe_tensor* inputs, size_t num_inputs,
                       vmexe_tensor* outputs, size_t num_outputs) {
  return vmexe_run_with_options(context, nullptr, inputs, num_inputs, outputs, num_outputs);
}

vmexe_error* vmexe_run_with_options(vmexe_context* context, const vmexe_run_options* options,
                                    const vmexe_tensor* inputs, size_t num_inputs,
                                    vmexe_tensor* outputs, size_t num_outputs) {
  vmexe_error* error = vmexe::Guard([&] {
    if (context == nullptr || (inputs == nullptr && num_inputs > 0) ||
        (outputs == nullptr && num_outputs > 0)) {
      return vmexe::NullArgument("vmexe_run");
    }
    return vmexe::Run(*context, options, {inputs, num_inputs}, {outputs, num_outputs});
  });
  if (error != nullptr && outputs != nullptr) std::fill_n(outputs, num_outputs, vmexe_tensor{});
  return error;
}
