#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "compiler/ir/emit.h"
#include "compiler/ir/term.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/peephole.h"
#include "compiler/passes/rewriter.h"
#include "kernels/simd/pool_rows.h"

namespace vmexe {
namespace ir {
namespace {

using Permutation = std::vector<int64_t>;

Permutation Identity(int rank) {
  Permutation identity(rank);
  std::ranges::iota(identity, 0);
  return identity;
}

bool IsIdentity(const Permutation& order) { return std::ranges::is_sorted(order); }

// Closes the gaps that dropping axes leaves.
Permutation Without(const Permutation& order, AxisSet dropped) {
  Permutation kept;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    if (!dropped[axis]) kept.push_back(order[axis]);
  }
  Permutation ranks;
  for (int64_t place : kept) {
    ranks.push_back(std::ranges::count_if(kept, [&](int64_t other) { return other < place; }));
  }
  return ranks;
}

// An old value as the transpose, not yet carried out, of a new one.
struct Deferred {
  Value* stored;
  Permutation order;  // Axis i of the old value is axis order[i] of `stored`.
};

// Whether the axes that are not 1 keep their order, so that no element moves.
bool MovesNothing(const Dims& sizes, const Permutation& permutation) {
  Permutation moved;
  std::copy_if(permutation.begin(), permutation.end(), std::back_inserter(moved),
               [&](int64_t axis) { return !sizes[axis].Is(1); });
  return IsIdentity(moved);
}

class LayoutPropagation final : public Rewriter {
 public:
  explicit LayoutPropagation(const Module& module)
      : Rewriter(module), deferred_(module.values.size()) {}

 private:
  Value* Map(const Value* old) override {
    if (old == nullptr || !deferred_[old->id]) return Rewriter::Map(old);
    return Arranged(old, Identity(old->type.rank()));
  }

  void Rewrite(const Node& node) override {
    for (const Value* output : node.outputs) deferred_[output->id].reset();
    if (node.kind == NodeKind::kSize && IsDeferred(node.inputs[0])) {
      const Deferred& x = *deferred_[node.inputs[0]->id];
      return Bind(node.outputs, {builder().SizeOf(x.stored, x.order[node.immediate])});
    }
    if (node.kind == NodeKind::kLoop) SettleCaptures(*node.regions[0]);
    const auto ranked = [](const Value* value) {
      return value == nullptr || value->type.shape.has_value();
    };
    const bool all_ranked =
        std::ranges::all_of(node.inputs, ranked) && std::ranges::all_of(node.outputs, ranked);
    if (node.kind != NodeKind::kInvoke || !all_ranked || !Propagate(node)) Copy(node);
  }

  // A transpose that a loop needs is done once, before it. The body finds it again
  // as a common subexpression.
  void SettleCaptures(const Region& body) {
    ForEachNode(body, [&](const Node& node) {
      for (const Value* input : node.inputs) {
        if (input != nullptr && IsDeferred(input) &&
            builder().InScope(deferred_[input->id]->stored)) {
          Map(input);
        }
      }
    });
  }

  bool Propagate(const Node& node) {
    if (const TransposeAttrs* attrs = node.As(ops::kTranspose)) {
      const Deferred x = Held(node.inputs[0]);
      const int rank = static_cast<int>(x.order.size());
      Permutation order(rank);
      for (int axis = 0; axis < rank; ++axis) order[axis] = x.order[attrs->Source(axis, rank)];
      return Defer(node, {x.stored}, order);
    }
    if (node.op == &ops::kElementwise || node.op == &ops::kConcat) return PropagateJoin(node);
    if (node.op == &ops::kAttention) return PropagateAttention(node);
    if (!IsDeferred(node.inputs[0])) return false;
    const Deferred x = *deferred_[node.inputs[0]->id];
    if (IsReshape(node)) return PropagateUnitAxes(node, x) || PropagateMerge(node, x);
    if (node.op == &ops::kReduce) return PropagateReduce(node, x);
    if (node.op == &ops::kSlice) return PropagateSlice(node, x);
    if (node.op == &ops::kPad) return PropagatePad(node, x);
    if (node.op == &ops::kPool) return PropagatePool(node, x);
    if (node.op == &ops::kResize) return PropagateResize(node, x);
    if (node.op == &ops::kRequire) {
      return Defer(node, builder().InvokeErased(*node.op, node.attrs, OperandsOn(node, x, 0), 1),
                   x.order);
    }
    if (const DynamicQuantizeAttrs* attrs = node.As(ops::kDynamicQuantize);
        attrs != nullptr && !attrs->per_row) {
      const Values results = builder().InvokeAll(ops::kDynamicQuantize, {x.stored}, *attrs, 3);
      Bind(node.outputs, results);
      return Defer(node, {results[0]}, x.order);
    }
    if (node.op == &ops::kEnsureShape) return PropagateCheck(node, x);
    if (node.op == &ops::kGather) return PropagateGather(node, x);
    return PropagateAxis(node, ops::kSplit, x) || PropagateAxis(node, ops::kSoftmax, x);
  }

