// Loading and running, for Python. All of a usual call happens here.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "api/python/module.h"
#include "pybind11/numpy.h"

namespace py = pybind11;

namespace vmexe {
namespace python {
namespace {

// Copying so few bytes is cheaper than an owner for them, and leaves the pool whole.
constexpr size_t kMaxCopiedBytes = 1024;

template <typename T>
using Few = absl::InlinedVector<T, 16>;

template <typename T, void (*kFree)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;
using ExecutablePtr = Owned<vmexe_executable, vmexe_executable_free>;
using ContextPtr = Owned<vmexe_context, vmexe_context_free>;

void Check(vmexe_error* result) {
  const Owned<vmexe_error, vmexe_error_free> error(result);
  if (error == nullptr) return;
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();  // As after Ctrl-C.
  Raise(vmexe_error_get_kind(result), vmexe_error_get_message(result));
}

template <typename Call>
void CheckWithoutGil(const Call& call) {
  PyThreadState* const thread = PyEval_SaveThread();
  vmexe_error* const result = call();
  PyEval_RestoreThread(thread);
  Check(result);
}

py::object Helper(const char* name) { return py::module_::import("vmexe._arrays").attr(name); }

// Looking a dtype up by name would take a tenth of a small model's load.
py::dtype DTypeOf(vmexe_dtype dtype) {
  constexpr char kCodes[] = "?bhilBHILe\0fd";  // In the order of vmexe_dtype.
  if (dtype > VMEXE_FLOAT64 || kCodes[dtype] == 0)
    return Helper("dtype_named")(vmexe_dtype_name(dtype));
  return py::dtype(static_cast<int>(kCodes[dtype]));
}

struct Port {
  explicit Port(const vmexe_port& port)
      : described(port), name(Decode(port.name)), dtype(DTypeOf(port.dtype)) {}

  // As (name, dtype, shape or None, role).
  py::tuple Describe() const {
    py::list shape;
    for (int axis = 0; axis < described.rank; ++axis) {
      const int64_t size = described.shape[axis];
      shape.append(size == VMEXE_DYNAMIC ? py::object(Decode(described.labels[axis]))
                                         : py::int_(size));
    }
    return py::make_tuple(name, dtype,
                          described.rank == VMEXE_DYNAMIC ? py::object(py::none()) : shape,
                          static_cast<int>(described.role));
  }

  const vmexe_port& described;
  py::str name;
  py::dtype dtype;
};

// An array that the runtime can read in place.
py::array Readable(py::handle value, const Port& port) {
  constexpr int kNeeded =
      py::detail::npy_api::NPY_ARRAY_C_CONTIGUOUS_ | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if (py::isinstance<py::array>(value)) {
    auto array = py::reinterpret_borrow<py::array>(value);
    if (array.dtype().is(port.dtype) && (array.flags() & kNeeded) == kNeeded) return array;
  }
  return Helper("as_input")(value, port.dtype, port.name);
}

// Takes the tensor, unless it copies it.
py::array ToArray(vmexe_tensor& tensor, const Port& port) {
  static_assert(std::is_same_v<int64_t, Py_intptr_t>);
  const auto& numpy = py::detail::npy_api::get();
  size_t bytes = vmexe_dtype_size(tensor.dtype);
  for (int axis = 0; axis < tensor.rank; ++axis) bytes *= tensor.shape[axis];
  const bool copies = bytes <= kMaxCopiedBytes;
  // py::array's constructors would allocate vectors for the shape and the strides.
  auto array = py::reinterpret_steal<py::array>(numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, port.dtype.inc_ref().ptr(), tensor.rank, tensor.shape, nullptr,
      copies ? nullptr : const_cast<void*>(tensor.data),
      copies ? 0 : py::detail::npy_api::NPY_ARRAY_WRITEABLE_, nullptr));
  if (!array) throw py::error_already_set();
  if (copies) {
    std::memcpy(array.mutable_data(), tensor.data, bytes);
    return array;
  }
  py::capsule owner(tensor.owner, [](void* owned) {
    vmexe_tensor output = {.owner = owned};
    vmexe_tensor_release(&output);
  });
  tensor = {};
  numpy.PyArray_SetBaseObject_(array.ptr(), owner.release().ptr());
  return array;
}

// What stops a run: a flag that any thread may set, or a signal whose handler raises.
class Interruption {
 public:
  explicit Interruption(const std::atomic<bool>* flag) : flag_(flag) {}

