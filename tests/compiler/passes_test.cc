// Each pass must do its job, and must not change a result.

#include <cmath>
#include <random>

#include "compiler/codegen.h"
#include "compiler/ir/printer.h"
#include "compiler/passes/passes.h"
#include "tests/support/graphs.h"

namespace vmexe {
namespace {

using ir::Builder;
using ir::Value;
using ir::Values;
using testing::ElementsAre;

// The same numbers on every call, since a graph is built more than once.
Value* Weights(Builder& b, const Shape& shape) {
  int next = 0;
  return b.Constant(Tabulate(DType::kFloat32, shape,
                             [&](const Ints& /*p*/) { return std::sin(++next * 1.7) / 2; }));
}

Value* Number(Builder& b, double value) { return Scalar(b, DType::kFloat32, value); }

// As a frontend writes a 3 x 3 convolution of a channels-first image.
Value* ChannelsFirstConv(Builder& b, Value* x, int64_t inputs, int64_t outputs) {
  ConvAttrs attrs;
  attrs.window.pads = {1, 1, 1, 1};
  return Transpose(
      b,
      b.Invoke(ops::kConv, {Transpose(b, x, {0, 2, 3, 1}), Weights(b, {1, 3, 3, inputs, outputs})},
               attrs),
      {0, 3, 1, 2});
}

TEST(Passes, FoldConstantsShareSubexpressionsAndDropDeadCode) {
  const Graph graph = {
      {Input({kAny, 2})}, [](Builder& b, const Values& x) -> Values {
        Apply(b, Fn::kExp, x);
        const auto product = [&] {
          return b.Invoke(ops::kMatMul,
                          {x[0], Transpose(b, Apply(b, Fn::kTanh, {Weights(b, {3, 2})}), {1, 0})});
        };
        return {product(), product()};
      }};
  EXPECT_THAT(OperatorsOf(graph), ElementsAre("matmul"));
  RunBothWays(graph, {Noise({5, 2})});
}

TEST(Passes, ShapeArithmeticLeavesNoOperators) {
  for (DType width : {DType::kInt32, DType::kInt64}) {
    const Graph graph = {
        {Input({kAny, kAny, 4})}, [&](Builder& b, const Values& x) -> Values {
          Value* sizes = Cast(b, ShapeOf(b, Apply(b, Fn::kRelu, x)), width);
          Value* rows = Apply(b, Fn::kMultiply, {SubList(b, sizes, 0, 1), SubList(b, sizes, 1, 2)});
          return {Reshape(
              b, x[0],
              JoinLists(
                  b, {rows, Apply(b, Fn::kDivide, {SubList(b, sizes, 2), Scalar(b, width, 1)})}))};
        }};
    EXPECT_THAT(OperatorsOf(graph), ElementsAre("reshape"));
    EXPECT_EQ(RunBothWays(graph, {Noise({2, 3, 4})})[0].shape, Shape({6, 4}));
  }
}

TEST(Passes, IntegerDataStillWrapsAround) {
  const Graph graph = {{Input({}, DType::kInt32)}, [](Builder& b, const Values& x) -> Values {
                         Value* next = Apply(b, Fn::kAdd, {x[0], Scalar(b, DType::kInt32, 1)});
                         return {Apply(b, Fn::kLess, {x[0], next})};
                       }};
  EXPECT_TRUE(
      Near(RunBothWays(graph, {Single(INT32_MAX, DType::kInt32)})[0], Single(0, DType::kBool)));
}

TEST(Passes, ScalarsInRegistersComputeAsTensorsDo) {
  constexpr Fn kFns[] = {Fn::kAdd,    Fn::kSubtract, Fn::kMultiply, Fn::kDivide, Fn::kRemainder,
                         Fn::kModulo, Fn::kMin,      Fn::kMax,      Fn::kNegate, Fn::kAbs};
  constexpr DType kTypes[] = {DType::kInt8, DType::kUint8, DType::kInt32, DType::kInt64};
  for (int round = 0; round < 1500 && !HasFailure(); ++round) {
    const DType dtype = kTypes[Uniform(0, 3)];
    const auto number = [&] {
      const IntegerRange range = RangeOf(dtype);
      return HostTensor::Of<int64_t>(
          dtype, {},
          {OneOf({range.min, range.min + 1, range.max, Uniform(range.min, range.max),
                  Uniform(-1, 7), Uniform(1, 3)})});
    };
    const Ints choices = UniformList(18, 0, 999);
    const std::vector<HostTensor> constants = {number(), number()};
    const Graph graph = {
        {Input({}, dtype), Input({}, dtype)}, [&](Builder& b, Values values) {
          for (const HostTensor& constant : constants) values.push_back(b.Constant(constant));
          for (auto choice = choices.begin(); choice != choices.end(); choice += 3) {
            const Fn fn = kFns[choice[0] % std::size(kFns)];
            Values operands = {values[choice[1] % values.size()],
                               values[choice[2] % values.size()]};
            operands.resize(Arity(fn));
            values.push_back(Apply(b, fn, operands));
          }
          values.push_back(Apply(b, Fn::kLess, {values.back(), values[values.size() - 2]}));
          return values;
        }};
    RunBothWays(graph, {number(), number()});
  }
}

TEST(Passes, ABlockBecomesConvolutionsWithEpilogues) {
  const Graph graph = {
      {Input({kAny, 3, kAny, kAny})}, [](Builder& b, const Values& x) -> Values {
        Value* normalized = Apply(
            b, Fn::kMultiplyAdd,
            {ChannelsFirstConv(b, x[0], 3, 5), Weights(b, {5, 1, 1}), Weights(b, {1, 5, 1, 1})});
        Value* gate =
            Apply(b, Fn::kClip,
                  {Apply(b, Fn::kAdd, {normalized, Number(b, 3)}), Number(b, 0), Number(b, 6)});
        Value* y =
            Apply(b, Fn::kDivide, {Apply(b, Fn::kMultiply, {normalized, gate}), Number(b, 6)});
        return {Apply(b, Fn::kRelu, {Apply(b, Fn::kAdd, {y, ChannelsFirstConv(b, y, 5, 5)})})};
      }};
  EXPECT_THAT(OperatorsOf(graph), ElementsAre("conv_block", "conv", "transpose"));
  EXPECT_THAT(ir::ToString(Must(Build(graph, true))),
              testing::AllOf(testing::HasSubstr("epilogue=\"hard_swish $0\""),
                             testing::HasSubstr("packed float32[1, 3, 3, 3, 5]")));
  RunBothWays(graph, {Noise({2, 3, 6, 7})});
}

TEST(Passes, ASliceWithRunTimeBoundsKeepsTheLayout) {
  const Graph graph = {{Input({1, 3, kAny, kAny}), Input({2}, DType::kInt64)},
                       [](Builder& b, const Values& x) -> Values {
                         Value* cropped = b.Invoke(
                             ops::kSlice, {Apply(b, Fn::kRelu, {ChannelsFirstConv(b, x[0], 3, 4)}),
                                           List(b, {1, 0}), x[1], List(b, {-1, 2})});
                         return {Apply(b, Fn::kTanh, {ChannelsFirstConv(b, cropped, 4, 2)})};
                       }};
  EXPECT_THAT(OperatorsOf(graph), ElementsAre("conv_block", "slice", "conv", "transpose"));
  EXPECT_EQ(RunBothWays(graph, {Noise({1, 3, 6, 7}), Int64s({-1, 4})})[0].shape,
            Shape({1, 2, 4, 5}));
}

TEST(Passes, PaddingJoinsADepthwiseConvolution) {
  const Graph graph = {
      {Input({kAny, kAny, 4})}, [](Builder& b, const Values& x) -> Values {
        return {b.Invoke(ops::kConv, {b.Invoke(ops::kPad, {x[0], List(b, {0, 2, 0, 0, 1, 0})}),
                                      Weights(b, {4, 3, 1, 1})})};
      }};
  EXPECT_THAT(OperatorsOf(graph), ElementsAre("depthwise_conv"));
  RunBothWays(graph, {Noise({2, 5, 4})});
}

TEST(Passes, AnEpilogueNeverEnlargesItsResult) {
  const Graph graph = {
      {Input({kAny, 2}), Input({kAny, 3})}, [](Builder& b, const Values& x) -> Values {
        return {Apply(b, Fn::kAdd, {b.Invoke(ops::kMatMul, {x[0], Weights(b, {2, 3})}), x[1]})};
      }};
  EXPECT_EQ(RunBothWays(graph, {Noise({1, 2}), Noise({4, 3})})[0].shape, Shape({4, 3}));
}

TEST(Passes, LongChainsAreCut) {
  const Graph graph = {{Input({kAny})}, [](Builder& b, Values x) {
                         for (int i = 0; i < 60; ++i) {
                           x = {Apply(b, Fn::kAdd, {x[0], Number(b, i)})};
                         }
                         return x;
                       }};
  EXPECT_EQ(OperatorsOf(graph).size(), 4);
  EXPECT_TRUE(Near(RunBothWays(graph, {Vector({1})})[0], Vector({1771})));
}

TEST(ControlFlow, OnlyACertainFailureStopsCompilation) {
  const auto bad = [](Builder& b, Value* x) { return Values{Reshape(b, x, List(b, {7}))}; };
  EXPECT_TRUE(
      Fails(Build({{Input({2})}, [&](Builder& b, const Values& x) { return bad(b, x[0]); }}, false),
            ErrorKind::kShapeMismatch));
  const Graph graph = {
      {Input({2}), Input({}, DType::kBool)}, [&](Builder& b, const Values& x) {
        return b.If(ToInteger(b, x[1]), [&] { return bad(b, x[0]); }, [&] { return Values{x[0]}; });
      }};
  EXPECT_EQ(RunBothWays(graph, {Noise({2}), Single(0, DType::kBool)})[0].shape, Shape({2}));
  EXPECT_TRUE(Fails(
      RunProgram(GenerateCode(Must(Build(graph, true))), {Noise({2}), Single(1, DType::kBool)}),
      ErrorKind::kShapeMismatch));
}

TEST(ControlFlow, LoopsWidenSwapAndStack) {
  const Graph graph = {
      {Input({kAny, 2}), Input({}, DType::kInt64)}, [](Builder& b, const Values& x) {
        return b.Loop(ToInteger(b, x[1]), b.Integer(1), {x[0], x[0], Apply(b, Fn::kNegate, {x[0]})},
                      [&](const Values& carried) -> Values {
                        return {b.Integer(1), b.Invoke(ops::kConcat, {carried[1], x[0]}),
                                carried[3], carried[2], carried[2]};
                      });
      }};
  const Program program = GenerateCode(Must(Build(graph, true)));
  EXPECT_EQ(TypeString(program.outputs[1]), TypeString(program.inputs[0]));
  const HostTensor x = Make(DType::kFloat32, {1, 2}, {1, 2});
  const std::vector<HostTensor> results = RunBothWays(graph, {x, Single(3, DType::kInt64)});
  EXPECT_EQ(results[0].shape, Shape({4, 2}));
  EXPECT_TRUE(Near(results[2], x));
  EXPECT_TRUE(Near(results[3], Make(DType::kFloat32, {3, 1, 2}, {1, 2, -1, -2, 1, 2})));
  EXPECT_EQ(RunBothWays(graph, {Noise({5, 2}), Single(0, DType::kInt64)})[3].shape,
            Shape({0, 5, 2}));
}

TEST(ControlFlow, ATransposeStaysOutsideTheLoopThatReadsIt) {
  const Graph graph = {{Input({kAny, kAny})}, [](Builder& b, const Values& x) {
                         Value* turned = Transpose(b, x[0], {1, 0});
                         return b.Loop(
                             b.Integer(2), b.Integer(1), x, [&](const Values& carried) -> Values {
                               return {b.Integer(1), b.Invoke(ops::kMatMul, {carried[1], turned})};
                             });
                       }};
  const ir::Module module = Must(Build(graph, true));
  EXPECT_EQ(module.functions[0].body->nodes.front().op, &ops::kTranspose);
  RunBothWays(graph, {Noise({3, 3})});
}

TEST(ControlFlow, RecursionInTailPositionNeedsNoStack) {
  ir::Module module;
  module.functions.push_back({"main", {Input({})}, {Input({})}});
  Builder b(module);
  b.Define(0, [&](const Values& x) {
    Value* done = ToInteger(b, Apply(b, Fn::kLess, {Number(b, 2 * kMaxCallDepth), x[0]}));
    return b.If(
        done, [&] { return x; },
        [&] { return b.Call(0, {Apply(b, Fn::kAdd, {x[0], Number(b, 1)})}); });
  });
  ASSERT_TRUE(ir::Optimize(module).ok());
  EXPECT_TRUE(
      Near(Must(RunProgram(GenerateCode(module), {Single(0)}))[0], Single(2 * kMaxCallDepth + 1)));
}

TEST(Codegen, ReleasesEachTensorAtItsLastUse) {
  const Graph graph = {{Input({kAny, kAny})}, [](Builder& b, Values x) {
                         for (int i = 0; i < 20; ++i) {
                           Apply(b, Fn::kExp, x);
                           x = b.If(
                               b.SizeOf(x[0], 0),
                               [&] { return Values{Transpose(b, x[0], {1, 0})}; },
                               [&] { return x; });
                         }
                         return x;
                       }};
  Context context(Must(Executable::FromProgram(GenerateCode(Must(Build(graph, false))))));
  const HostTensor x = Noise({100, 100});
  EXPECT_TRUE(Near(Must(RunOn(context, {x}))[0], x));
  EXPECT_LT(context.pool().peak_bytes(), 2 * x.byte_size() + 1024);
}

TEST(Codegen, ARunLeavesNothingBehindForTheNext) {
  const Graph graph = {
      {Input({kAny, 3, kAny, kAny})}, [](Builder& b, const Values& x) -> Values {
        return {b.Invoke(ops::kSoftmax,
                         {ChannelsFirstConv(b, ChannelsFirstConv(b, x[0], 3, 5), 5, 2)})};
      }};
  const Program program = GenerateCode(Must(Build(graph, true)));
  Context context(Must(Executable::FromProgram(program)));
  for (const Shape& shape : {Shape{2, 3, 30, 30}, Shape{1, 3, 2, 1}, Shape{0, 3, 4, 4},
                             Shape{2, 3, 30, 30}, Shape{3, 3, 41, 37}}) {
    const HostTensor x = Noise(shape);
    EXPECT_TRUE(Near(Must(RunOn(context, {x}))[0], Must(RunProgram(program, {x}))[0]));
  }
}

// Random graphs over rank-4 tensors, of every operator that a pass looks through.
class RandomGraph {
 public:
  RandomGraph(Builder& b, uint32_t seed) : b_(b), random_(seed) {}

