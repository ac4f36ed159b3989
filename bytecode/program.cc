#include "bytecode/program.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace vmexe {

const char* Name(Opcode opcode) {
  constexpr const char* kNames[kNumOpcodes] = {
      "invoke",      "move", "release",     "size", "element",   "compute", "pack_scalar",
      "pack_vector", "jump", "jump_unless", "call", "tail_call", "return"};
  return kNames[static_cast<int>(opcode)];
}

std::string TypeString(const Port& port) {
  if (!port.shape) return absl::StrCat(Name(port.dtype), "[...]");
  const auto format = [](std::string* out, const Port::Size& size) {
    out->append(size.value != Port::kDynamic ? absl::StrCat(size.value)
                : size.label.empty()         ? "?"
                                             : size.label);
  };
  return absl::StrCat(Name(port.dtype), "[", absl::StrJoin(*port.shape, ", ", format), "]");
}

}  // namespace vmexe