  // Called without the GIL.
  static int IsCancelled(void* self) { return static_cast<Interruption*>(self)->Poll() ? 1 : 0; }

 private:
  using Clock = std::chrono::steady_clock;

  bool Poll() {
    // Taking the GIL can mean waiting for other threads, so it is done seldom.
    constexpr std::chrono::milliseconds kBetweenSignalChecks(50);
    if (flag_ != nullptr && *flag_) return true;
    const Clock::time_point now = Clock::now();
    if (now < next_check_) return false;
    const bool is_first =
        std::exchange(next_check_, now + kBetweenSignalChecks) == Clock::time_point();
    if (is_first || gettid() != getpid()) return false;  // Only the main thread handles signals.
    const py::gil_scoped_acquire gil;
    return PyErr_CheckSignals() != 0;
  }

  const std::atomic<bool>* flag_;
  Clock::time_point next_check_;
};

class Session {
 public:
  static std::unique_ptr<Session> FromPath(const std::string& path, int threads) {
    vmexe_executable* executable = nullptr;
    CheckWithoutGil([&] { return vmexe_executable_load(path.c_str(), &executable); });
    return std::make_unique<Session>(ExecutablePtr(executable), threads);
  }

  static std::unique_ptr<Session> FromBytes(std::string_view bytes, int threads) {
    vmexe_executable* executable = nullptr;
    CheckWithoutGil(
        [&] { return vmexe_executable_load_buffer(bytes.data(), bytes.size(), &executable); });
    return std::make_unique<Session>(ExecutablePtr(executable), threads);
  }

  Session(ExecutablePtr executable, int threads)
      : executable_(std::move(executable)), threads_(threads) {
    for (size_t i = 0; const vmexe_port* port = vmexe_executable_input(executable_.get(), i); ++i)
      inputs_.emplace_back(*port);
    for (size_t i = 0; const vmexe_port* port = vmexe_executable_output(executable_.get(), i);
         ++i) {
      output_numbers_[outputs_.emplace_back(*port).name] = i;
    }
    idle_.push_back(TakeContext());
  }

  bool HasOnlyTensors() const {
    const auto is_tensor = [](const Port& port) {
      return port.described.role == VMEXE_ROLE_TENSOR;
    };
    return std::ranges::all_of(inputs_, is_tensor) && std::ranges::all_of(outputs_, is_tensor);
  }

  py::list Run(py::handle names, const py::dict& feeds) {
    return RunUntil(names, feeds, nullptr, 0);
  }

  py::list RunUntil(py::handle names, const py::dict& feeds, const std::atomic<bool>* flag,
                    double timeout) {
    if (flag != nullptr && *flag) Raise(VMEXE_CANCELLED, "the run was cancelled");
    if (feeds.size() != inputs_.size()) RejectNames(feeds, inputs_, "input");
    Few<py::array> arrays;
    Few<vmexe_tensor> inputs;
    for (const Port& port : inputs_) {
      PyObject* value = PyDict_GetItem(feeds.ptr(), port.name.ptr());
      if (value == nullptr) RejectNames(feeds, inputs_, "input");
      const py::array& array = arrays.emplace_back(Readable(value, port));
      inputs.push_back({port.described.dtype, static_cast<int32_t>(array.ndim()), array.shape(),
                        array.data(), nullptr});
    }
    Few<vmexe_tensor> outputs(outputs_.size());
    const absl::Cleanup release = [&] {
      for (vmexe_tensor& output : outputs) vmexe_tensor_release(&output);
    };
    ContextPtr context = TakeContext();
    const absl::Cleanup give_back = [&] { idle_.push_back(std::move(context)); };
    Interruption interruption(flag);
    const vmexe_run_options options = {sizeof(options), timeout, &interruption,
                                       Interruption::IsCancelled};
    CheckWithoutGil([&] {
      return vmexe_run_with_options(context.get(), &options, inputs.data(), inputs.size(),
                                    outputs.data(), outputs.size());
    });

    py::list all(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) all[i] = ToArray(outputs[i], outputs_[i]);
    return names.is_none() || py::len(names) == 0 ? all : Select(all, names);
  }

