#include "compiler/ir/printer.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/hash_tables.h"

namespace vmexe {
namespace ir {
namespace {

class Printer {
 public:
  explicit Printer(const Module& module) : module_(module) {}

  std::string Print() {
    for (const Function& function : module_.functions) {
      absl::StrAppend(&text_, "def @", function.name);
      PrintRegion(*function.body, "");
      text_ += "\n";
    }
    return text_;
  }

 private:
  std::string Uses(const Values& values) {
    return absl::StrJoin(values, ", ",
                         [&](std::string* out, const Value* value) { out->append(Use(value)); });
  }

  std::string Use(const Value* value) {
    constexpr int kMaxWrittenElements = 8;
    if (value == nullptr) return "_";
    if (value->region != nullptr) {
      return absl::StrCat("%", numbers_.try_emplace(value, numbers_.size()).first->second);
    }
    if (value->is_integer) return vmexe::ToString(DimOf(value));
    const HostTensor& constant = *value->constant;
    if (constant.rank() <= 1 && constant.count() <= kMaxWrittenElements) {
      return ValuesString(constant, kMaxWrittenElements);
    }
    return absl::StrCat(constant.layout == Layout::kRowMajor ? "const " : "packed ",
                        TypeString(constant));
  }

  std::string Definitions(const Values& values) {
    return absl::StrJoin(values, ", ", [&](std::string* out, const Value* value) {
      absl::StrAppend(out, Use(value), ": ",
                      value->is_integer ? absl::StrCat("int ", vmexe::ToString(DimOf(value)))
                                        : ToString(value->type));
    });
  }

  std::string Head(const Node& node) const {
    switch (node.kind) {
      case NodeKind::kInvoke: return node.op->name;
      case NodeKind::kSize: return absl::StrCat("size.", node.immediate);
      case NodeKind::kElement: return absl::StrCat("element.", node.immediate);
      case NodeKind::kCompute: return Name(static_cast<DimOp>(node.immediate));
      case NodeKind::kPack: return "pack";
      case NodeKind::kIf: return "if";
      case NodeKind::kLoop: return "loop";
      case NodeKind::kCall: break;
    }
    return absl::StrCat("@", module_.functions[node.immediate].name);
  }

  void PrintRegion(const Region& region, const std::string& indent) {
    absl::StrAppend(
        &text_,
        region.parameters.empty() ? "" : absl::StrCat(" (", Definitions(region.parameters), ")"),
        " {\n");
    const std::string inner = indent + "  ";
    for (const Node& node : region.nodes) {
      absl::StrAppend(&text_, inner, Definitions(node.outputs), " = ");
      absl::StrAppend(&text_, Head(node), "(", Uses(node.inputs), ")");
      const AttributeList attributes =
          node.op != nullptr ? node.op->write_attrs(node.attrs.get()) : AttributeList();
      if (!attributes.empty()) absl::StrAppend(&text_, " ", vmexe::ToString(attributes));
      for (const auto& nested : node.regions) {
        if (nested != node.regions.front()) text_ += " else";
        PrintRegion(*nested, inner);
      }
      text_ += "\n";
    }
    absl::StrAppend(&text_, inner, "yield ", Uses(region.results), "\n", indent, "}");
  }

  const Module& module_;
  HashMap<const Value*, size_t> numbers_;
  std::string text_;
};

}  // namespace

std::string ToString(const Module& module) { return Printer(module).Print(); }

}  // namespace ir
}  // namespace vmexe