  // Operators with several operands in one layout.
  bool PropagateJoin(const Node& node) {
    const int rank = node.outputs[0]->type.rank();
    std::optional<Permutation> best;
    int least = Copies(node, Identity(rank));
    for (const Value* input : node.inputs) {
      if (!IsDeferred(input) || input->type.rank() != rank) continue;
      const Permutation& order = deferred_[input->id]->order;
      // A tie goes to channels-last, as another convolution is likely to follow.
      const int copies = Copies(node, order);
      if (copies < least || (copies == least && !best && IsChannelsLast(order))) {
        best = order;
        least = copies;
      }
    }
    if (!best) return false;
    Values operands;
    for (const Value* input : node.inputs) operands.push_back(Arranged(input, *best));
    if (const AxisAttrs* concat = node.As(ops::kConcat)) {
      return Defer(
          node, {builder().Invoke(ops::kConcat, operands, {(*best)[WrapAxis(concat->axis, rank)]})},
          *best);
    }
    return Defer(node, builder().InvokeErased(*node.op, node.attrs, operands, 1), *best);
  }

  // It reads its operands as they are stored, and stores the heads as its queries have them.
  bool PropagateAttention(const Node& node) {
    AttentionAttrs attrs = *node.As(ops::kAttention);
    const int rank = node.outputs[0]->type.rank();
    Values operands;
    for (int i = 0; i < AttentionAttrs::kMask; ++i) {
      const Value* input = node.inputs[i];
      const bool in_place =
          IsDeferred(input) && AttentionAttrs::CanRead(i, deferred_[input->id]->order);
      if (in_place) attrs.orders[i] = deferred_[input->id]->order;
      operands.push_back(in_place ? deferred_[input->id]->stored : Map(input));
    }
    operands.push_back(Map(node.input(AttentionAttrs::kMask)));
    Permutation order = Identity(rank);
    std::swap(order[rank - 3], order[rank - 2]);
    attrs.heads_inside = attrs.orders[AttentionAttrs::kQueries] == order;
    return Defer(node, {builder().Invoke(ops::kAttention, operands, attrs)},
                 attrs.heads_inside ? order : Identity(rank));
  }

  // A reshape that only adds or removes axes of size 1.
  bool PropagateUnitAxes(const Node& node, const Deferred& x) {
    const Dims& before = *node.inputs[0]->type.shape;
    const Dims& after = *node.outputs[0]->type.shape;
    if (!x.stored->type.shape) return false;
    AxisSet units;
    Dims long_before;
    for (size_t axis = 0; axis < before.size(); ++axis) {
      units[axis] = before[axis].Is(1);
      if (!units[axis]) long_before.push_back(before[axis]);
    }
    Dims long_after;
    std::vector<int64_t> long_axes;
    for (int axis = 0; axis < std::ssize(after); ++axis) {
      if (after[axis].Is(1)) continue;
      long_after.push_back(after[axis]);
      long_axes.push_back(axis);
    }
    if (!Same(long_before, long_after)) return false;
    // The new unit axes stay where they are, and the rest keep their stored order.
    const Permutation long_order = Without(x.order, units);
    Permutation order = Identity(static_cast<int>(after.size()));
    Dims sizes(after.size(), 1);
    for (size_t axis = 0, i = 0; axis < before.size(); ++axis) {
      if (units[axis]) continue;
      order[long_axes[i]] = long_axes[long_order[i]];
      sizes[order[long_axes[i++]]] = (*x.stored->type.shape)[x.order[axis]];
    }
    return Defer(node, {Reshape(builder(), x.stored, builder().PackDims(DType::kInt64, 1, sizes))},
                 order);
  }

  // A reshape that joins the last axes, as when the pixels of an image become a sequence.
  bool PropagateMerge(const Node& node, const Deferred& x) {
    const Dims& before = *node.inputs[0]->type.shape;
    const Dims& after = *node.outputs[0]->type.shape;
    const int joined = static_cast<int>(after.size()) - 1;
    if (joined < 1 || after.size() >= before.size()) return false;
    AxisSet absorbed;
    Dim product = before[joined];
    for (int axis = joined + 1; axis < std::ssize(before); ++axis) {
      if (x.order[axis] != x.order[axis - 1] + 1) return false;
      absorbed[axis] = true;
      product = product * before[axis];
    }
    Dims expected(before.begin(), before.begin() + joined);
    expected.push_back(product);
    if (!Same(expected, after) || !x.stored->type.shape) return false;
    Dims sizes = *x.stored->type.shape;
    const auto first = sizes.begin() + x.order[joined];
    const auto end = first + (std::ssize(before) - joined);
    *first = std::accumulate(first + 1, end, *first, std::multiplies());
    sizes.erase(first + 1, end);
    return Defer(node, {Reshape(builder(), x.stored, builder().PackDims(DType::kInt64, 1, sizes))},
                 Without(x.order, absorbed));
  }

