// Norms and recurrent layers.

#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {
namespace {

bool IsChannelsFirst(const NodeContext& n) {
  return !n.Text("data_format", "NCHW").ends_with("C") || n.Text("data_format") == "NC";
}

Term AlongChannels(const NodeContext& n, Value* list) {
  return IsChannelsFirst(n) ? n.With(list).Along(n.Input(0), 1) : n.With(list);
}

Values BatchNormOperator(const NodeContext& n) {
  const Term mean = n.Input(1);
  const BatchNorm norm = {n.OptionalInput(3) ? n.Input(3) : mean.Number(1),
                          n.OptionalInput(4) ? n.Input(4) : mean.Number(0), mean, n.Input(2),
                          static_cast<float>(n.Real("epsilon"))};
  const ScaleAndShift affine = norm.AsAffine(n.builder());
  return {n.Input(0).Apply(Fn::kMultiplyAdd,
                           {AlongChannels(n, affine.scale), AlongChannels(n, affine.shift)})};
}

Term Normalized(const NodeContext& n, Term x, int64_t axis) {
  return x.Invoke(ops::kNormalize, {},
                  {.axis = axis, .epsilon = static_cast<float>(n.Real("epsilon"))});
}

template <typename Spread>
Values WithAffine(const NodeContext& n, Term y, const Spread& spread) {
  if (n.OptionalInput(1)) y = y * spread(n.Input(1));
  return {n.OptionalInput(2) ? y + spread(n.Input(2)) : y};
}

Values LayerNorm(const NodeContext& n) {
  const int64_t axis = n.Integer("begin_norm_axis");
  const Term x = n.Input(0);
  return WithAffine(n, Normalized(n, x, axis), [&](Term list) {
    return x->type.HasRank(static_cast<int>(axis) + 1) ? list : list.Reshape({x.Sizes(axis)});
  });
}

Values GroupNorm(const NodeContext& n) {
  if (!IsChannelsFirst(n)) n.Refuse("a channels-last layout");
  const Term x = n.Input(0);
  const Term groups = n.Has("groups") ? n.List({n.Integer("groups")}) : x.Size(1);
  const Term y = Normalized(n, x.Reshape({x.Size(0), groups, x.Sizes(1).Product() / groups}), -1)
                     .Reshape({x.Sizes()});
  return WithAffine(n, y, [&](Term list) { return AlongChannels(n, list); });
}

// The weights are those of the inputs and of the state, for each direction of each layer, and then
// the biases in the same order.
Values Recurrent(const NodeContext& n) {
  const bool is_lstm = n.Choice("mode", {"LSTM", "GRU"}) == 0;
  const int64_t directions = 1 + n.Flag("is_bidirec");
  const int64_t layers = n.Integer("num_layers", 1);
  const Values states = n.Parts(1);
  const Values weights = n.Parts(2);
  if (!n.Expect(layers > 0 && std::ssize(weights) / 4 / directions == layers &&
                    std::ssize(states) == 1 + is_lstm,
                "its weights or states do not fit its layers"))
    return {};
  const Term order =
      n.List(is_lstm ? std::vector<int64_t>{0, 3, 1, 2} : std::vector<int64_t>{1, 0, 2});
  const auto stacked = [&](int64_t layer, int64_t first) {
    Values parts;
    for (int64_t i = layer * directions; i < (layer + 1) * directions; ++i) {
      const Term gates = n.With(weights[first + 2 * i]);
      parts.push_back(gates.Reshape({order.Size(0), -1}).Gather(0, order).Reshape({gates.Sizes()}));
    }
    return Stack(n.builder(), parts, 0);
  };
  const Direction direction = directions == 2 ? Direction::kBoth : Direction::kForward;
  const int64_t biases = 2 * layers * directions;
  Term x = n.Input(0);
  Values finals[2];
  for (int64_t layer = 0; layer < layers; ++layer) {
    Values operands = {
        x, stacked(layer, 0).Transpose({0, 2, 1}), stacked(layer, 1).Transpose({0, 2, 1}),
        stacked(layer, biases).Concat(1, {stacked(layer, biases + 1)}), n.OptionalInput(3)};
    for (Value* state : states)
      operands.push_back(n.With(state).Slice(0, layer * directions, (layer + 1) * directions));
    const Values results =
        is_lstm ? n.builder().InvokeAll(ops::kLstm, operands, {{direction}}, 3)
                : n.builder().InvokeAll(ops::kGru, operands,
                                        {{direction}, /*reset_after_product=*/true}, 2);
    const Term steps = n.With(results[0]);
    x = steps.Transpose({0, 2, 1, 3})
            .Reshape({steps.Size(0), steps.Size(2), steps.Size(3) * directions});
    for (size_t i = 0; i < states.size(); ++i) finals[i].push_back(results[1 + i]);
  }
  Values results = {x, nullptr};
  for (size_t i = 0; i < states.size(); ++i)
    results.push_back(n.builder().Invoke(ops::kConcat, finals[i]));
  return results;
}

constexpr OperatorEntry kOperators[] = {
    {"batch_norm", "batch_norm sync_batch_norm", BatchNormOperator,
     "X Mean Variance Scale Bias > Y", "data_format=data_layout"},
    {"group_norm", "group_norm", GroupNorm, "X Scale Bias > Y", "data_format=data_layout"},
    {"instance_norm", "instance_norm", GroupNorm, "X Scale Bias > Y"},
    {"layer_norm", "layer_norm", LayerNorm, "X Scale Bias > Y"},
    {"rnn", "rnn", Recurrent, "Input PreState WeightList SequenceLength > Out DropoutState State"},
    {"sync_batch_norm", "", BatchNormOperator},
};

}  // namespace

OperatorEntries NetworkOperators() { return kOperators; }

}  // namespace paddle
}  // namespace vmexe
