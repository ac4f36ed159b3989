// Attention, its positional encoding and its caches.

#include <cmath>
#include <limits>

#include "compiler/frontends/onnx/operator_table.h"

namespace vmexe {
namespace onnx {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

// From [batch, length, heads * size] to [batch, length, heads, size].
Term SplitHeads(Term x, int64_t heads) {
  return x.Reshape({x.Size(0), x.Size(1), heads, x.Size(2) / heads});
}

Term JoinHeads(Term x) { return x.Reshape({x.Size(0), x.Size(1), x.Size(2) * x.Size(3)}); }

// Repeats each head, until the axis has `heads` of them.
Term RepeatHeads(Term x, int64_t axis, Term heads) {
  const Term copies = x.Unsqueeze(axis + 1).Expand(
      {x.Sizes(0, axis + 1), heads / x.Size(axis), x.SizesAfter(axis)});
  return copies.Reshape({x.Sizes(0, axis), heads, x.SizesAfter(axis)});
}

// What is added to the scores, or null.
Term AttentionBias(NodeContext& n, Term q, Term k) {
  const Term zero = q.Number(0);
  Term bias = n.OptionalInput(3);
  if (bias) {
    bias = bias.dtype() == DType::kBool ? bias.Where(zero, kMasked) : bias.As(q.dtype());
    bias = bias.Pad(-1, 0, Max(k.Size(2) - bias.Size(-1), 0), kMasked);
  }
  const auto allow = [&](Term allowed) { bias = allowed.Where(bias ? bias : zero, kMasked); };

  const Term keys = k.Size(2).Iota();
  Term queries = q.Size(2).Iota().Unsqueeze(1);
  if (n.OptionalInput(4)) queries = queries + n.Input(4).Size(2);
  if (n.OptionalInput(6)) {
    const Term valid = n.Input(6).Reshape({-1, 1, 1, 1});
    allow(keys < valid);
    if (!n.OptionalInput(4)) queries = queries + (valid - q.Size(2));
  }
  if (n.Flag("is_causal")) allow(keys <= queries);
  if (const int64_t left = n.Integer("left_window_size", -1); left >= 0)
    allow(queries - keys <= left);
  if (const int64_t right = n.Integer("right_window_size", -1); right >= 0)
    allow(keys - queries <= right);
  return bias;
}

Values Attention(NodeContext& n) {
  const bool packed = n.RankOf(n.Input(0)) == 3;
  const int64_t key_heads = n.Integer("kv_num_heads", packed ? std::nullopt : std::optional(0));
  const int64_t query_heads = n.Integer("q_num_heads", packed ? std::nullopt : std::optional(0));
  const auto heads_first = [&](int index, int64_t heads) {
    return packed ? SplitHeads(n.Input(index), heads).Transpose({0, 2, 1, 3})
                  : n.Input(index).WithRank(4);
  };
  const auto with_past = [&](int index) {
    const Term current = heads_first(index, key_heads);
    return n.OptionalInput(index + 3) ? n.Input(index + 3).Concat(2, {current}) : current;
  };
  const Term q = heads_first(0, query_heads);
  const Term k = with_past(1);
  const Term v = with_past(2);

  const Term scale =
      n.Has("scale") ? q.Number(n.Real("scale", 0)) : 1 / Sqrt(q.Size(3).Reshape({}).As(q.dtype()));
  const Term scores = q.MatMul(RepeatHeads(k, 1, q.Size(1)).Transpose({0, 1, 3, 2})) * scale;
  const float cap = n.Real("softcap", 0);
  const Term capped = cap > 0 ? Tanh(scores / cap) * cap : scores;
  const Term bias = AttentionBias(n, q, k);
  const Term biased = bias ? capped + bias : capped;
  const DType precision = std::max(n.Type("softmax_precision", q.dtype()), q.dtype());
  const Term weights = biased.As(precision).Invoke(ops::kSoftmax).As(q.dtype());
  const auto zero_masked_rows = [&](Term x) {
    return bias ? bias.Reduce(Reduction::kMax, -1).Equals(kMasked).Where(0, x) : x;
  };
  const Term y = zero_masked_rows(weights.MatMul(RepeatHeads(v.As(q.dtype()), 1, q.Size(1))));

  n.SetResultType(2, n.DeclaredType(2));
  Values results = {packed ? JoinHeads(y.Transpose({0, 2, 1, 3})) : y, k, v};
  const int64_t shown = n.Integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) n.Refuse(absl::StrCat("qk_matmul_output_mode=", shown));
  if (n.Wants(3))
    results.push_back(Values{scores, capped, biased, zero_masked_rows(weights)}[shown & 3]);
  return results;
}

Values RotaryEmbedding(NodeContext& n) {
  const bool packed = n.RankOf(n.Input(0)) == 3;
  const int64_t heads = n.Integer("num_heads", packed ? std::nullopt : std::optional(0));
  const Term x = packed ? SplitHeads(n.Input(0), heads) : n.Input(0).WithRank(4);
  const auto angles = [&](int index) {
    return (n.OptionalInput(3) ? n.Input(index).Gather(0, n.Input(3)) : n.Input(index))
        .Unsqueeze(packed ? 2 : 1);
  };
  const int64_t rotated = n.Integer("rotary_embedding_dim", 0);
  const Term end = rotated > 0 ? Join(n.builder(), {rotated}) : x.Size(3);
  const bool interleaved = n.Flag("interleaved");
  const Term first = interleaved ? x.Slice(3, 0, end, 2) : x.Slice(3, 0, end / 2);
  const Term second = interleaved ? x.Slice(3, 1, end, 2) : x.Slice(3, end / 2, end);
  const Term real = angles(1) * first - angles(2) * second;
  const Term imaginary = angles(2) * first + angles(1) * second;
  Term y = interleaved
               ? real.Unsqueeze(4).Concat(4, {imaginary.Unsqueeze(4)}).Reshape({x.Sizes(0, 3), end})
               : real.Concat(3, {imaginary});
  if (rotated > 0) y = y.Concat(3, {x.Slice(3, end)});
  return {packed ? JoinHeads(y) : y};
}

Values LinearAttention(NodeContext& n) {
  n.Ignore("chunk_size");  // It is only a hint.
  const int rule = n.Choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool decays = rule <= 1;
  const bool corrects = rule % 2 == 0;
  const int64_t key_heads = n.Integer("kv_num_heads");
  const int64_t query_heads = n.Integer("q_num_heads");
  const int64_t listed_heads = n.Integer("v_num_heads", 0);
  const int64_t state_heads = listed_heads > 0 ? listed_heads : key_heads;
  const auto split = [&](int index, int64_t heads) {
    return SplitHeads(n.Input(index).WithRank(3).As(DType::kFloat32), heads);
  };
  const auto repeated = [&](Term x, int64_t heads) {
    return RepeatHeads(x, 2, Join(n.builder(), {heads}));
  };

  const int64_t output_heads = std::max(query_heads, state_heads);
  const Term q = repeated(split(0, query_heads), output_heads);
  const Term k = repeated(split(1, key_heads), state_heads);
  const Term v = split(2, state_heads);
  // The queries that read one state are the rows of one product.
  const Term queries = q.Reshape({k.Sizes(0, 3), q.Size(2) / k.Size(2), q.Size(3)});
  const Term decay = decays ? Exp(split(4, state_heads)).Unsqueeze(4) : n.With(nullptr);
  const Term rate =
      corrects ? n.Input(5).As(DType::kFloat32).Unsqueeze(3).Unsqueeze(4) : n.With(nullptr);
  const Term state_sizes = Join(n.builder(), {k.Size(0), k.Sizes(2), v.Size(3)});
  const Term initial =
      n.OptionalInput(3) ? n.Input(3).As(DType::kFloat32) : v.Number(0).Expand({state_sizes});

  const Values results = Repeat(q.Size(1), {initial}, [&](Term t, const Values& carried) {
    const Term key = k.Gather(1, t);
    Term state = decays ? n.With(carried[0]) * decay.Gather(1, t) : n.With(carried[0]);
    Term value = v.Gather(1, t).Unsqueeze(2);
    if (corrects) value = rate.Gather(1, t) * (value - key.Unsqueeze(2).MatMul(state));
    state = state + key.Unsqueeze(3) * value;
    Values next = {state, queries.Gather(1, t).MatMul(state)};
    if (n.Wants(2)) next.push_back(state);
    return next;
  });
  if (!n.builder().status().ok()) return {};

  const float given = n.Real("scale", 0);
  const Term scale = given != 0 ? v.Number(given) : 1 / Sqrt(k.Size(3).As(DType::kFloat32));
  const Term y = n.With(results[1])
                     .Reshape({q.Size(1), q.Size(0), v.Size(3) * output_heads})
                     .Transpose({1, 0, 2}) *
                 scale;
  for (int output : {1, 2}) n.SetResultType(output, n.DeclaredType(n.OptionalInput(3) ? 3 : 0));
  if (!n.Wants(2)) return {y, results[0]};
  return {y, results[0],
          n.With(results[2]).Reshape({q.Size(1), state_sizes}).Transpose({1, 0, 2, 3, 4})};
}

Values TensorScatter(NodeContext& n) {
  const Term cache = n.Input(0);
  const Term update = n.Input(1);
  const int64_t axis = n.Integer("axis", -2);
  Term places = update.Size(axis).Iota().Along(update, axis);
  if (n.OptionalInput(2)) places = places + n.Input(2).Along(update, 0);
  if (n.Choice("mode", {"linear", "circular"}) == 1) places = places % cache.Size(axis);
  return {
      cache.Invoke(ops::kScatterElements, {places.Expand({update.Sizes()}), update}, {{}, axis})};
}

constexpr OperatorEntry kOperators[] = {
    {"Attention", Attention, Halves::kWidened, "An input of unknown rank"},
    {"LinearAttention", LinearAttention},
    {"RotaryEmbedding", RotaryEmbedding, Halves::kWidened, "An input of unknown rank"},
    {"TensorScatter", TensorScatter, Halves::kKept},
};

}  // namespace

OperatorEntries AttentionOperators() { return kOperators; }

}  // namespace onnx
}  // namespace vmexe