  bool PropagateReduce(const Node& node, const Deferred& x) {
    const ReduceAttrs& attrs = *node.As(ops::kReduce);
    const int rank = static_cast<int>(x.order.size());
    const Value* listed = node.input(1);
    if (listed == nullptr || !listed->constant || listed->constant->count() == 0) return false;
    AxisSet axes;
    for (int64_t i = 0; i < listed->constant->count(); ++i) {
      axes[WrapAxis(listed->constant->IntegerAt(i), rank)] = true;
    }
    Value* result = builder().Invoke(ops::kReduce, {x.stored, StoredAxes(x, Map(listed))}, attrs);
    return Defer(node, {result}, attrs.keep_dims ? x.order : Without(x.order, axes));
  }

  bool PropagateSlice(const Node& node, const Deferred& x) {
    const bool has_steps = node.As(ops::kSlice)->mode != SliceMode::kSize;
    int entries = 0;
    for (int list : {SliceAttrs::kBegins, SliceAttrs::kEnds, SliceAttrs::kSteps}) {
      if (node.input(list) == nullptr || (list == SliceAttrs::kSteps && !has_steps)) continue;
      const std::optional<Shape> shape = node.input(list)->type.StaticShape();
      if (!shape) return false;
      entries = std::max(entries, static_cast<int>(shape->count()));
    }
    Values operands = OperandsOn(node, x, SliceAttrs::kAxes);
    Value*& axes = operands[SliceAttrs::kAxes];
    axes = StoredAxes(x, axes != nullptr ? axes : List(builder(), Identity(entries)));
    return Defer(node, builder().InvokeErased(*node.op, node.attrs, operands, 1), x.order);
  }

  bool PropagatePad(const Node& node, const Deferred& x) {
    Values operands = OperandsOn(node, x, PadAttrs::kAxes);
    if (operands[PadAttrs::kAxes] != nullptr) {
      operands[PadAttrs::kAxes] = StoredAxes(x, operands[PadAttrs::kAxes]);
    } else {
      const int64_t rank = std::ssize(x.order);
      std::vector<int64_t> sources(2 * rank);
      for (int64_t i = 0; i < 2 * rank; ++i) sources[i / rank * rank + x.order[i % rank]] = i;
      operands[PadAttrs::kPads] =
          builder().Invoke(ops::kGather, {operands[PadAttrs::kPads], List(builder(), sources)});
    }
    return Defer(node, builder().InvokeErased(*node.op, node.attrs, operands, 1), x.order);
  }

  bool PropagateResize(const Node& node, const Deferred& x) {
    ResizeAttrs attrs = *node.As(ops::kResize);
    const int rank = static_cast<int>(x.order.size());
    if (attrs.axes.empty()) attrs.axes = Identity(rank);
    for (int64_t& axis : attrs.axes) axis = x.order[WrapAxis(axis, rank)];
    return Defer(node, {builder().Invoke(ops::kResize, OperandsOn(node, x, 0), attrs)}, x.order);
  }

  // Each plane of a channels-first image is an image of one channel, and shrinks before it moves.
  bool PropagatePool(const Node& node, const Deferred& x) {
    const PoolAttrs& attrs = *node.As(ops::kPool);
    const int last = static_cast<int>(attrs.kernel.size()) - 1;
    Permutation channels_first = Identity(last + 3);
    std::ranges::rotate(channels_first | std::views::drop(1), channels_first.begin() + 2);
    if (x.order != channels_first || x.stored->type.dtype != DType::kFloat32 ||
        attrs.window.dilation(0) != 1 ||
        !HalvesRows(attrs.kernel[last], attrs.window.stride(last), attrs.window.dilation(last)))
      return false;
    const Term image(builder(), x.stored);
    const Term planes = image.Reshape({image.Sizes(0, 2).Product(), image.Sizes(2), 1})
                            .Invoke(ops::kPool, {}, attrs);
    return Defer(node, {planes.Reshape({image.Sizes(0, 2), planes.Sizes(1, -1)})}, x.order);
  }

