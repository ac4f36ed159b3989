// The compiler, for Python.

#include "compiler/compile.h"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "api/python/module.h"
#include "bytecode/file_format.h"
#include "compiler/codegen.h"
#include "compiler/frontends/formats.h"
#include "pybind11/stl.h"

namespace py = pybind11;

namespace vmexe {
namespace python {
namespace {

using Shapes = std::map<std::string, std::vector<std::variant<int64_t, std::string>>>;

struct Request {
  std::string path;  // Empty if the model is given as bytes.
  std::optional<std::string_view> bytes;
  std::optional<std::string> output;
  std::optional<std::string> parameters;
  CompileOptions options;
};

absl::StatusOr<Program> Fulfil(Request request) {
  SourceModel source = {{}, request.path};
  if (request.bytes) {
    source.contents = FileContents::CopyOf({request.bytes->data(), request.bytes->size()});
  } else {
    VMEXE_ASSIGN_OR_RETURN(source, OpenModel(request.path));
  }
  if (request.parameters) {
    VMEXE_ASSIGN_OR_RETURN(request.options.import.parameters, ReadParameters(*request.parameters));
  }
  VMEXE_ASSIGN_OR_RETURN(const ir::Module module, CompileToIr(source, request.options));
  VMEXE_ASSIGN_OR_RETURN(Program program, Assemble(module));
  if (request.output) VMEXE_RETURN_IF_ERROR(WriteExecutable(program, *request.output, source));
  return program;
}

py::bytes Serialize(const Program& program) {
  const SerializedProgram file(program);
  size_t size = 0;
  for (absl::string_view piece : file.pieces()) size += piece.size();
  py::bytes bytes(nullptr, size);
  char* end = PyBytes_AS_STRING(bytes.ptr());
  for (absl::string_view piece : file.pieces()) end = std::copy(piece.begin(), piece.end(), end);
  return bytes;
}

// Returns the executable, unless it is written to `output`.
std::optional<py::bytes> Compile(std::string path, std::optional<std::string_view> bytes,
                                 std::optional<std::string> output, bool optimize, bool bfloat16,
                                 const Shapes& shapes, std::vector<std::string> inputs,
                                 std::vector<std::string> outputs,
                                 std::optional<std::string> parameters) {
  Request request = {std::move(path),
                     bytes,
                     std::move(output),
                     std::move(parameters),
                     {{{}, std::move(inputs), std::move(outputs)},
                      optimize,
                      bfloat16 ? ir::Precision::kBfloat16 : ir::Precision::kFloat32}};
  for (const auto& [name, sizes] : shapes) {
    std::vector<Port::Size>& shape = request.options.import.shapes[name];
    for (const auto& size : sizes) {
      const int64_t* fixed = std::get_if<int64_t>(&size);
      shape.push_back(fixed != nullptr ? Port::Size{*fixed, ""}
                                       : Port::Size{Port::kDynamic, std::get<std::string>(size)});
    }
  }
  const absl::StatusOr<Program> program = [&] {
    const py::gil_scoped_release unlocked;
    return Fulfil(request);
  }();
  if (!program.ok())
    Raise(static_cast<vmexe_error_kind>(KindOf(program.status())),
          std::string(program.status().message()));
  return request.output ? std::nullopt : std::optional(Serialize(*program));
}

}  // namespace

void DefineCompile(py::module_& module) {
  module.attr("MAGIC") = py::bytes(kFileMagic.data(), kFileMagic.size());
  module.def("compile", Compile);
}

}  // namespace python
}  // namespace vmexe
