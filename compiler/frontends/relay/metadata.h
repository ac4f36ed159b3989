// The #[metadata] section: TVM's object graph as JSON.
#ifndef VMEXE_COMPILER_FRONTENDS_RELAY_METADATA_H_
#define VMEXE_COMPILER_FRONTENDS_RELAY_METADATA_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compiler/frontends/relay/ast.h"

namespace vmexe {
namespace relay {

inline constexpr absl::string_view kConstantTable = "relay.Constant";
inline constexpr absl::string_view kAttributeTablePrefix = "relay.attrs.";

struct Metadata {
  std::vector<HostTensor> constants;
  // By table. Only integer fields are kept, which is all that the tables of the
  // vision operators have.
  std::map<std::string, std::vector<Attributes>, std::less<>> attributes;
};

absl::StatusOr<Metadata> ParseMetadata(absl::string_view text);

}  // namespace relay
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_RELAY_METADATA_H_
