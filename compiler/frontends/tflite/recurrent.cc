// LSTMs and simple recurrent layers. The usual LSTM is a core operator, and the rest are loops.

#include <algorithm>

#include "compiler/frontends/sequence.h"
#include "compiler/frontends/tflite/lowerings.h"

namespace vmexe {
namespace tflite {
namespace {

// The first input of each kind. The gates follow each other in the order below.
enum LstmInput {
  kInputWeights = 1,
  kHiddenWeights = 5,
  kPeepholes = 9,  // The candidate has none.
  kBiases = 12,
  kProjection = 16,
  kProjectionBias,
  kHidden,
  kCell,
  kNormScales,
};
constexpr int kInput = 0;
constexpr int kForget = 1;
constexpr int kCandidate = 2;
constexpr int kOutput = 3;

constexpr int64_t kTanh = 4;

void RequireFloats(const NodeContext& n) {
  if (n.Input(0).dtype() != DType::kFloat32) n.Refuse("a recurrent layer on integers");
}

Term Times(const NodeContext& n, Term x, int weights) {
  return x.MatMul(n.RealInput(weights).Transpose({1, 0}));
}

Term Limited(Term x, double limit) { return limit > 0 ? Clip(x, -limit, limit) : x; }

// From x and the hidden and cell states to the next states.
Values LstmStep(const NodeContext& n, Term x, const Values& state) {
  const auto gate = [&](int index, Term cell) {
    Term sum =
        Times(n, x, kInputWeights + index) + Times(n, n.With(state[0]), kHiddenWeights + index);
    const int peephole = kPeepholes + std::min<int>(index, 2);
    if (index != kCandidate && n.OptionalInput(peephole)) sum = sum + cell * n.RealInput(peephole);
    if (n.OptionalInput(kNormScales + index)) {
      const Term centred = sum - sum.Mean(-1);
      sum = centred / Sqrt((centred * centred).Mean(-1) + 1e-8) * n.Input(kNormScales + index);
    }
    sum = sum + n.Input(kBiases + index);
    return index == kCandidate ? n.Activate(sum) : Sigmoid(sum);
  };
  const Term old_cell = n.With(state[1]);
  const Term forget = gate(kForget, old_cell);
  const Term input = n.OptionalInput(kInputWeights) ? gate(kInput, old_cell) : 1 - forget;
  const Term cell =
      Limited(forget * old_cell + input * gate(kCandidate, old_cell), n.Real("cell_clip"));
  Term hidden = gate(kOutput, cell) * n.Activate(cell);
  if (n.OptionalInput(kProjection)) {
    hidden = Times(n, hidden, kProjection);
    if (n.OptionalInput(kProjectionBias)) hidden = hidden + n.Input(kProjectionBias);
    hidden = Limited(hidden, n.Real("projection_clip"));
  }
  return {hidden, cell};
}

Values RnnStep(const NodeContext& n, Term x, const Values& state) {
  return {n.Activate(Times(n, x, 1) + Times(n, n.With(state[0]), 2) + n.Input(3))};
}

// The file fixes the batch of a state. One row of it serves any batch.
Values InitialStates(const NodeContext& n, Term x, int first, int count) {
  Values states;
  for (int i = first; i < first + count; ++i)
    states.push_back(n.Input(i).WithRank(2).Expand({x.Size(1), 1}));
  return states;
}

// These take x with time first, and give the outputs of all steps and then the final states.

Values AsLoop(const NodeContext& n, Term x, const Values& initial,
              Values (*step)(const NodeContext&, Term, const Values&)) {
  Values results = Repeat(x.Size(0), initial, [&](Term trip, const Values& state) {
    Values next = step(n, x.Gather(0, trip), state);
    next.push_back(next[0]);
    return next;
  });
  if (!n.builder().status().ok()) return Values(initial.size() + 1, x);
  std::rotate(results.begin(), results.end() - 1, results.end());
  return results;
}

Values AsCoreLstm(const NodeContext& n, Term x, const Values& initial) {
  const auto gates = [&](int first) {
    return n.RealInput(first + kInput)
        .Concat(0, {n.RealInput(first + kOutput), n.RealInput(first + kForget),
                    n.RealInput(first + kCandidate)});
  };
  const Term bias = gates(kBiases);
  LstmAttrs attrs;
  if (n.Real("cell_clip") > 0) attrs.cell_limit = static_cast<float>(n.Real("cell_clip"));
  Values results =
      n.builder().InvokeAll(ops::kLstm,
                            {x, gates(kInputWeights).Transpose({1, 0}).Unsqueeze(0),
                             gates(kHiddenWeights).Transpose({1, 0}).Unsqueeze(0),
                             bias.Pad(0, 0, bias.Size(0)).Unsqueeze(0), nullptr,
                             n.With(initial[0]).Unsqueeze(0), n.With(initial[1]).Unsqueeze(0)},
                            attrs, 3);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = n.With(results[i]).Squeeze(i == 0 ? 1 : 0);
  return results;
}

Term KeepStates(const NodeContext& n, const Values& results, int first) {
  for (int i = 1; i < std::ssize(results); ++i)
    n.surroundings().Assign(n.InputTensor(first + i - 1), results[i]);
  return n.With(results[0]);
}

Term RunLstm(const NodeContext& n, Term x) {
  RequireFloats(n);
  if (n.Flag("diagonal") || n.Flag("basic")) n.Refuse("this kind of LSTM");
  const Values initial = InitialStates(n, x, kHidden, 2);
  const bool is_usual = n.Integer("activation") == kTanh && n.OptionalInput(kInputWeights) &&
                        !n.OptionalInput(kPeepholes + kForget) && !n.OptionalInput(kProjection) &&
                        !n.OptionalInput(kNormScales + kForget);
  return KeepStates(n, is_usual ? AsCoreLstm(n, x, initial) : AsLoop(n, x, initial, LstmStep),
                    kHidden);
}

Term RunRnn(const NodeContext& n, Term x) {
  constexpr int kState = 4;
  RequireFloats(n);
  return KeepStates(n, AsLoop(n, x, InitialStates(n, x, kState, 1), RnnStep), kState);
}

Term TimeFirst(const NodeContext& n, Term x) {
  return n.Flag("time_major") ? x.WithRank(3) : x.Transpose({1, 0, 2});
}

}  // namespace

Values Lstm(NodeContext& n) { return {RunLstm(n, n.Input(0).WithRank(2).Unsqueeze(0)).Squeeze(0)}; }
Values SequenceLstm(NodeContext& n) { return {TimeFirst(n, RunLstm(n, TimeFirst(n, n.Input(0))))}; }
Values Rnn(NodeContext& n) { return {RunRnn(n, n.Input(0).WithRank(2).Unsqueeze(0)).Squeeze(0)}; }
Values SequenceRnn(NodeContext& n) { return {TimeFirst(n, RunRnn(n, TimeFirst(n, n.Input(0))))}; }

}  // namespace tflite
}  // namespace vmexe
