#include "compiler/ir/graph.h"

#include <utility>

#include "absl/strings/match.h"

namespace vmexe {
namespace ir {

std::optional<Shape> Type::StaticShape() const {
  if (!shape || !AllKnown(*shape)) return std::nullopt;
  Shape sizes;
  for (Dim dim : *shape) sizes.push_back(dim.value());
  return sizes;
}

std::vector<int> CountUses(const Module& module) {
  std::vector<int> uses(module.values.size());
  const auto count = [&](const Values& values) {
    for (const Value* value : values) {
      if (value != nullptr) ++uses[value->id];
    }
  };
  for (const Function& function : module.functions) {
    count(function.body->results);
    ForEachNode<const Region>(*function.body, [&](const Node& node) {
      count(node.inputs);
      for (const auto& region : node.regions) count(region->results);
    });
  }
  return uses;
}

Port PortFor(const std::string& name, const Type& type) {
  Port port = {name, type.dtype, std::nullopt};
  if (!type.shape) return port;
  port.shape.emplace();
  for (Dim dim : *type.shape) {
    std::string label = dim.known() ? "" : vmexe::ToString(dim);
    // A long formula tells a reader nothing.
    if (label.size() > 80 && absl::StrContains(label, '(')) label.clear();
    port.shape->push_back({dim.known() ? dim.value() : Port::kDynamic, std::move(label)});
  }
  return port;
}

std::string ToString(const Type& type) { return TypeString(PortFor("", type)); }

}  // namespace ir
}  // namespace vmexe