  bool PropagateCheck(const Node& node, const Deferred& x) {
    const std::vector<int64_t>& sizes = node.As(ops::kEnsureShape)->sizes;
    EnsureShapeAttrs attrs = {sizes};
    for (size_t axis = 0; axis < sizes.size(); ++axis) attrs.sizes[x.order[axis]] = sizes[axis];
    return Defer(node, {builder().Invoke(ops::kEnsureShape, {x.stored}, attrs)}, x.order);
  }

  bool PropagateGather(const Node& node, const Deferred& x) {
    if (node.inputs[1]->type.HasRank(1)) return PropagateAxis(node, ops::kGather, x);
    if (!node.inputs[1]->type.HasRank(0)) return false;
    const int axis = WrapAxis(node.As(ops::kGather)->axis, static_cast<int>(x.order.size()));
    return Defer(node, {builder().Invoke(ops::kGather, OperandsOn(node, x, 0), {x.order[axis]})},
                 Without(x.order, AxisSet().set(axis)));
  }

  // Operators that name one axis and keep the rank.
  template <typename Attrs>
  bool PropagateAxis(const Node& node, const TypedOperator<Attrs>& op, const Deferred& x) {
    if (node.op != &op) return false;
    Attrs attrs = *node.As(op);
    attrs.axis = x.order[WrapAxis(attrs.axis, static_cast<int>(x.order.size()))];
    return Defer(node,
                 builder().InvokeAll(op, OperandsOn(node, x, 0), attrs,
                                     static_cast<int>(node.outputs.size())),
                 x.order);
  }

  // The node's operands with the stored tensor first, and a place for `last`.
  Values OperandsOn(const Node& node, const Deferred& x, size_t last) {
    Values operands = {x.stored};
    for (size_t i = 1; i < std::max(node.inputs.size(), last + 1); ++i) {
      operands.push_back(Map(node.input(i)));
    }
    return operands;
  }

  Value* StoredAxes(const Deferred& x, Value* axes) {
    return builder().Invoke(ops::kGather, {List(builder(), x.order), axes});
  }

  bool IsDeferred(const Value* old) const { return deferred_[old->id].has_value(); }

  Deferred Held(const Value* old) {
    return IsDeferred(old) ? *deferred_[old->id]
                           : Deferred{Rewriter::Map(old), Identity(old->type.rank())};
  }

  bool Defer(const Node& node, const Values& stored, const Permutation& order) {
    if (IsIdentity(order) || !builder().status().ok()) {
      Bind(node.outputs, stored);
      return true;
    }
    for (size_t i = 0; i < stored.size(); ++i) deferred_[node.outputs[i]->id] = {stored[i], order};
    return true;
  }

  // The transpose that takes an old value from how it is stored into `order`. Axes
  // that broadcasting adds in front count as stored in front too.
  Permutation Rearrangement(const Value* old, const Permutation& order) const {
    const int64_t added = std::ssize(order) - old->type.rank();
    Permutation permutation(order.size());
    for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
      permutation[order[axis]] =
          axis >= added && IsDeferred(old) ? added + deferred_[old->id]->order[axis - added] : axis;
    }
    return permutation;
  }

  // How many operands would have to be copied to bring them all into `order`.
  int Copies(const Node& node, const Permutation& order) const {
    return static_cast<int>(std::ranges::count_if(node.inputs, [&](const Value* input) {
      const size_t added = order.size() - input->type.rank();
      Dims stored(order.size(), 1);
      for (int axis = 0; axis < input->type.rank(); ++axis) {
        stored[added + (IsDeferred(input) ? deferred_[input->id]->order[axis] : axis)] =
            (*input->type.shape)[axis];
      }
      return !input->IsKnown() && !MovesNothing(stored, Rearrangement(input, order));
    }));
  }

  Value* Arranged(const Value* old, const Permutation& order) {
    Builder& b = builder();
    Value* x = Held(old).stored;
    const Permutation permutation = Rearrangement(old, order);
    if (IsIdentity(permutation) || old->type.rank() == 0) return x;
    const int added = static_cast<int>(order.size()) - old->type.rank();
    if (added > 0) x = b.Invoke(ops::kUnsqueeze, {x, List(b, Identity(added))});
    if (!x->type.shape || !MovesNothing(*x->type.shape, permutation)) {
      return Transpose(b, x, permutation);
    }
    Dims sizes;
    for (int64_t axis : permutation) sizes.push_back((*x->type.shape)[axis]);
    return Reshape(b, x, b.PackDims(DType::kInt64, 1, sizes));
  }

  std::vector<std::optional<Deferred>> deferred_;  // By the old value's id.
};

}  // namespace

absl::StatusOr<Module> PropagateLayouts(const Module& module) {
  return LayoutPropagation(module).Run();
}

}  // namespace ir
}  // namespace vmexe
