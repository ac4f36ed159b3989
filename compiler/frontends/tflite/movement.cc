// The operators that move elements, where they differ from TensorFlow's.

#include "compiler/frontends/tf_family/lowerings.h"
#include "compiler/frontends/tflite/lowerings.h"

namespace vmexe {
namespace tflite {
namespace {

// Quantized tensors are padded with their zero point.
Values WithFiller(const NodeContext& n, const char* name, int place) {
  Values inputs;
  for (int i = 0; i <= place; ++i) inputs.push_back(n.OptionalInput(i));
  if (inputs[place] == nullptr && NodeContext::IsQuantized(n.OutputTensor()))
    inputs[place] = n.Input(0).Number(n.StepOf(n.OutputTensor()).zero_point);
  return tf_family::LoweringNamed(name)(Operation(n.builder(), inputs, {}, 1));
}

}  // namespace

Values Reshape(NodeContext& n) {
  const Term listed = n.OptionalInput(1);
  if (listed && IsInteger(listed.dtype()) && (!listed->type.shape || listed->type.HasRank(1)))
    return {n.Input(0).Reshape({listed})};
  std::vector<int64_t> sizes = n.Integers("sizes");
  if (sizes == std::vector<int64_t>{0}) sizes.clear();  // As old converters wrote a scalar.
  return {n.Input(0).Reshape({n.List(sizes)})};
}

Values Concatenation(NodeContext& n) {
  if (n.Integer("activation") != 0) n.Refuse("a fused activation");
  Values parts = n.Inputs();
  for (int i = 0; i < std::ssize(parts) && NodeContext::IsQuantized(n.OutputTensor()); ++i) {
    if (n.InputTensor(i).quantization != n.OutputTensor().quantization)
      parts[i] = n.AsOutput(n.RealInput(i));
  }
  return {n.builder().Invoke(ops::kConcat, parts, {n.Integer("axis")})};
}

Values Pad(NodeContext& n) { return WithFiller(n, "Pad", 2); }
Values SpaceToBatch(NodeContext& n) { return WithFiller(n, "SpaceToBatchND", 3); }

Values StridedSlice(NodeContext& n) {
  return {tf_family::StridedSlice(n, n.Flag("offset") ? n.Input(1) + n.Input(2) : n.Input(2),
                                  /*shrinks_at_masked_begin=*/true)};
}

// Only the rows that are looked up are dequantized.
Values EmbeddingLookup(NodeContext& n) {
  const Term rows = n.Input(1).Gather(0, n.Input(0));
  if (!NodeContext::IsQuantized(n.InputTensor(1)) || n.OutputType() != DType::kFloat32)
    return {rows};
  const Quantization& q = n.InputTensor(1).quantization;
  if (q.axis != 0) n.Refuse(absl::StrCat("quantizing the table along axis ", q.axis));
  const auto of_rows = [&]<typename T>(const std::vector<T>& list) {
    const Term all =
        n.With(n.builder().Constant(HostTensor::Of<T>(DType::kFloat32, {std::ssize(list)}, list)));
    return list.size() == 1 ? all : all.Gather(0, n.Input(0)).Along(rows, 0);
  };
  return {rows.Dequantize(of_rows(q.scales), of_rows(q.zero_points))};
}

Values DynamicUpdateSlice(NodeContext& n) {
  const Term x = n.Input(0);
  const Term update = n.Input(1);
  const Term starts = Clip(n.Input(2).As(DType::kInt64), 0, x.Sizes() - update.Sizes());
  Term places = starts.Number(0);
  for (int axis = 0; axis < n.LengthOf(starts); ++axis) {
    places = places * x.Size(axis) +
             (update.Size(axis).Iota() + starts.Gather(0, axis)).Along(update, axis);
  }
  return {x.Require(update.Sizes() <= x.Sizes(), "the update is larger than the tensor")
              .Flat()
              .Invoke(ops::kScatterElements, {places.Flat(), update.Flat()})
              .Reshape({x.Sizes()})};
}

}  // namespace tflite
}  // namespace vmexe
