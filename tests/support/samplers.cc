#include "tests/support/samplers.h"

#include <algorithm>

namespace vmexe {
namespace {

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

}  // namespace

const std::map<std::string, Sample (*)()>& Samplers() {
  static const std::map<std::string, Sample (*)()> samplers = {
      {"elementwise",
       [] { return Sample{{Any(Uniform(0, 2)), Any(Uniform(0, 2))}, {{"chain", "add $0 $1"}}}; }},
      {"matmul", [] { return Sample{{Any(Uniform(1, 3)), Any(Uniform(1, 3))}}; }},
      {"reduce",
       [] { return Sample{{Any(3), SomeAxes(3)}, {Flag("keep_dims"), Flag("empty_means_all")}}; }},
      {"softmax", [] { return Sample{{Any(2)}, {Axis(2)}}; }},
      {"normalize", [] { return Sample{{Any(3)}, {Axis(3)}}; }},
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
       [] { return Windowed({Image(), Noise({Uniform(1, 3), Uniform(1, 3), 4})}); }},
      {"pool",
       [] {
         return Windowed({Image()}, {{"kernel", UniformList(2, 1, 3)},
                                     Word("rounding", {"floor", "ceil", "ceil_inside"})});
       }},
      {"quantized_matmul", [] { return InBytes({{Any(Uniform(1, 3)), Any(Uniform(2, 3))}}); }},
      {"quantized_conv", [] { return InBytes(Convolution()); }},
      {"quantized_depthwise_conv",
       [] { return InBytes(Windowed({Image(), Noise({Uniform(1, 3), Uniform(1, 3), 4})})); }},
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
      {"dynamic_quantize", [] { return Sample{{Any(Uniform(1, 3))}, {Flag("per_row")}}; }},
      {"lstm", [] { return Recurrence(kLstmGates); }},
      {"gru", [] { return Recurrence(kGruGates); }},
      {"shape_of", [] { return Sample{{Any(Uniform(0, 3))}}; }},
      {"reshape",
       [] {
         return Sample{{Any(Uniform(1, 3)), Int64s({Uniform(-1, 2), Coin() ? -1 : Size()})},
                       {Flag("zero_copies")}};
       }},
      {"squeeze", [] { return Sample{{Noise({1, Size(), 1}), Coin() ? kAbsent : SomeAxes(3)}}; }},
      {"unsqueeze", [] { return Sample{{Any(2), SomeAxes(3)}}; }},
      {"transpose", [] { return Sample{{Any(3)}, {{"permutation", Shuffled(3)}}}; }},
      {"slice",
       [] {
         const auto bound = [] {
           return Int64s({Uniform(-6, 6), OneOf({INT64_MIN, INT64_MAX, -1, 2})});
         };
         return Sample{{Any(2), bound(), bound(), Int64s(Shuffled(2)),
                        Int64s({OneOf({1, 2, -1, -3}), OneOf({1, -1})})},
                       {Word("mode", {"end", "end_clamping_begin", "size"})}};
       }},
      {"concat", [] { return Sample{{Any(2), Any(2)}, {Axis(2)}}; }},
      {"split", [] { return Sample{{Any(2), Coin() ? kAbsent : Int64s(Sizes(2))}, {Axis(2)}, 2}; }},
      {"append", [] { return Sample{{Any(2), Any(1)}}; }},
      {"expand", [] { return Sample{{Any(Uniform(0, 2)), Int64s(Sizes(Uniform(0, 2)))}}; }},
      {"tile", [] { return Sample{{Any(2), Int64s(Sizes(2))}}; }},
      {"pad",
       [] {
         return Sample{{Any(2), Int64s(UniformList(4, -1, 2))},
                       {Word("mode", {"constant", "edge"})}};
       }},
      {"gather", [] { return Sample{{Any(2), Int64s(UniformList(Size(), -1, 0))}, {Axis(2)}}; }},
      {"scatter_nd", [] { return Sample{{Noise({Size(), 2}), Int64s({0}), Noise({2})}}; }},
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
      {"top_k", [] { return Sample{{Any(2), Int64s({Size()})}, {Axis(2)}}; }},
      {"adaptive_pool", [] { return Sample{{Image(), Int64s(Sizes(2))}}; }},
      {"attention",
       [] {
         const int64_t keys = Size();
         return Sample{{Noise({OneOf({1, 2}), Size(), 3}), Noise({2, 3, keys}),
                        Noise({OneOf({1, 2}), keys, Size()}), Coin() ? kAbsent : Noise({1, keys})},
                       {Flag("heads_inside")}};
       }},
      {"cumulate", [] { return Sample{{Any(2), Int64s({Uniform(-2, 1)})}}; }},
      {"determinant", [] { return Sample{{Noise({Size(), 2, 2})}}; }},
      {"fourier", [] { return Sample{{Noise({Size(), Size(), Size(), 2})}}; }},
      {"random", [] { return Sample{{Int64s(Sizes(2))}, {{"seeded", 1}}}; }},
      {"window_positions", [] { return Windowed({Image(), Int64s(UniformList(2, 1, 3))}); }},
      {"require", [] { return Sample{{Any(2), Single(1, DType::kBool)}}; }},
      {"gather_elements", [] { return Sample{{Any(1), Int64s(UniformList(Size(), -1, 0))}}; }},
      {"gather_nd", [] { return Sample{{Any(3), Int64s(UniformList(Uniform(0, 2), -1, 0))}}; }},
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
      {"unique", [] { return Sample{{Any(2)}, {Flag("sorted")}}; }},
      {"ensure_shape", [] { return Sample{{Any(2)}, {{"sizes", UniformList(2, -1, 2)}}}; }},
      {"valid_rows", [] { return Sample{{Any(3), Single(0)}}; }},
      {"suppress_rows",
       [] { return Sample{{Noise({1, Size(), 6}), Int64s({Size()}), Int64s({2}), Single(0.5)}}; }},
      {"pick_rows",
       [] {
         return Sample{{Noise({1, 2, Size()}), Make(DType::kInt32, {1, 2}, {-1, 0})},
                       {Flag("pack")}};
       }},
      {"non_zero",
       [] { return Sample{{Make(DType::kBool, {1, 2}, {1, static_cast<double>(Coin())})}}; }},
      {"non_max_suppression",
       [] { return Sample{{Noise({1, 3, 4}), Noise({1, Size(), 3}), Int64s({Size()})}}; }},
  };
  return samplers;
}

}  // namespace vmexe
