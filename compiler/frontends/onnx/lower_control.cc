// If, Loop and Scan.

#include <algorithm>
#include <vector>

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

Values If(NodeContext& n) {
  Containers& containers = n.containers();
  std::optional<std::vector<Form>> forms;  // As the first arm to be imported gives them.
  const auto arm = [&](const Graph& graph) {
    return [&] {
      const Values results = n.surroundings().ImportSubgraph(graph, {});
      if (!forms) forms = containers.FormsOf(results);
      return containers.TakeApart(results, *forms);
    };
  };
  const Values tensors =
      n.builder().If(ToInteger(n.builder(), n.Input(0)), arm(n.Subgraph("then_branch")),
                     arm(n.Subgraph("else_branch")));
  return containers.Assemble(tensors, forms.value_or(std::vector<Form>()));
}

// The body's condition counts even if the node is given none, as in ONNX Runtime.
Values Loop(NodeContext& n) {
  ir::Builder& b = n.builder();
  Containers& containers = n.containers();
  const Graph& body = n.Subgraph("body");
  const auto integer_or = [&](int index, int64_t absent) {
    return n.OptionalInput(index) ? ToInteger(b, n.Input(index)) : b.Integer(absent);
  };
  Values initial;
  for (int i = 2; i < body.inputs_size(); ++i) initial.push_back(n.AnyInput(i));
  const std::vector<Form> forms = containers.FormsOf(initial);
  std::vector<Form> given;  // By the body, which may turn an optional into its content.
  const auto import_body = [&](const Values& parameters) {
    Values inputs = containers.Assemble({parameters.begin() + 1, parameters.end()}, forms);
    inputs.insert(inputs.begin(),
                  {b.Pack(DType::kInt64, 0, {parameters[0]}), Scalar(b, DType::kBool, 1)});
    const Values outputs = n.surroundings().ImportSubgraph(body, inputs);
    if (outputs.empty()) return Values();
    given = containers.FormsOf({outputs.begin() + 1, outputs.end()});
    Values results = containers.TakeApart({outputs.begin() + 1, outputs.end()}, forms);
    results.insert(results.begin(), ToInteger(b, outputs[0]));
    return results;
  };
  Value* trips = integer_or(0, INT64_MAX);
  Value* condition = integer_or(1, 1);
  Values results = containers.Assemble(
      b.Loop(trips, condition, containers.TakeApart(initial, forms), import_body), forms);
  for (size_t i = 0; i < std::min(results.size(), given.size()); ++i) {
    if (!given[i].is_optional) results[i] = containers.Content(results[i]);
  }
  return results;
}

// A list that has an entry for each of several tensors, or is left out.
int64_t EntryOf(const std::vector<int64_t>& list, size_t index) {
  return index < list.size() ? list[index] : 0;
}

struct ScanBody {
  // `inputs` are the initial state, and then what is scanned. So are the results.
  Values Run(const Values& inputs, Term length) const {
    const auto first_scanned = inputs.end() - static_cast<int64_t>(num_scanned);
    return Repeat(length, {inputs.begin(), first_scanned}, [&](Term trip, const Values& state) {
      Values arguments = state;
      for (size_t i = 0; i < num_scanned; ++i) {
        const Term position = EntryOf(directions, i) != 0 ? length.Reshape({}) - 1 - trip : trip;
        arguments.push_back(n.With(first_scanned[i]).Gather(EntryOf(axes, i), position));
      }
      return n.containers().TakeApart(n.surroundings().ImportSubgraph(graph, arguments), {});
    });
  }

  NodeContext& n;
  const Graph& graph;
  size_t num_scanned;
  std::vector<int64_t> directions;
  std::vector<int64_t> axes;
};

// At opset 8, everything has a batch axis, and each row of the batch may have a length.
Values ScanBatch(NodeContext& n, const ScanBody& body, const Values& inputs) {
  const Term scanned = n.With(inputs.back());
  return Repeat(scanned.Size(0), {}, [&](Term row, const Values& /*state*/) {
    Values rows;
    for (Value* input : inputs) rows.push_back(n.With(input).Gather(0, row));
    const Term length = n.OptionalInput(0) ? n.Input(0).Gather(0, row) : scanned.Size(1);
    Values results = body.Run(rows, length);
    for (size_t i = inputs.size() - body.num_scanned; i < results.size(); ++i) {
      results[i] = n.With(results[i]).Pad(0, 0, scanned.Size(1) - length);
    }
    return results;
  });
}

Values Scan(NodeContext& n) {
  const bool batched = n.opset() < 9;
  Values inputs;
  for (int i = batched; i < n.num_inputs(); ++i) inputs.push_back(n.Input(i));
  const ScanBody body = {n, n.Subgraph("body"), static_cast<size_t>(n.Integer("num_scan_inputs")),
                         n.Integers(batched ? "directions" : "scan_input_directions"),
                         n.Integers("scan_input_axes")};
  if (body.num_scanned < 1 || body.num_scanned > inputs.size()) {
    n.builder().Fail(
        InvalidFile("it cannot scan ", body.num_scanned, " of ", inputs.size(), " inputs"));
    return {};
  }
  if (batched) return ScanBatch(n, body, inputs);

  const size_t num_states = inputs.size() - body.num_scanned;
  const auto length_of = [&](size_t i) {
    return n.With(inputs[num_states + i]).Size(EntryOf(body.axes, i));
  };
  Term length = length_of(0);
  for (size_t i = 1; i < body.num_scanned; ++i) {
    length =
        length.Require(length_of(i).Equals(length_of(0)), "the scanned inputs differ in length");
  }
  Values results = body.Run(inputs, length);
  const std::vector<int64_t> directions = n.Integers("scan_output_directions");
  const std::vector<int64_t> axes = n.Integers("scan_output_axes");
  for (size_t i = 0; num_states + i < results.size(); ++i) {
    Term stack = n.With(results[num_states + i]);
    if (EntryOf(directions, i) != 0) stack = stack.Reverse(0);
    if (const int64_t axis = EntryOf(axes, i); axis != 0) {
      // Swapping the first two of three axes moves the first to any place, at any rank.
      const Term sizes = stack.Sizes(1).Concat(0, {stack.Size(0)});
      const Term before = sizes.Slice(0, 0, axis);
      const Term after = sizes.Slice(0, axis, -1);
      stack = stack.Reshape({stack.Size(0), before.Product(), after.Product()})
                  .Transpose({1, 0, 2})
                  .Reshape({before, stack.Size(0), after});
    }
    results[num_states + i] = stack;
  }
  return results;
}

constexpr OperatorEntry kOperators[] = {
    {"If", If, Halves::kKept},
    {"Loop", Loop, Halves::kKept},
    {"Scan", Scan, Halves::kKept},
};

}  // namespace

OperatorEntries ControlOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
