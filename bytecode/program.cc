#include "bytecode/program.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace vmexe {

const char* Name(Opcode opcode) {
  constexpr const char* kNames[kNumOpcodes] = {
      "invoke",      "move", "release",     "size", "element",   "compute", "pack_scalar",
      "pack_vector", "jump", "jump_unless", "call", "tail_call", "return"};
  return kNames[std::to_underlying(opcode)];
}

absl::Status CheckSizes(const std::vector<Port::Size>& sizes) {
  std::vector<int64_t> smallest;
  smallest.reserve(sizes.size());
  for (const Port::Size& size : sizes) {
    smallest.push_back(size.value == Port::kDynamic ? 0 : size.value);
  }
  return Shape::FromSizes(smallest).status();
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