  Values Grow(Values values, int steps, int depth) {
    for (int i = 0; i < steps; ++i) values.push_back(Step(values, depth));
    return {values.back(), values[values.size() - 1 - Below(2)]};
  }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Value* Step(const Values& values, int depth) {
    Builder& b = b_;
    Value* x = values[values.size() - 1 - Below(std::min<int64_t>(3, std::ssize(values)))];
    const int64_t axis = Below(4);
    const auto mean = [&](bool keep) {
      return b.Invoke(ops::kReduce, {x, List(b, {axis})}, {Reduction::kMean, keep});
    };
    const Dim channels = (*x->type.shape)[1];
    switch (Below(depth > 0 ? 17 : 15)) {
      case 0: return Transpose(b, x, Below(2) == 0 ? Ints{0, 3, 1, 2} : Ints{2, 1, 3, 0});
      case 1: return Apply(b, Fn::kTanh, {x});
      case 2: return Apply(b, Fn::kSubtract, {x, mean(true)});
      case 3:
        return Apply(b, Fn::kMultiply,
                     {b.Invoke(ops::kUnsqueeze, {mean(false), List(b, {axis})}), x});
      case 4: return b.Invoke(ops::kConcat, {x, Apply(b, Fn::kNegate, {x})}, {axis - 4});
      case 5:
        return b.Invoke(ops::kSlice, {x, List(b, {-1}), List(b, {-4}), List(b, {axis}),
                                      List(b, {-1 - Below(2)})});
      case 6:
        return b.Invoke(ops::kPad, {x, List(b, {0, 0, Below(2), 1, 0, Below(2), 0, 1})},
                        {static_cast<PadMode>(Below(3))});
      case 7: return b.Invoke(ops::kSoftmax, {x}, {axis});
      case 8: return b.Invoke(ops::kResize, {x, b.Constant(Vector({2}))}, {.axes = {axis}});
      case 9: return b.Invoke(ops::kGather, {x, List(b, {-1, 0})}, {axis});
      case 10:
        return b.Invoke(ops::kUnsqueeze,
                        {b.Invoke(ops::kGather, {x, Scalar(b, DType::kInt64, 0)}, {axis}),
                         List(b, {Below(4)})});
      case 11: return Reshape(b, Apply(b, Fn::kAbs, {FlattenAt(b, x, axis)}), ShapeOf(b, x));
      case 12:
        return Apply(
            b, Fn::kMultiplyAdd,
            {x, Weights(b, {channels.known() ? channels.value() : 1, 1, 1}), Number(b, 0.5)});
      case 13:
      case 14:
        return channels.known() ? ChannelsFirstConv(b, x, channels.value(), 1 + Below(3))
                                : Apply(b, Fn::kAdd, {x, x});
      default: return ControlStep(values, x, axis, depth);
    }
  }