  // Before any run.
  void SetMemoryLimit(int64_t bytes) {
    memory_limit_ = bytes;
    idle_.clear();
    idle_.push_back(TakeContext());
  }

  void Trim() {
    for (const ContextPtr& context : idle_) vmexe_context_trim(context.get());
  }

  py::list inputs() const { return Describe(inputs_); }
  py::list outputs() const { return Describe(outputs_); }

  py::dict metadata() const {
    py::dict notes;
    for (size_t i = 0; const vmexe_note* note = vmexe_executable_note(executable_.get(), i); ++i)
      notes[Decode(note->key)] = Decode(note->value);
    return notes;
  }

  py::bytes bytes() const {
    size_t size = 0;
    const void* data = vmexe_executable_bytes(executable_.get(), &size);
    if (data == nullptr)
      Raise(VMEXE_INVALID_FILE, "the model's file was written to after it was loaded");
    return {static_cast<const char*>(data), size};
  }

 private:
  static py::list Describe(const std::vector<Port>& ports) {
    py::list described;
    for (const Port& port : ports) described.append(port.Describe());
    return described;
  }

  [[noreturn]] static void RejectNames(py::handle names, const std::vector<Port>& ports,
                                       const char* role) {
    Helper("check_names")(names, Describe(ports), role);
    Raise(VMEXE_INVALID_FILE, "two of the model's ports have one name");
  }

  py::list Select(const py::list& all, py::handle names) const {
    py::list selected;
    for (py::handle name : names) {
      if (!output_numbers_.contains(name)) RejectNames(names, outputs_, "output");
      selected.append(all[output_numbers_[name]]);
    }
    return selected;
  }

  // Each concurrent run has a context of its own. The GIL guards the idle ones.
  ContextPtr TakeContext() {
    if (!idle_.empty()) {
      ContextPtr context = std::move(idle_.back());
      idle_.pop_back();
      return context;
    }
    vmexe_context* created = nullptr;
    Check(vmexe_context_create(executable_.get(), &created));
    ContextPtr context(created);
    Check(vmexe_context_set_threads(created, threads_));
    if (memory_limit_) Check(vmexe_context_set_memory_limit(created, *memory_limit_));
    return context;
  }

  ExecutablePtr executable_;
  int threads_;
  std::optional<int64_t> memory_limit_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  py::dict output_numbers_;
  std::vector<ContextPtr> idle_;
};

}  // namespace

void DefineSession(py::module_& module) {
  using Flag = std::atomic<bool>;
  py::class_<Flag>(module, "Flag")
      .def(py::init<bool>())
      .def_property(
          "is_set", [](const Flag& flag) { return flag.load(); },
          [](Flag& flag, bool value) { flag = value; });
  py::class_<Session>(module, "Session")
      .def_static("from_path", Session::FromPath)
      .def_static("from_bytes", Session::FromBytes)
      .def("run", &Session::Run)
      .def("run_until", &Session::RunUntil)
      .def("set_memory_limit", &Session::SetMemoryLimit)
      .def("trim", &Session::Trim)
      .def("has_only_tensors", &Session::HasOnlyTensors)
      .def("inputs", &Session::inputs)
      .def("outputs", &Session::outputs)
      .def("metadata", &Session::metadata)
      .def("to_bytes", &Session::bytes);
}

}  // namespace python
}  // namespace vmexe
