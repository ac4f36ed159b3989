// Sequences and optionals.

#include <vector>

#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/tensors.h"

namespace vmexe {
namespace onnx {
namespace {

Sequence InputSequence(NodeContext& n) { return n.containers().SequenceOf(n.AnyInput(0)); }

Values Give(NodeContext& n, const Sequence& sequence) { return {n.containers().Wrap(sequence)}; }

Values SequenceEmpty(NodeContext& n) {
  return Give(n, {n.builder(), n.Type("dtype", DType::kFloat32), {}});
}

Values SequenceConstruct(NodeContext& n) {
  Sequence sequence(n.builder(), n.Input(0).dtype(), {});
  for (Value* item : n.AllInputs()) sequence = sequence.Append(n.With(item));
  return Give(n, sequence);
}

Values SequenceLength(NodeContext& n) { return {InputSequence(n).Length()}; }

Values SequenceAt(NodeContext& n) { return {InputSequence(n).At(n.Input(1))}; }

Values SequenceInsert(NodeContext& n) {
  const Sequence sequence = InputSequence(n);
  return Give(n, n.OptionalInput(2) ? sequence.Insert(n.Input(2), n.Input(1))
                                    : sequence.Append(n.Input(1)));
}

Values SequenceErase(NodeContext& n) {
  return Give(n, InputSequence(n).Erase(n.OptionalInput(1) ? n.Input(1) : Join(n.builder(), {-1})));
}

Values ConcatFromSequence(NodeContext& n) {
  return {InputSequence(n).Concatenate(n.Integer("axis"), n.Flag("new_axis"))};
}

Values SplitToSequence(NodeContext& n) {
  const Term x = n.Input(0);
  const int64_t axis = n.Integer("axis", 0);
  const bool keeps_axis = n.Flag("keepdims", true);
  const Term length = x.Size(axis);
  if (!n.OptionalInput(1)) {
    return Give(n, Sequence::Tabulate(x.dtype(), length, [&](Term i) {
                  return x.Gather(axis, keeps_axis ? i.Flat() : i);
                }));
  }
  const Term sizes = n.Input(1).As(DType::kInt64);
  if (n.RankOf(sizes) == 0) {
    const Term size = sizes.Require(sizes > 0, "the parts must have a positive size",
                                    RequireAttrs::Failure::kOutOfRange);
    return Give(n, Sequence::Tabulate(x.dtype(), (length + size - 1) / size, [&](Term i) {
                  return x.Slice(axis, i * size, (i + 1) * size);
                }));
  }
  const Term whole = x.Require((sizes >= 0).Concat(0, {sizes.Sum(0).Equals(length)}),
                               "the parts do not add up to the axis");
  const Term ends = sizes.Invoke(ops::kCumulate, {List(n.builder(), {0})});
  return Give(n, Sequence::Tabulate(x.dtype(), sizes.Size(0), [&](Term i) {
                return whole.Slice(axis, ends.Gather(0, i) - sizes.Gather(0, i), ends.Gather(0, i));
              }));
}

Values SequenceMap(NodeContext& n) {
  Containers& containers = n.containers();
  const Graph& body = n.Subgraph("body");
  Values results;
  for (const ValueInfo& output : body.outputs()) {
    const DType dtype = n.builder().Unwrap(DTypeOf(output.type().tensor().element_type()));
    results.push_back(containers.Wrap({n.builder(), dtype, {}}));
  }
  const std::vector<Form> forms = containers.FormsOf(results);
  const auto map_item = [&](Term i, const Values& state) {
    Values items;
    for (int input = 0; input < n.num_inputs(); ++input) {
      Value* value = n.AnyInput(input);
      items.push_back(containers.FormOf(value).is_sequence ? containers.SequenceOf(value).At(i)
                                                           : value);
    }
    const Values mapped = containers.TakeApart(n.surroundings().ImportSubgraph(body, items), {});
    Values sequences = containers.Assemble(state, forms);
    for (size_t output = 0; output < mapped.size(); ++output) {
      sequences[output] =
          containers.Wrap(containers.SequenceOf(sequences[output]).Append(n.With(mapped[output])));
    }
    return containers.TakeApart(sequences, forms);
  };
  return containers.Assemble(
      Repeat(InputSequence(n).Length(), containers.TakeApart(results, forms), map_item), forms);
}

Values Optional(NodeContext& n) {
  const Attribute* type = n.Take("type", Attribute::TYPE);
  if (type != nullptr && !n.HasInput(0)) return {n.containers().Absent(type->type())};
  return {n.containers().WrapOptional(Scalar(n.builder(), DType::kBool, 1), n.AnyInput(0))};
}

Values OptionalHasElement(NodeContext& n) {
  return {n.HasInput(0) ? n.containers().Presence(n.AnyInput(0))
                        : Scalar(n.builder(), DType::kBool, 0)};
}

Values OptionalGetElement(NodeContext& n) { return {n.containers().Content(n.AnyInput(0))}; }

constexpr OperatorEntry kOperators[] = {
    {"ConcatFromSequence", ConcatFromSequence, Halves::kKept},
    {"Optional", Optional, Halves::kKept},
    {"OptionalGetElement", OptionalGetElement, Halves::kKept},
    {"OptionalHasElement", OptionalHasElement, Halves::kKept},
    {"SequenceAt", SequenceAt, Halves::kKept},
    {"SequenceConstruct", SequenceConstruct, Halves::kKept},
    {"SequenceEmpty", SequenceEmpty, Halves::kKept},
    {"SequenceErase", SequenceErase, Halves::kKept},
    {"SequenceInsert", SequenceInsert, Halves::kKept},
    {"SequenceLength", SequenceLength, Halves::kKept},
    {"SequenceMap", SequenceMap, Halves::kKept},
    {"SplitToSequence", SplitToSequence, Halves::kKept},
};

}  // namespace

OperatorEntries ContainerOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
