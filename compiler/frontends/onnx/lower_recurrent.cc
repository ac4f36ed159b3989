// RNN, GRU and LSTM. The usual forms of the last two are core operators, and the
// rest are loops.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "compiler/frontends/activations.h"
#include "compiler/frontends/onnx/operator_table.h"
#include "compiler/frontends/onnx/quantized.h"

namespace vmexe {
namespace onnx {
namespace {

using Activation = std::function<Term(Term)>;

// Each takes the next alpha and beta only if it has a use for them.
class ActivationReader {
 public:
  explicit ActivationReader(NodeContext& n)
      : n_(n), alphas_(n.Reals("activation_alpha")), betas_(n.Reals("activation_beta")) {}

  Activation Read(const std::string& name) {
    if (name == "sigmoid") return ir::Sigmoid;
    if (name == "tanh") return ir::Tanh;
    if (name == "softsign") return Softsign;
    if (name == "relu") return [](Term x) { return x.Apply(Fn::kRelu); };
    if (name == "softplus") return [](Term x) { return x.Apply(Fn::kSoftplus); };
    if (name == "elu") return [a = Next(alphas_, 1)](Term x) { return Elu(x, a); };
    if (name == "thresholdedrelu")
      return [a = Next(alphas_, 1)](Term x) { return ThresholdedRelu(x, a); };
    if (name == "leakyrelu")
      return [a = Next(alphas_, 0.01f)](Term x) { return x.Apply(Fn::kLeakyRelu, {a}); };
    if (name == "affine")
      return [a = Next(alphas_, 1), b = Next(betas_, 0)](Term x) { return x * a + b; };
    if (name == "scaledtanh")
      return [a = Next(alphas_, 1), b = Next(betas_, 1)](Term x) { return Tanh(x * b) * a; };
    if (name != "hardsigmoid") n_.Refuse(absl::StrCat("the activation '", name, "'"));
    return
        [a = Next(alphas_, 0.2f), b = Next(betas_, 0.5f)](Term x) { return HardSigmoid(x, a, b); };
  }

 private:
  static float Next(std::vector<float>& list, float fallback) {
    if (list.empty()) return fallback;
    const float first = list.front();
    list.erase(list.begin());
    return first;
  }

  NodeContext& n_;
  std::vector<float> alphas_;
  std::vector<float> betas_;
};

enum class Cell { kRnn, kGru, kLstm };

class RecurrentLayer {
 public:
  RecurrentLayer(NodeContext& n, Cell cell)
      : n_(n),
        cell_(cell),
        direction_(n.Choice<Direction>("direction", {"forward", "reverse", "bidirectional"})),
        batch_first_(n.Flag("layout")),
        reset_after_product_(cell == Cell::kGru && n.Flag("linear_before_reset")),
        couples_gates_(cell == Cell::kLstm && n.Flag("input_forget")),
        clip_(n.Real("clip", 0)) {
    n.Ignore("hidden_size");  // The weights say the same.
    const std::vector<std::string> defaults[] = {
        {"tanh"}, {"sigmoid", "tanh"}, {"sigmoid", "tanh", "tanh"}};
    const std::vector<std::string>& usual = defaults[static_cast<int>(cell)];
    const Attribute* given = n.Take("activations", Attribute::TEXTS);
    ActivationReader reader(n);
    for (size_t i = 0; i < directions() * usual.size(); ++i) {
      const std::string& fallback = usual[i % usual.size()];
      const int place = static_cast<int>(i);
      const std::string name = given != nullptr && place < given->texts_size()
                                   ? absl::AsciiStrToLower(given->texts(place))
                                   : fallback;
      has_usual_activations_ &= name == fallback;
      activations_.push_back(reader.Read(name));
    }
  }

  // The weights are as the core operators take them.
  Values Lower(Term input_weights, Term hidden_weights) {
    operands_ = {TimeFirst(n_.Input(0)), input_weights,       hidden_weights,
                 n_.OptionalInput(3),    n_.OptionalInput(4), TimeFirst(n_.OptionalInput(5))};
    if (cell_ == Cell::kLstm) operands_.push_back(TimeFirst(n_.OptionalInput(6)));
    const bool is_usual = cell_ != Cell::kRnn && has_usual_activations_ && clip_ == 0 &&
                          !couples_gates_ && !Peepholes() && n_.Input(0).dtype() == DType::kFloat32;
    Values results =
        !is_usual ? AsLoops()
        : cell_ == Cell::kLstm
            ? n_.builder().InvokeAll(ops::kLstm, operands_, {{direction_}}, 3)
            : n_.builder().InvokeAll(ops::kGru, operands_, {{direction_}, reset_after_product_}, 2);
    for (size_t i = 0; batch_first_ && i < results.size(); ++i) {
      results[i] =
          i == 0 ? n_.With(results[i]).Transpose({2, 0, 1, 3}) : TimeFirst(n_.With(results[i]));
    }
    return results;
  }

 private:
  using Attrs = RecurrentAttrs;

  size_t directions() const { return direction_ == Direction::kBoth ? 2 : 1; }
  Term TimeFirst(Term x) const { return batch_first_ && x ? x.Transpose({1, 0, 2}) : x; }
  Term Operand(int index) const { return n_.With(operands_[index]); }
  Term Peepholes() const { return cell_ == Cell::kLstm ? n_.OptionalInput(7) : n_.With(nullptr); }

