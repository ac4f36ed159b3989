// Symbolic sizes must say what the real ones will be.

#include <map>

#include "compiler/ir/inference.h"
#include "tests/support/graphs.h"

namespace vmexe {
namespace {

TEST(Symbolic, SimplifiesToOneForm) {
  SymbolTable table;
  const Dim h = table.NewSize("h");
  const Dim w = table.NewSize("w");
  EXPECT_TRUE((h + w + 2 - 3 + 1).SameAs(w + h));
  EXPECT_TRUE(FloorDiv(h * 4 * w * 3, 12).SameAs(w * h));
  EXPECT_TRUE(Clamp(INT64_MAX, 0, h).SameAs(h));
  EXPECT_TRUE(Less(h, h + 1).Is(1));
  EXPECT_EQ(ToString(CeilDiv(CeilDiv(h, 2), 2)), "floor((h+3)/4)");
}

TEST(Symbolic, DeepExpressionsBecomeUnknown) {
  SymbolTable table;
  Dim size = table.NewSize();
  for (int i = 0; i < SymbolTable::kMaxWeight; ++i) size = Max(size, table.NewSize());
  EXPECT_TRUE(size.unknown());
}

TEST(Symbolic, SimplificationKeepsValuesAndRanges) {
  for (int round = 0; round < 3000; ++round) {
    SymbolTable table;
    Bindings symbols;
    std::vector<std::pair<Dim, Dim>> known;  // Symbolic, and real.
    for (int i = 0; i < 3; ++i) {
      known.emplace_back(i < 2 ? table.NewSize() : table.NewElement(DType::kInt8),
                         Uniform(i < 2 ? 0 : -9, 9));
      symbols[ExprOf(known.back().first)] = known.back().second.value();
    }
    const auto pick = [&] {
      const Dim constant = Uniform(-4, 6);
      return Uniform(0, 2) == 0 ? std::pair(constant, constant)
                                : known[Uniform(0, std::ssize(known) - 1)];
    };
    for (int step = 0; step < 10; ++step) {
      const auto op = Uniform(0, 8) == 0
                          ? DimOp::kOrElse
                          : static_cast<DimOp>(Uniform(0, static_cast<int>(DimOp::kEqual)));
      const auto [a, real_a] = pick();
      const auto [b, real_b] = pick();
      const Dim result = Dim::Apply(op, a, b);
      const Dim real = Dim::Apply(op, real_a, real_b);
      if (!real.known() || !IsExact(result)) continue;
      ASSERT_TRUE(Substitute(result, symbols).Is(real.value()) &&
                  RangeOf(result).min <= real.value() && real.value() <= RangeOf(result).max)
          << Name(op) << "(" << ToString(a) << ", " << ToString(b) << ") gave " << ToString(result);
      known.emplace_back(result, real);
    }
  }
}

// A call that is usually valid.
struct Sample {
  Tensors operands;
  AttributeList attributes;
  int results = 0;
};

int64_t Size() { return Uniform(0, 7) == 0 ? 0 : Uniform(1, 4); }
Ints Sizes(int64_t rank) {
  Ints sizes(rank);
  std::generate(sizes.begin(), sizes.end(), Size);
  return sizes;
}
HostTensor Any(int64_t rank) { return Noise(ShapeFrom(Sizes(rank))); }
HostTensor SomeAxes(int64_t rank) {
  Ints axes = Shuffled(rank);
  axes.resize(Uniform(0, rank));
  return Int64s(axes);
}
Attribute Axis(int64_t rank) { return {"axis", Uniform(-rank, rank - 1)}; }
Attribute Flag(const char* name) { return {name, Uniform(0, 1)}; }
Attribute Word(const char* name, const std::vector<std::string>& words) {
  return {name, words[Uniform(0, std::ssize(words) - 1)]};
}

Sample Windowed(Tensors operands, AttributeList attributes = {}) {
  attributes.insert(attributes.end(),
                    {{"strides", UniformList(2, 1, 3)},
                     {"dilations", UniformList(2, 1, 2)},
                     {"pads", UniformList(4, 0, 2)},
                     Word("padding", {"explicit", "explicit", "same_upper", "same_lower"})});
  return {std::move(operands), std::move(attributes)};
}
HostTensor Image() { return Noise({Size(), Uniform(0, 9), Uniform(0, 9), 4}); }
Sample Convolution() {
  return Windowed({Image(), Noise({2, Uniform(1, 3), Uniform(1, 3), 2, Size()})});
}

Sample InBytes(Sample sample) {
  for (int operand : {0, 1})
    sample.operands[operand] = Counting(sample.operands[operand]->shape, DType::kInt8);
  return sample;
}

Sample Recurrence(int64_t gates) {
  const int64_t units = Size();
  const int64_t directions = Uniform(1, 2);
  return {{Noise({Size(), Size(), 3}), Noise({directions, 3, gates * units}),
           Noise({directions, units, gates * units})},
          {{"direction", directions == 2 ? "both" : "forward"}}};
}

const std::map<std::string, Sample (*)()>& Samplers() {
  static const std::map<std::string, Sample (*)()> samplers = {
      {"elementwise",
       [] {
         return Sample{{Any(Uniform(0, 2)), Any(Uniform(0, 2))}, {{"chain", "add $0 $1"}}};
       }},
      {"matmul",
       [] {
         return Sample{{Any(Uniform(1, 3)), Any(Uniform(1, 3))}};
       }},
      {"reduce",
       [] {
         return Sample{{Any(3), SomeAxes(3)}, {Flag("keep_dims"), Flag("empty_means_all")}};
       }},
      {"softmax",
       [] {
         return Sample{{Any(2)}, {Axis(2)}};
       }},
      {"normalize",
       [] {
         return Sample{{Any(3)}, {Axis(3)}};
       }},
      {"conv", Convolution},
      {"conv_transpose", Convolution},
      {"conv_block",
       [] {
         return Sample{{Image(), Noise({3, 2, 4}), kAbsent, Noise({1, 1, 1, 4, Size()})},
                       {{"0.kind", "depthwise"},
                        {"0.kernel", Ints{3, 2}},
                        {"0.strides", UniformList(2, 1, 3)},
                        Word("0.padding", {"explicit", "same_upper"}),
                        {"1.kind", "conv"},
                        {"1.kernel", Ints{1, 1}}}};
       }},
      {"depthwise_conv",
       [] {
         return Windowed({Image(), Noise({Uniform(1, 3), Uniform(1, 3), 4})});
       }},
      {"pool",
       [] {
         return Windowed({Image()}, {{"kernel", UniformList(2, 1, 3)},
                                     Word("rounding", {"floor", "ceil", "ceil_inside"})});
       }},
      {"quantized_matmul",
       [] {
         return InBytes({{Any(Uniform(1, 3)), Any(Uniform(2, 3))}});
       }},
      {"quantized_conv", [] { return InBytes(Convolution()); }},
      {"quantized_depthwise_conv",
       [] {
         return InBytes(Windowed({Image(), Noise({Uniform(1, 3), Uniform(1, 3), 4})}));
       }},
      {"quantized_add",
       [] {
         const HostTensor x = Any(2);
         return InBytes({{x, x}});
       }},
      {"crop_and_resize",
       [] {
         return Sample{{Image(), Noise({2, 4}), Int64s({0, 0}), Int64s(Sizes(2))},
                       {Flag("nearest")}};
       }},
      {"dynamic_quantize",
       [] {
         return Sample{{Any(Uniform(1, 3))}, {Flag("per_row")}};
       }},
      {"lstm", [] { return Recurrence(kLstmGates); }},
      {"gru", [] { return Recurrence(kGruGates); }},
      {"shape_of", [] { return Sample{{Any(Uniform(0, 3))}}; }},
      {"reshape",
       [] {
         return Sample{{Any(Uniform(1, 3)), Int64s({Uniform(-1, 2), Coin() ? -1 : Size()})},
                       {Flag("zero_copies")}};
       }},
      {"squeeze",
       [] {
         return Sample{{Noise({1, Size(), 1}), Coin() ? kAbsent : SomeAxes(3)}};
       }},
      {"unsqueeze",
       [] {
         return Sample{{Any(2), SomeAxes(3)}};
       }},
      {"transpose",
       [] {
         return Sample{{Any(3)}, {{"permutation", Shuffled(3)}}};
       }},
      {"slice",
       [] {
         const auto bound = [] {
           return Int64s({Uniform(-6, 6), OneOf({INT64_MIN, INT64_MAX, -1, 2})});
         };
         return Sample{{Any(2), bound(), bound(), Int64s(Shuffled(2)),
                        Int64s({OneOf({1, 2, -1, -3}), OneOf({1, -1})})},
                       {Word("mode", {"end", "end_clamping_begin", "size"})}};
       }},
      {"concat",
       [] {
         return Sample{{Any(2), Any(2)}, {Axis(2)}};
       }},
      {"split",
       [] {
         return Sample{{Any(2), Coin() ? kAbsent : Int64s(Sizes(2))}, {Axis(2)}, 2};
       }},
      {"append",
       [] {
         return Sample{{Any(2), Any(1)}};
       }},
      {"expand",
       [] {
         return Sample{{Any(Uniform(0, 2)), Int64s(Sizes(Uniform(0, 2)))}};
       }},
      {"tile",
       [] {
         return Sample{{Any(2), Int64s(Sizes(2))}};
       }},
      {"pad",
       [] {
         return Sample{{Any(2), Int64s(UniformList(4, -1, 2))},
                       {Word("mode", {"constant", "edge"})}};
       }},
      {"gather",
       [] {
         return Sample{{Any(2), Int64s(UniformList(Size(), -1, 0))}, {Axis(2)}};
       }},
      {"scatter_nd",
       [] {
         return Sample{{Noise({Size(), 2}), Int64s({0}), Noise({2})}};
       }},
      {"range",
       [] {
         return Sample{
             {Int64s({Uniform(-5, 5)}), Int64s({Uniform(-5, 5)}), Int64s({Uniform(-3, 3)})}};
       }},
      {"resize",
       [] {
         return Coin() ? Sample{{Any(2), Vector({2, Coin() ? 1 : 0.6})}}
                       : Sample{{Any(2), kAbsent, Int64s(Sizes(2))},
                                {Word("aspect_ratio", {"stretch", "not_larger", "not_smaller"})}};
       }},
      {"top_k",
       [] {
         return Sample{{Any(2), Int64s({Size()})}, {Axis(2)}};
       }},
      {"adaptive_pool",
       [] {
         return Sample{{Image(), Int64s(Sizes(2))}};
       }},
      {"attention",
       [] {
         const int64_t keys = Size();
         return Sample{{Noise({OneOf({1, 2}), Size(), 3}), Noise({2, 3, keys}),
                        Noise({OneOf({1, 2}), keys, Size()}), Coin() ? kAbsent : Noise({1, keys})},
                       {Flag("heads_inside")}};
       }},
      {"cumulate",
       [] {
         return Sample{{Any(2), Int64s({Uniform(-2, 1)})}};
       }},
      {"determinant",
       [] {
         return Sample{{Noise({Size(), 2, 2})}};
       }},
      {"fourier",
       [] {
         return Sample{{Noise({Size(), Size(), Size(), 2})}};
       }},
      {"random",
       [] {
         return Sample{{Int64s(Sizes(2))}, {{"seeded", 1}}};
       }},
      {"window_positions",
       [] {
         return Windowed({Image(), Int64s(UniformList(2, 1, 3))});
       }},
      {"require",
       [] {
         return Sample{{Any(2), Single(1, DType::kBool)}};
       }},
      {"gather_elements",
       [] {
         return Sample{{Any(1), Int64s(UniformList(Size(), -1, 0))}};
       }},
      {"gather_nd",
       [] {
         return Sample{{Any(3), Int64s(UniformList(Uniform(0, 2), -1, 0))}};
       }},
      {"scatter_elements",
       [] {
         return Sample{{Any(1), Int64s({0, -1}), Noise({2})}, {Word("update", {"replace", "add"})}};
       }},
      {"sample",
       [] {
         return Sample{{Noise({1, Size(), Size(), Size()}), Noise({1, Size(), 2}, -9, 9)},
                       {Word("outside", {"zeros", "edge", "reflect"})}};
       }},
      {"roi_pool",
       [] {
         return Sample{{Image(), Noise({1, 4}, -9, 9), Int64s({0})},
                       {{"height", Size()}, {"width", Size()}}};
       }},
      {"unique",
       [] {
         return Sample{{Any(2)}, {Flag("sorted")}};
       }},
      {"ensure_shape",
       [] {
         return Sample{{Any(2)}, {{"sizes", UniformList(2, -1, 2)}}};
       }},
      {"valid_rows",
       [] {
         return Sample{{Any(3), Single(0)}};
       }},
      {"suppress_rows",
       [] {
         return Sample{{Noise({1, Size(), 6}), Int64s({Size()}), Int64s({2}), Single(0.5)}};
       }},
      {"pick_rows",
       [] {
         return Sample{{Noise({1, 2, Size()}), Make(DType::kInt32, {1, 2}, {-1, 0})},
                       {Flag("pack")}};
       }},
      {"non_zero",
       [] {
         return Sample{{Make(DType::kBool, {1, 2}, {1, static_cast<double>(Coin())})}};
       }},
      {"non_max_suppression",
       [] {
         return Sample{{Noise({1, 3, 4}), Noise({1, Size(), 3}), Int64s({Size()})}};
       }},
  };
  return samplers;
}

// Hides a random part of what is known of an operand behind symbols.
ir::Value Disguise(const HostTensor& tensor, SymbolTable& table, Bindings& symbols) {
  ir::Value value = {.type = {tensor.dtype, Dims(tensor.shape.begin(), tensor.shape.end())}};
  const auto hide = [&](Dim& dim, Dim symbol) {
    symbols[ExprOf(symbol)] = dim.value();
    dim = symbol;
  };
  if (tensor.dtype == DType::kInt64) {
    value.type.elements.emplace(tensor.as<int64_t>(), tensor.as<int64_t>() + tensor.count());
    for (Dim& element : *value.type.elements) {
      const bool could_be_size = element.value() >= 0 && element.value() <= kMaxElements;
      if (Uniform(0, 2) == 0) {
        hide(element, could_be_size && Coin() ? table.NewSize() : table.NewElement(tensor.dtype));
      }
    }
  } else if (Uniform(0, 3) == 0) {
    value.constant = tensor;
  } else if (Uniform(0, 7) == 0) {
    value.type.shape.reset();
  } else {
    for (Dim& size : *value.type.shape) {
      if (Coin()) hide(size, table.NewSize());
    }
  }
  return value;
}

class EachOperator : public testing::TestWithParam<const Operator*> {};
INSTANTIATE_TEST_SUITE_P(Inference, EachOperator, testing::ValuesIn(AllOperators()),
                         [](const auto& info) { return info.param->name; });

TEST_P(EachOperator, SubstitutionGivesTheRunTimeShape) {
  const Operator& op = *GetParam();
  ASSERT_TRUE(Samplers().contains(op.name)) << "a new operator needs a sampler";
  int compared = 0;
  for (int round = 0; round < 600; ++round) {
    const Sample sample = Samplers().at(op.name)();
    const AttrsPtr attrs = Must(op.read_attrs(sample.attributes));
    const auto real = TryCall(op, attrs.get(), sample.operands, sample.results);
    if (!real.ok()) continue;
    SymbolTable table;
    Bindings symbols;
    std::deque<ir::Value> values;
    ir::Values operands;
    for (const std::optional<HostTensor>& operand : sample.operands) {
      operands.push_back(operand ? &values.emplace_back(Disguise(*operand, table, symbols))
                                 : nullptr);
    }
    const auto inferred =
        Must(ir::InferShapes(op, attrs.get(), operands, static_cast<int>(real->size())));
    for (size_t i = 0; i < real->size(); ++i) {
      if (!inferred[i]) continue;
      const Shape& shape = (*real)[i].shape;
      ASSERT_EQ(inferred[i]->size(), shape.rank());
      for (int axis = 0; axis < shape.rank(); ++axis) {
        const Dim size = (*inferred[i])[axis];
        if (!IsExact(size)) continue;
        ASSERT_TRUE(Substitute(size, symbols).Is(shape[axis]))
            << ToString(*inferred[i]) << " is not " << ToString(shape);
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 100);
}

}  // namespace
}  // namespace vmexe
