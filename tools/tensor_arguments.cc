#include "tools/tensor_arguments.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "loader/npy.h"
#include "loader/npz.h"
#include "tools/conversion.h"

namespace vmexe {
namespace {

constexpr int kUnnamed = -1;

std::string NamesOf(const std::vector<Port>& ports) {
  return absl::StrJoin(ports, ", ", [](std::string* out, const Port& port) {
    absl::StrAppend(out, "'", port.name, "'");
  });
}

int PortNamed(const std::vector<Port>& ports, absl::string_view name) {
  const auto found =
      std::ranges::find_if(ports, [&](const Port& port) { return port.name == name; });
  return found != ports.end() ? static_cast<int>(found - ports.begin()) : kUnnamed;
}

bool Exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

struct Binding {
  int port;
  std::string value;
};

// Both names and paths may contain '='. What precedes one is a name if a port
// has it, and a mistake unless the whole can only be meant as a path.
absl::StatusOr<Binding> SplitName(const std::vector<Port>& ports, const std::string& argument,
                                  const char* role) {
  for (size_t equals = argument.rfind('='); equals != std::string::npos && equals > 0;
       equals = argument.rfind('=', equals - 1)) {
    if (const int port = PortNamed(ports, argument.substr(0, equals)); port != kUnnamed) {
      return Binding{port, argument.substr(equals + 1)};
    }
  }
  const std::string name = argument.substr(0, argument.find('='));
  const std::filesystem::path folder = std::filesystem::path(argument).parent_path();
  const bool is_path =
      name == argument || Exists(argument) || (absl::StrContains(name, '/') && Exists(folder));
  if (is_path) return Binding{kUnnamed, argument};
  return TypeError("the model has no ", role, " named '", name, "'; its ", role, "s are ",
                   NamesOf(ports));
}

absl::StatusOr<std::vector<Binding>> Bind(const std::vector<Port>& ports,
                                          const std::vector<std::string>& arguments,
                                          const char* role) {
  if (arguments.size() > ports.size()) {
    return TypeError(arguments.size(), " ", role, "s are given, but the model has ", ports.size(),
                     ": ", NamesOf(ports));
  }
  std::vector<Binding> bindings;
  std::vector<bool> taken(ports.size());
  for (const std::string& argument : arguments) {
    VMEXE_ASSIGN_OR_RETURN(bindings.emplace_back(), SplitName(ports, argument, role));
    const int port = bindings.back().port;
    if (port == kUnnamed) continue;
    if (taken[port]) return TypeError(role, " '", ports[port].name, "' is given twice");
    taken[port] = true;
  }
  auto next = taken.begin();
  for (Binding& binding : bindings) {
    if (binding.port != kUnnamed) continue;
    next = std::find(next, taken.end(), false);
    binding.port = static_cast<int>(next++ - taken.begin());
  }
  return bindings;
}

bool IsLoneUnnamed(const std::vector<std::string>& arguments,
                   const std::vector<Binding>& bindings) {
  return arguments.size() == 1 && arguments[0] == bindings[0].value;
}

// A typed number takes the port's dtype, and its rank if it has a fixed one.
absl::StatusOr<HostTensor> TypedScalar(const std::string& text, double number, const Port& port) {
  Shape shape;
  while (port.shape && shape.rank() < std::ssize(*port.shape)) shape.push_back(1);
  if (IsHalf(port.dtype) || IsNarrow(port.dtype)) {
    return Unsupported("a ", Name(port.dtype), " value must come from a file");
  }
  if (IsFloat(port.dtype)) return HostTensor::Of<double>(port.dtype, shape, {number});
  const IntegerRange range = RangeOf(port.dtype);
  int64_t integer = 0;
  const bool is_whole = absl::SimpleAtoi(text, &integer) ||
                        (std::abs(number) < 0x1p53 &&
                         static_cast<double>(integer = static_cast<int64_t>(number)) == number);
  if (!is_whole || integer < range.min || integer > range.max) {
    return TypeError(text, " is not a value of ", Name(port.dtype));
  }
  return HostTensor::Of<int64_t>(port.dtype, shape, {integer});
}

std::optional<double> AsNumber(const std::string& text) {
  double number = absl::EqualsIgnoreCase(text, "true");
  const bool typed =
      number != 0 || absl::EqualsIgnoreCase(text, "false") || absl::SimpleAtod(text, &number);
  return typed ? std::optional(number) : std::nullopt;
}

using Slots = std::vector<std::optional<HostTensor>>;

// numpy.savez calls arrays without names arr_0, arr_1 and so on.
absl::Status FillFromArchive(const std::vector<Port>& ports, absl::string_view bytes,
                             Slots& slots) {
  VMEXE_ASSIGN_OR_RETURN(std::vector<NamedTensor> arrays, ParseNpz(bytes));
  for (NamedTensor& array : arrays) {
    int port = PortNamed(ports, array.name);
    if (port == kUnnamed && absl::StartsWith(array.name, "arr_") &&
        !absl::SimpleAtoi(array.name.substr(4), &port)) {
      port = kUnnamed;
    }
    if (port < 0 || port >= std::ssize(ports)) {
      return TypeError("it holds '", array.name, "', but the model's inputs are ", NamesOf(ports));
    }
    if (slots[port]) return TypeError("it holds input '", ports[port].name, "' twice");
    slots[port] = std::move(array.tensor);
  }
  return absl::OkStatus();
}

absl::Status Fill(const std::vector<Port>& ports, const Binding& binding, bool may_be_archive,
                  Slots& slots) {
  const Port& port = ports[binding.port];
  if (const std::optional<double> number = AsNumber(binding.value)) {
    absl::StatusOr<HostTensor> scalar = TypedScalar(binding.value, *number, port);
    if (scalar.ok()) slots[binding.port] = *scalar;
    return WithContext(scalar.status(), absl::StrCat("input '", port.name, "'"));
  }
  VMEXE_ASSIGN_OR_RETURN(const FileContents file, ReadFile(binding.value));
  const std::string quoted = absl::StrCat("'", binding.value, "'");
  if (IsNpz(file.bytes)) {
    return may_be_archive
               ? WithContext(FillFromArchive(ports, file.bytes, slots), quoted)
               : TypeError(quoted, " is a .npz, which must be the only --input and have no name");
  }
  absl::StatusOr<HostTensor> tensor = ParseNpy(file);
  if (tensor.ok()) slots[binding.port] = *tensor;
  return WithContext(tensor.status(), quoted);
}

HostTensor Borrowed(const Output& output) { return {output->tensor, nullptr}; }

}  // namespace

absl::StatusOr<std::vector<HostTensor>> ReadInputs(const std::vector<Port>& ports,
                                                   const std::vector<std::string>& arguments) {
  VMEXE_ASSIGN_OR_RETURN(const std::vector<Binding> bindings, Bind(ports, arguments, "input"));
  Slots slots(ports.size());
  for (const Binding& binding : bindings) {
    VMEXE_RETURN_IF_ERROR(Fill(ports, binding, IsLoneUnnamed(arguments, bindings), slots));
  }
  std::vector<HostTensor> inputs;
  std::vector<std::string> missing;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (slots[i]) {
      VMEXE_ASSIGN_OR_RETURN(inputs.emplace_back(), ConvertFor(ports[i], *slots[i]));
    } else {
      missing.push_back(absl::StrCat("'", ports[i].name, "' (", TypeString(ports[i]), ")"));
    }
  }
  if (!missing.empty()) return TypeError("no --input is given for ", absl::StrJoin(missing, ", "));
  return inputs;
}

