#include <algorithm>
#include <cstring>
#include <sstream>
#include <thread>

#include "nlohmann/json.hpp"
#include "tests/support/assembly.h"
#include "tests/support/testing.h"
#include "vm/profiler.h"
#include "vm/tracer.h"

namespace vmexe {
namespace {

Context ContextFor(Program program) {
  return Context(Must(Executable::FromProgram(std::move(program))));
}

TEST(Pool, BuffersNeverOverlapAndFreeSpaceMerges) {
  const auto pool = std::make_shared<Pool>();
  const std::byte* lowest = Must(pool->Allocate(1 << 20))->data();
  std::vector<BufferRef> held(40);
  for (int round = 0; round < 5000; ++round) {
    const int64_t slot = Uniform(0, 39);
    if (held[slot].unique()) {
      ASSERT_EQ(std::count(held[slot]->data(), held[slot]->end(), static_cast<std::byte>(slot)),
                held[slot]->capacity);
    }
    held[slot] = Must(pool->Allocate(Coin() ? Uniform(0, 500) : Uniform(0, 20'000)));
    ASSERT_EQ(reinterpret_cast<uintptr_t>(held[slot]->data()) % kAlignment, 0);
    std::fill(held[slot]->data(), held[slot]->end(), static_cast<std::byte>(slot));
  }
  held.clear();
  EXPECT_EQ(pool->bytes_in_use(), 0);
  EXPECT_EQ(Must(pool->Allocate(32 << 20))->data(), lowest);
  EXPECT_EQ(pool->system_allocations(), 2);
}

TEST(Pool, GrowsAndKeepsToItsLimit) {
  const auto pool = std::make_shared<Pool>();
  pool->set_limit(200 << 20);
  const BufferRef first = Must(pool->Allocate(150 << 20));
  EXPECT_TRUE(Fails(pool->Allocate(60 << 20), ErrorKind::kResourceExhausted, "memory limit"));
  EXPECT_TRUE(pool->Allocate(40 << 20).ok());
}

// y = 2x for an input with more than two rows, else -x.
Program Branching() {
  return FloatProgram({{Opcode::kSize, 0, {T(0)}, {I(0)}},
                       Op(DimOp::kLess, Lit(2), I(0), I(0)),
                       {Opcode::kJumpUnless, 5, {I(0)}},
                       Op(Fn::kAdd, {T(0), Last(0)}, T(1)),
                       Return({Last(1)}),
                       Op(Fn::kNegate, {Last(0)}, T(1)),
                       Return({Last(1)})});
}

TEST(Vm, BranchesOnRunTimeSizesAtAnyRank) {
  Context context = ContextFor(Branching());
  EXPECT_TRUE(Near(Must(RunOn(context, {Vector({1, 2, 3})}))[0], Vector({2, 4, 6})));
  EXPECT_TRUE(
      Near(Must(RunOn(context, {Counting({1, 2})}))[0], Make(DType::kFloat32, {1, 2}, {0, -1})));
  EXPECT_TRUE(Fails(RunOn(context, {Single(1)}), ErrorKind::kShapeMismatch, "axis 0"));
  EXPECT_TRUE(Near(Must(RunOn(context, {Vector({})}))[0], Vector({})));
}

// Adds 1 to x, `count` times, by recursion.
Program Recursive(int64_t count, Opcode call) {
  Program program = FloatProgram(
      {{Opcode::kCall, 1, {Last(0), Lit(count)}, {T(1)}}, Return({Last(1)})}, {Single(1)});
  program.functions.push_back(FloatFunction(
      "step", {{Opcode::kJumpUnless, 4, {I(0)}},
               Op(Fn::kAdd, {Last(0), C(0)}, T(1)),
               Op(DimOp::kSubtract, I(0), Lit(1), I(0)),
               {call, 1, {Last(1), I(0)}, call == Opcode::kCall ? Operands{T(0)} : Operands{}},
               Return({Last(0)})}));
  program.functions[1].parameters.push_back(I(0));
  return program;
}

TEST(Vm, CallsNestUpToALimit) {
  EXPECT_TRUE(Near(Must(RunProgram(Recursive(1000, Opcode::kCall), {Single(5)}))[0], Single(1005)));
  EXPECT_TRUE(Fails(RunProgram(Recursive(kMaxCallDepth, Opcode::kCall), {Single(5)}),
                    ErrorKind::kResourceExhausted, "nest too deeply"));
}

TEST(Vm, TailCallsRunInConstantMemory) {
  Context context = ContextFor(Recursive(2 * kMaxCallDepth, Opcode::kTailCall));
  EXPECT_TRUE(Near(Must(RunOn(context, {Single(5)}))[0], Single(5 + 2 * kMaxCallDepth)));
  EXPECT_LT(context.pool().peak_bytes(), 1024);
}

TEST(Vm, OverwritesItsOwnTensorsButNeverTheCallers) {
  Context context = ContextFor(
      FloatProgram({Op(Fn::kNegate, {Last(0)}, T(1)), Op(ops::kReshape, {Last(1), C(0)}, {T(2)}),
                    Op(Fn::kAbs, {Last(2)}, T(3)), Return({Last(3)})},
                   {Int64s({-1})}));
  const HostTensor x = Counting({100, 100});
  EXPECT_TRUE(Near(Must(RunOn(context, {x}))[0], Counting({10'000})));
  EXPECT_TRUE(Near(x, Counting({100, 100})));
  EXPECT_LT(context.pool().peak_bytes(), x.byte_size() + 1024);
}

TEST(Vm, DoesNotOverwriteWhatAViewStillShows) {
  const Program program =
      FloatProgram({Op(Fn::kAbs, {Last(0)}, T(1)), Op(ops::kSlice, {T(1), C(0), C(1)}, {T(2)}),
                    Op(Fn::kNegate, {Last(2)}, T(3)), Op(ops::kConcat, {Last(1), Last(3)}, {T(0)}),
                    Return({Last(0)})},
                   {Int64s({1}), Int64s({3})});
  EXPECT_TRUE(Near(Must(RunProgram(program, {Vector({1, 2, 3})}))[0], Vector({1, 2, 3, -2, -3})));
}

TEST(Vm, AppendsIntoSpareCapacity) {
  class Moves : public Observer {
   public:
    void Before(const Function& /*function*/, const Instruction& /*instruction*/,
                Registers /*registers*/) override {}
    void After(const Instruction& instruction, Registers registers) override {
      if (instruction.op != nullptr) {
        count += std::exchange(data, registers.tensors[2].data) != registers.tensors[2].data;
      }
    }
    std::byte* data = nullptr;
    int count = 0;
  } moves;
  Context context = ContextFor(FloatProgram({Op(ops::kAppend, {Last(1), T(0)}, {T(2)}),
                                             {Opcode::kMove, 0, {Last(2)}, {T(1)}},
                                             Op(DimOp::kAdd, I(0), Lit(1), I(0)),
                                             Op(DimOp::kEqual, I(0), Lit(1000), I(1)),
                                             {Opcode::kJumpUnless, 0, {I(1)}},
                                             Return({Last(1)})}));
  context.set_observer(&moves);
  EXPECT_TRUE(Near(Must(RunOn(context, {Counting({100})}))[0], Counting({1000, 100})));
  EXPECT_LE(moves.count, 10);
}

TEST(Vm, ErrorsNameTheNodeAndItsOperands) {
  Program program = FloatProgram({Op(ops::kReshape, {Last(0), C(0)}, {T(1)}), Return({Last(1)})},
                                 {Int64s({2, 2})});
  program.functions[0].code[0].origin = "node 'fold'";
  Context context = ContextFor(program);
  const absl::Status status = RunOn(context, {Noise({5})}).status();
  EXPECT_TRUE(Fails(status, ErrorKind::kShapeMismatch, "node 'fold': "));
  EXPECT_TRUE(Fails(status, ErrorKind::kShapeMismatch, "reshape(float32[5], int64[2] = [2, 2])"));
  EXPECT_EQ(context.pool().bytes_in_use(), 0);
  EXPECT_TRUE(RunOn(context, {Noise({4})}).ok());
}

TEST(Context, ChecksInputs) {
  Program program = Branching();
  program.inputs[0].shape = {{Port::kDynamic, "n"}, {3, ""}};
  Context context = ContextFor(program);
  EXPECT_TRUE(Fails(RunOn(context, {Noise({2, 4})}), ErrorKind::kShapeMismatch,
                    "dimension 1 of input 'x' must be 3, but is 4"));
  EXPECT_TRUE(Fails(RunOn(context, {Noise({3})}), ErrorKind::kShapeMismatch,
                    "must have rank 2, but has rank 1"));
  EXPECT_TRUE(Fails(RunOn(context, {Counting({2, 3}, DType::kFloat64)}), ErrorKind::kTypeError,
                    "must be float32, but is float64"));
  EXPECT_TRUE(Fails(RunOn(context, {}), ErrorKind::kTypeError));
}

TEST(Context, StopsAnEndlessLoopAtItsTimeLimit) {
  Context context = ContextFor(FloatProgram({{Opcode::kJump, 0}}));
  context.set_limits({std::chrono::milliseconds(1)});
  EXPECT_TRUE(Fails(RunOn(context, {Single(0)}), ErrorKind::kCancelled));
}

TEST(Context, MemoryStaysFlatAsShapesChange) {
  Context context = ContextFor(Branching());
  ASSERT_TRUE(RunOn(context, {Noise({20'000})}).ok());
  const int64_t peak = context.pool().peak_bytes();
  const int64_t allocations = context.pool().system_allocations();
  for (int round = 0; round < 200; ++round) {
    ASSERT_TRUE(RunOn(context, {Counting({Uniform(0, 20'000)})}).ok());
  }
  EXPECT_EQ(context.pool().peak_bytes(), peak);
  EXPECT_EQ(context.pool().system_allocations(), allocations);
}

TEST(Context, OutputsOutliveInputsAndContextOnAnyThread) {
  Output output;
  {
    const HostTensor x = Vector({1, 2});
    ASSERT_TRUE(ContextFor(FloatProgram({Return({T(0)})})).Run({x}, {&output, 1}).ok());
  }
  std::thread([&] {
    EXPECT_TRUE(Near(output->tensor, Vector({1, 2})));
    output.reset();
  }).join();
}

TEST(Observers, TraceAndProfile) {
  Program program = Branching();
  program.functions[0].code[5].origin = "a \"quoted\" \xFF name";
  Context context = ContextFor(program);
  std::ostringstream trace;
  Tracer tracer(context.program(), trace);
  context.set_observer(&tracer);
  ASSERT_TRUE(RunOn(context, {Noise({2, 7})}).ok());
  EXPECT_THAT(trace.str(), testing::AllOf(testing::HasSubstr("-> i0: 2"),
                                          testing::HasSubstr("-> t1: float32[2, 7]"),
                                          testing::Not(testing::HasSubstr("add"))));

  Profiler profiler;
  context.set_observer(&profiler);
  ASSERT_TRUE(RunOn(context, {Noise({2, 7})}).ok());
  EXPECT_THAT(profiler.Summary(), testing::ContainsRegex("elementwise +1 "));
  EXPECT_EQ(nlohmann::json::parse(profiler.TraceJson())["traceEvents"][0]["args"]["source"],
            "a \"quoted\" \uFFFD name");
}

}  // namespace
}  // namespace vmexe
