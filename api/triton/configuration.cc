#include "api/triton/configuration.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <string>
#include <vector>

#include "api/triton/errors.h"
#include "nlohmann/json.hpp"

namespace vmexe::triton {
namespace {

using Json = nlohmann::json;
using OwnedMessage = std::unique_ptr<Message, decltype(&TRITONSERVER_MessageDelete)>;
using PortAt = decltype(&vmexe_executable_input);

struct TypeNames {
  vmexe_dtype ours;
  DataType theirs;
  const char* in_config;
};

const TypeNames& TypeOf(const vmexe_port& port) {
  static constexpr TypeNames kTypes[] = {
      {VMEXE_BOOL, 1, "TYPE_BOOL"},     {VMEXE_UINT8, 2, "TYPE_UINT8"},
      {VMEXE_UINT16, 3, "TYPE_UINT16"}, {VMEXE_UINT32, 4, "TYPE_UINT32"},
      {VMEXE_UINT64, 5, "TYPE_UINT64"}, {VMEXE_INT8, 6, "TYPE_INT8"},
      {VMEXE_INT16, 7, "TYPE_INT16"},   {VMEXE_INT32, 8, "TYPE_INT32"},
      {VMEXE_INT64, 9, "TYPE_INT64"},   {VMEXE_FLOAT16, 10, "TYPE_FP16"},
      {VMEXE_FLOAT32, 11, "TYPE_FP32"}, {VMEXE_FLOAT64, 12, "TYPE_FP64"},
      {VMEXE_BFLOAT16, 14, "TYPE_BF16"}};
  for (const TypeNames& type : kTypes) {
    if (type.ours == port.dtype) return type;
  }
  throw Error(VMEXE_UNSUPPORTED, "Triton has no type " + std::string(vmexe_dtype_name(port.dtype)) +
                                     ", which '" + port.name + "' needs");
}

Json ReadConfig(Model* model) {
  Message* message = nullptr;
  Check(TRITONBACKEND_ModelConfig(model, kConfigVersion, &message));
  const OwnedMessage owned(message, TRITONSERVER_MessageDelete);
  const char* text = nullptr;
  size_t size = 0;
  Check(TRITONSERVER_MessageSerializeToJson(message, &text, &size));
  return Json::parse(text, text + size);
}

void WriteConfig(Model* model, const Json& config) {
  const std::string text = config.dump();
  Message* message = nullptr;
  Check(TRITONSERVER_MessageNewFromSerializedJson(&message, text.data(), text.size()));
  const OwnedMessage owned(message, TRITONSERVER_MessageDelete);
  Check(TRITONBACKEND_ModelSetConfig(model, kConfigVersion, message));
}

std::filesystem::path PathOf(Model* model, const Json& config) {
  int artifact_type = 0;
  const char* folder = nullptr;
  uint64_t version = 0;
  Check(TRITONBACKEND_ModelRepository(model, &artifact_type, &folder));
  Check(TRITONBACKEND_ModelVersion(model, &version));
  const std::string name = config.value("default_model_filename", "");
  return std::filesystem::path(folder) / std::to_string(version) /
         (name.empty() ? "model.vmexe" : name);
}

void ReadParameters(const Json& parameters, LoadedModel& loaded) {
  for (const auto& parameter : parameters.items()) {
    const std::string& key = parameter.key();
    const std::string text = parameter.value().at("string_value");
    const auto complaint = [&](const std::string& fault) {
      return ("the parameter '" + key + "'").append(fault);
    };
    const auto read = [&](auto& number) {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc() || *end != 0 || !(number >= 0))
        throw Error(VMEXE_OUT_OF_RANGE, complaint(" cannot be '" + text + "'"));
    };
    if (key == "threads") {
      read(loaded.threads);
    } else if (key == "memory_limit") {
      read(loaded.memory_limit);
    } else if (key == "timeout_seconds") {
      read(loaded.timeout_seconds);
    } else {
      throw Error(VMEXE_UNSUPPORTED, complaint(" is not threads, memory_limit or timeout_seconds"));
    }
  }
}

// Triton has neither scalars nor fixed sizes of 0, and leaves the batch axis out.
Json DimsOf(const vmexe_port& port, bool has_batch_axis) {
  const std::string name = std::string("'") + port.name + "'";
  if (port.rank == VMEXE_DYNAMIC)
    throw Error(VMEXE_SHAPE_MISMATCH,
                "the rank of " + name + " is unknown, so config.pbtxt must give its dims");
  if (has_batch_axis && (port.rank == 0 || port.shape[0] != VMEXE_DYNAMIC)) {
    throw Error(VMEXE_SHAPE_MISMATCH,
                "max_batch_size must be 0, as " + name + " has no dynamic first axis");
  }
  std::vector<int64_t> dims(port.shape + (has_batch_axis ? 1 : 0), port.shape + port.rank);
  std::replace(dims.begin(), dims.end(), 0, VMEXE_DYNAMIC);
  return dims.empty() ? Json::array({1}) : Json(dims);
}

// With `needs_all`, ports that `listed` lacks are added.
void CompletePorts(const LoadedModel& loaded, PortAt port_at, bool needs_all, Json& listed) {
  std::vector<const vmexe_port*> ports;
  while (const vmexe_port* port = port_at(loaded.executable.get(), ports.size())) {
    ports.push_back(port);
    const auto has_name = [&](const Json& entry) { return entry.at("name") == port->name; };
    if (needs_all && std::ranges::none_of(listed, has_name))
      listed.push_back({{"name", port->name}});
  }
  for (Json& entry : listed) {
    const std::string name = entry.at("name");
    const auto found =
        std::ranges::find_if(ports, [&](const vmexe_port* port) { return name == port->name; });
    if (found == ports.end())
      throw Error(VMEXE_TYPE_ERROR, "config.pbtxt lists '" + name + "', which the model lacks");
    const char* type = TypeOf(**found).in_config;
    if (entry.value("data_type", "TYPE_INVALID") == "TYPE_INVALID") entry["data_type"] = type;
    if (entry["data_type"] != type)
      throw Error(VMEXE_TYPE_ERROR, "the data_type of '" + name + "' must be " + type);
    if (entry["dims"].empty()) entry["dims"] = DimsOf(**found, loaded.has_batch_axis);
  }
}

}  // namespace

LoadedModel Load(Model* model) {
  Json config = ReadConfig(model);
  LoadedModel loaded = {Executable(PathOf(model, config)), config.value("max_batch_size", 0) > 0};
  ReadParameters(config["parameters"], loaded);
  CompletePorts(loaded, vmexe_executable_input, /*needs_all=*/true, config["input"]);
  CompletePorts(loaded, vmexe_executable_output, /*needs_all=*/config["output"].empty(),
                config["output"]);
  bool completes = false;
  Check(TRITONBACKEND_ModelAutoCompleteConfig(model, &completes));
  if (completes) WriteConfig(model, config);
  return loaded;
}

DataType DataTypeOf(const vmexe_port& port) { return TypeOf(port).theirs; }

}  // namespace vmexe::triton
