// The TFLite operators that have a lowering.
#ifndef VMEXE_COMPILER_FRONTENDS_TFLITE_OPERATOR_TABLE_H_
#define VMEXE_COMPILER_FRONTENDS_TFLITE_OPERATOR_TABLE_H_

#include <string>
#include <vector>

#include "compiler/frontends/tflite/node_context.h"

namespace vmexe {
namespace tflite {

// How an operator treats quantized tensors.
enum class Bytes : uint8_t {
  kAsReals,   // Its inputs are dequantized, and its outputs quantized.
  kAsStored,  // It moves or orders the stored values, or its lowering knows better.
};

struct OperatorEntry {
  int builtin;
  const char* name;
  // Either TensorFlow's name for the same thing, or a lowering.
  std::variant<const char*, Values (*)(NodeContext&)> lowering;
  Bytes bytes = Bytes::kAsReals;
  const char* options = "";  // As ReadOptions takes them.
};

// Null if there is none. Only a custom operator goes by its name.
const OperatorEntry* OperatorFor(int builtin, absl::string_view name);
// Of any builtin, supported or not.
std::string BuiltinName(int builtin);
std::vector<std::string> OperatorNames();

Values Lower(const OperatorEntry& entry, NodeContext& n);

}  // namespace tflite
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TFLITE_OPERATOR_TABLE_H_
