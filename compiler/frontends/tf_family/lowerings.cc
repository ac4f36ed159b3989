#include "compiler/frontends/tf_family/lowerings.h"

namespace vmexe {
namespace tf_family {

std::vector<Lowering> AllLowerings() {
  std::vector<Lowering> all;
  for (Lowerings file : {ElementwiseLowerings(), ImageLowerings(), IndexingLowerings(),
                         MovementLowerings(), ReductionLowerings()}) {
    all.insert(all.end(), file.begin(), file.end());
  }
  return all;
}

Lower LoweringNamed(absl::string_view name) {
  static const auto* const kAll = new std::vector(AllLowerings());
  for (const Lowering& lowering : *kAll) {
    if (name == lowering.name) return lowering.lower;
  }
  return nullptr;
}

}  // namespace tf_family
}  // namespace vmexe
