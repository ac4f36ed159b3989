#include "compiler/frontends/onnx/operator_table.h"

#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/hash_tables.h"
#include "compiler/frontends/onnx/importer.h"

namespace vmexe {
namespace onnx {
namespace {

struct Family {
  const char* title;
  OperatorEntries (*entries)();
};

constexpr Family kFamilies[] = {
    {"Elementwise", ElementwiseOperators},
    {"Casts", ConversionOperators},
    {"Quantization", QuantizedOperators},
    {"ONNX Runtime's quantized operators", MicrosoftOperators},
    {"Linear algebra", LinearOperators},
    {"Reductions and selections", ReductionOperators},
    {"Convolution and pooling", WindowOperators},
    {"Normalization and losses", NormalizationOperators},
    {"Recurrent layers", RecurrentOperators},
    {"Attention", AttentionOperators},
    {"Shapes and movement", MovementOperators},
    {"Indexing", IndexingOperators},
    {"Sampling", SamplingOperators},
    {"Signals", SignalOperators},
    {"Random numbers", RandomOperators},
    {"Control flow", ControlOperators},
    {"Sequences and optionals", ContainerOperators},
};

}  // namespace

const OperatorEntry* OperatorNamed(absl::string_view name) {
  static const auto* const kByName = [] {
    auto* by_name = new HashMap<absl::string_view, const OperatorEntry*>;
    for (const Family& family : kFamilies) {
      for (const OperatorEntry& entry : family.entries()) (*by_name)[entry.name] = &entry;
    }
    return by_name;
  }();
  const auto found = kByName->find(name);
  return found != kByName->end() ? found->second : nullptr;
}

}  // namespace onnx

std::string OnnxOperatorTables() {
  std::string supported = "| Family | Operators |\n| --- | --- |\n";
  std::map<std::string, std::vector<const char*>> refusals;
  for (const onnx::Family& family : onnx::kFamilies) {
    std::vector<const char*> names;
    for (const onnx::OperatorEntry& entry : family.entries()) {
      names.push_back(entry.name);
      if (*entry.refused != '\0') refusals[entry.refused].push_back(entry.name);
    }
    absl::StrAppend(&supported, "| ", family.title, " | ", absl::StrJoin(names, ", "), " |\n");
  }
  absl::StrAppend(&supported, "\n| Operators | Refused |\n| --- | --- |\n");
  for (const auto& [refused, names] : refusals) {
    absl::StrAppend(&supported, "| ", absl::StrJoin(names, ", "), " | ", refused, " |\n");
  }
  return supported;
}

}  // namespace vmexe
