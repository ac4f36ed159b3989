#include "compiler/passes/rewriter.h"

#include <utility>

#include "compiler/passes/passes.h"

namespace vmexe {
namespace ir {

absl::StatusOr<Module> Rewriter::Run() {
  target_.metadata = source_.metadata;
  for (const Function& function : source_.functions) {
    target_.functions.push_back({function.name, function.parameters, function.results, nullptr});
  }
  for (int64_t i = 0; i < std::ssize(source_.functions); ++i) {
    builder_.Define(i, [&](const Values& parameters) {
      return CopyRegion(*source_.functions[i].body, parameters);
    });
  }
  VMEXE_RETURN_IF_ERROR(builder_.status());
  RemoveDeadCode(target_);
  return std::move(target_);
}

Value* Rewriter::Map(const Value* old) {
  if (old == nullptr) return nullptr;
  Value*& value = mapped_[old->id];
  if (value != nullptr) return value;
  if (old->constant) return value = builder_.Constant(*old->constant);
  return old->region == nullptr ? builder_.Integer(DimOf(old)) : builder_.Placeholder();
}

Values Rewriter::MapAll(const Values& old) {
  Values values;
  for (const Value* value : old) values.push_back(Map(value));
  return values;
}

void Rewriter::Bind(const Values& old, const Values& replacements) {
  if (!builder_.status().ok()) return;
  for (size_t i = 0; i < old.size(); ++i) mapped_[old[i]->id] = replacements[i];
}

Values Rewriter::CopyRegion(const Region& region, const Values& parameters) {
  Bind(region.parameters, parameters);
  for (const Node& node : region.nodes) {
    if (!builder_.status().ok()) return {};
    builder_.set_origin(node.origin);
    Rewrite(node);
  }
  return MapAll(region.results);
}

void Rewriter::Copy(const Node& node) {
  Values in = MapAll(node.inputs);
  if (!builder_.status().ok()) return;
  const Type& result = node.outputs[0]->type;
  const auto arm = [&](int index) {
    return [this, &node, index] { return CopyRegion(*node.regions[index], {}); };
  };
  switch (node.kind) {
    case NodeKind::kInvoke:
      return Bind(node.outputs, builder_.InvokeErased(*node.op, node.attrs, std::move(in),
                                                      static_cast<int>(node.outputs.size())));
    case NodeKind::kSize: return Bind(node.outputs, {builder_.SizeOf(in[0], node.immediate)});
    case NodeKind::kElement: return Bind(node.outputs, {builder_.ElementOf(in[0], node.immediate)});
    case NodeKind::kCompute:
      return Bind(node.outputs,
                  {builder_.Compute(static_cast<DimOp>(node.immediate), in[0], in[1])});
    case NodeKind::kPack:
      return Bind(node.outputs, {builder_.Pack(result.dtype, result.rank(), in)});
    case NodeKind::kIf: return Bind(node.outputs, builder_.If(in[0], arm(0), arm(1)));
    case NodeKind::kCall: return Bind(node.outputs, builder_.Call(node.immediate, in));
    case NodeKind::kLoop: {
      const Region& body = *node.regions[0];
      const Values initial(in.begin() + 2, in.begin() + 1 + std::ssize(body.parameters));
      return Bind(node.outputs, builder_.Loop(in[0], in[1], initial, [&](const Values& parameters) {
        return CopyRegion(body, parameters);
      }));
    }
  }
}

}  // namespace ir
}  // namespace vmexe