absl::StatusOr<std::vector<OutputFile>> PlanOutputs(const std::vector<Port>& ports,
                                                    const std::vector<std::string>& arguments) {
  VMEXE_ASSIGN_OR_RETURN(const std::vector<Binding> bindings, Bind(ports, arguments, "output"));
  std::vector<OutputFile> files;
  for (const auto& [port, path] : bindings) {
    const bool is_archive = absl::EndsWithIgnoreCase(path, ".npz");
    if (is_archive && !IsLoneUnnamed(arguments, bindings)) {
      return TypeError("'", path, "' is a .npz, which must be the only --output and have no name");
    }
    for (const OutputFile& earlier : files) {
      if (earlier.path == path && path != "/dev/null") {
        return TypeError("two outputs are given the path '", path, "'");
      }
    }
    files.push_back({is_archive ? OutputFile::kAll : port, path});
  }
  return files;
}

absl::StatusOr<PendingFile> WriteOutput(const OutputFile& file, const std::vector<Port>& ports,
                                        absl::Span<const Output> outputs) {
  if (file.port != OutputFile::kAll) {
    const TensorView& tensor = outputs[file.port]->tensor;
    VMEXE_ASSIGN_OR_RETURN(const std::string header, NpyHeader(tensor));
    return PendingFile::Write(file.path,
                              {header, absl::string_view(tensor.as<char>(), tensor.byte_size())});
  }
  std::vector<NamedTensor> arrays;
  arrays.reserve(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) arrays.push_back({ports[i].name, Borrowed(outputs[i])});
  VMEXE_ASSIGN_OR_RETURN(const std::string archive, SerializeNpz(arrays));
  return PendingFile::Write(file.path, {archive});
}

}  // namespace vmexe