  Values AsLoops() const {
    Values results = RunDirection(0);
    if (directions() == 1) return results;
    const Values backward = RunDirection(1);
    for (size_t i = 0; i < results.size() && i < backward.size(); ++i)
      results[i] = n_.With(results[i]).Concat(i == 0 ? 1 : 0, {backward[i]});
    return results;
  }

  Values RunDirection(int64_t direction) const {
    const bool reverse = direction_ == Direction::kReverse || direction == 1;
    const Term x = Operand(Attrs::kData).WithRank(3);
    const Term steps = x.Size(0).Reshape({});
    const Term lengths =
        Operand(Attrs::kLengths) ? Operand(Attrs::kLengths).As(DType::kInt64).Unsqueeze(1) : steps;
    const Term from_inputs = Project(x, Attrs::kInputWeights, direction);
    const Term zeros = x.Number(0).Expand({x.Size(1), Operand(Attrs::kHiddenWeights).Size(1)});
    Values initial;
    for (int state = Attrs::kHidden; state < std::ssize(operands_); ++state) {
      initial.push_back(Operand(state) ? Operand(state).Gather(0, direction) : zeros);
    }
    const Values finals = Repeat(steps, initial, [&](Term trip, const Values& state) {
      const Term step = reverse ? steps - 1 - trip : trip;
      Values next = Step(from_inputs.Gather(0, step), state, direction);
      const Term is_live = step < lengths;
      const Term output = is_live.Where(next[0], 0);
      for (size_t i = 0; i < state.size(); ++i) next[i] = is_live.Where(next[i], state[i]);
      next.push_back(output);
      return next;
    });
    const Term outputs = n_.With(finals.back()).Reshape({steps, 1, zeros.Sizes()});
    Values results = {reverse ? outputs.Reverse(0) : outputs};
    const Term has_steps = Operand(Attrs::kLengths) ? lengths > 0 : lengths >= 0;
    for (size_t i = 0; i < initial.size(); ++i)
      results.push_back(has_steps.Where(finals[i], 0).Unsqueeze(0));
    return results;
  }

  // For all gates at once, with the half of the bias that belongs to the weights.
  Term Project(Term x, int weights, int64_t direction) const {
    const Term product = x.MatMul(Operand(weights).Gather(0, direction));
    if (!Operand(Attrs::kBias)) return product;
    return product + Operand(Attrs::kBias)
                         .Gather(0, direction)
                         .Reshape({2, -1})
                         .Gather(0, weights - Attrs::kInputWeights);
  }

  Values Step(Term from_input, const Values& state, int64_t direction) const {
    const Term hidden = n_.With(state[0]);
    const Term from_hidden = Project(hidden, Attrs::kHiddenWeights, direction);
    const auto gate = [&](Term gates, int index) {
      return gates.Slice(-1, hidden.Size(1) * index, hidden.Size(1) * (index + 1));
    };
    const auto sum = [&](int index) { return gate(from_input, index) + gate(from_hidden, index); };
    const Activation* own = &activations_[direction * activations_.size() / directions()];
    const auto activate = [&](int index, Term x) {
      return own[index](clip_ > 0 ? Clip(x, -clip_, clip_) : x);
    };
    if (cell_ == Cell::kRnn) return {activate(0, sum(0))};
    if (cell_ == Cell::kGru) {
      const Term update = activate(0, sum(0));
      const Term reset = activate(0, sum(1));
      const Term recalled =
          reset_after_product_ ? reset * gate(from_hidden, 2)
                               : gate(Project(reset * hidden, Attrs::kHiddenWeights, direction), 2);
      return {(1 - update) * activate(1, gate(from_input, 2) + recalled) + update * hidden};
    }
    const auto peeping = [&](int index, Term cell) {
      return activate(0, Peepholes()
                             ? sum(index) + gate(Peepholes().Gather(0, direction), index) * cell
                             : sum(index));
    };
    const Term old_cell = n_.With(state[1]);
    const Term input = peeping(0, old_cell);
    const Term cell = (couples_gates_ ? 1 - input : peeping(2, old_cell)) * old_cell +
                      input * activate(1, sum(3));
    return {peeping(1, cell) * own[2](cell), cell};
  }

  NodeContext& n_;
  Cell cell_;
  Direction direction_;
  bool batch_first_;
  bool reset_after_product_;
  bool couples_gates_;
  float clip_;
  bool has_usual_activations_ = true;
  std::vector<Activation> activations_;  // Direction by direction.
  Values operands_;                      // As the core operators take them.
};

template <Cell kCell>
Values Recurrent(NodeContext& n) {
  return RecurrentLayer(n, kCell).Lower(n.Input(1).Transpose({0, 2, 1}),
                                        n.Input(2).Transpose({0, 2, 1}));
}

// The parameters are one for each direction, or for each of its columns too.
Values DynamicQuantizeLstm(NodeContext& n) {
  const auto weights = [&](int index, int scale) {
    const auto spread = [&](int parameter) {
      return n.Input(parameter).Reshape({n.Input(index).Size(0), 1, -1});
    };
    return Dequantize(n.Input(index), spread(scale), spread(scale + 1));
  };
  return RecurrentLayer(n, Cell::kLstm).Lower(weights(1, 8), weights(2, 10));
}

constexpr OperatorEntry kOperators[] = {
    {"GRU", Recurrent<Cell::kGru>},
    {"LSTM", Recurrent<Cell::kLstm>},
    {"RNN", Recurrent<Cell::kRnn>},
    {"com.microsoft.DynamicQuantizeLSTM", DynamicQuantizeLstm},
};

}  // namespace

OperatorEntries RecurrentOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