  Value* ControlStep(const Values& values, Value* x, int64_t axis, int depth) {
    const auto seed = static_cast<uint32_t>(random_());
    const auto nested = [&](uint32_t offset, Value* last) {
      Values visible = values;
      visible.push_back(last);
      return RandomGraph(b_, seed + offset).Grow(visible, 2, depth - 1)[0];
    };
    Value* size = b_.SizeOf(x, axis);
    if (Below(2) == 0) {
      return b_.If(
          b_.Compute(DimOp::kLess, size, b_.Integer(3)), [&] { return Values{nested(0, x)}; },
          [&] { return Values{nested(1, x)}; })[0];
    }
    // Adding to the carried value keeps its shape, however the body was typed.
    return b_.Loop(b_.Compute(DimOp::kMin, size, b_.Integer(3)), b_.Integer(1), {x},
                   [&](const Values& carried) {
                     Value* change =
                         b_.Invoke(ops::kReduce, {nested(0, Apply(b_, Fn::kSin, {carried[1]}))},
                                   {Reduction::kMean});
                     return Values{b_.Integer(1), Apply(b_, Fn::kAdd, {carried[1], change})};
                   })[0];
  }

  Builder& b_;
  std::mt19937 random_;
};

TEST(Passes, RandomGraphsKeepTheirResults) {
  for (int round = 0; round < 600 && !HasFailure(); ++round) {
    const Ints sizes = UniformList(4, 1, 4);
    Ints declared = sizes;
    for (int64_t& size : declared) size = Coin() ? size : kAny;
    // One plain module is copied by the passes, since the graph depends on what
    // inference knows.
    const auto seed = static_cast<uint32_t>(Uniform(0, 1 << 30));
    ir::Module module = Must(
        Build({{Input(declared)},
               [&](Builder& b, const Values& x) { return RandomGraph(b, seed).Grow(x, 8, 2); }},
              false));
    const std::string before = ir::ToString(module);
    const HostTensor x = Noise(ShapeFrom(sizes));
    const std::vector<HostTensor> expected = Must(RunProgram(GenerateCode(module), {x}));
    ASSERT_TRUE(ir::Optimize(module).ok()) << before;
    const std::vector<HostTensor> actual = Must(RunProgram(GenerateCode(module), {x}));
    for (int i = 0; i < 2; ++i) {
      EXPECT_TRUE(Near(actual[i], expected[i], 1e-5)) << before << ir::ToString(module);
    }
  }
}

}  // namespace
}  // namespace vmexe
