// Microbenchmarks of whole runs through a context, on one thread.

#include <cstdlib>
#include <functional>
#include <iostream>
#include <random>
#include <vector>

#include "bench/allocation_counter.h"
#include "bench/peak.h"
#include "benchmark/benchmark.h"
#include "compiler/codegen.h"
#include "compiler/ir/emit.h"
#include "compiler/passes/passes.h"
#include "vm/context.h"

namespace vmexe {
namespace {

using ir::Value;
using Step = std::function<Value*(ir::Builder&, Value*)>;

void Require(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << "\n";
  std::exit(1);
}

HostTensor Noise(const Shape& shape) {
  static std::mt19937 random;
  HostTensor tensor = HostTensor::Allocate(DType::kFloat32, shape);
  std::generate_n(tensor.floats(), tensor.count(),
                  [] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  return tensor;
}

// Applies `step` to an input of dynamic shape, again and again, with no pass to
// fuse or drop the calls.
void RunRepeated(benchmark::State& state, const Shape& shape, int repeats, const Step& step) {
  ir::Module module;
  module.functions.push_back(
      {"main", {Port{"x", DType::kFloat32, std::vector<Port::Size>(shape.rank())}}, {{"y"}}});
  ir::Builder builder(module);
  builder.Define(0, [&](ir::Values values) {
    for (int i = 0; i < repeats; ++i) values[0] = step(builder, values[0]);
    return values;
  });
  Require(builder.status());
  ir::PackWeights(module);
  const absl::StatusOr<Executable::Ptr> executable = Executable::FromProgram(GenerateCode(module));
  Require(executable.status());
  Context context(*executable);
  Require(context.SetThreads(1));

  const HostTensor input = Noise(shape);
  const auto run = [&] {
    Output output;
    Require(context.Run({input}, {&output, 1}));
  };
  run();
  int64_t allocations = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const int64_t before = HeapAllocations() + context.pool().system_allocations();
    run();
    allocations += HeapAllocations() + context.pool().system_allocations() - before;
  }
  state.counters["allocations"] = static_cast<double>(allocations);
}

void Peak(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) state.counters["GFLOP/s"] = PeakFlops() / 1e9;
}
BENCHMARK(Peak)->Iterations(1);

// [m, k] times constant weights [k, n].
void Gemm(benchmark::State& state) {
  const int64_t m = state.range(0);
  const int64_t k = state.range(1);
  const int64_t n = state.range(2);
  const double peak = PeakFlops();
  RunRepeated(state, {m, k}, 1, [&](ir::Builder& b, Value* x) {
    return b.Invoke(ops::kMatMul, {x, b.Constant(Noise({k, n}))});
  });
  const auto operations = static_cast<double>(2 * m * k * n);
  state.counters["flops"] =
      benchmark::Counter(operations, benchmark::Counter::kIsIterationInvariantRate);
  state.counters["percent_of_peak"] =
      benchmark::Counter(100 * operations / peak, benchmark::Counter::kIsIterationInvariantRate);
}

void GemmSizes(benchmark::internal::Benchmark* sizes) {
  for (const auto& [k, n] :
       {std::pair{256, 256}, {384, 384}, {384, 1536}, {1536, 384}, {1024, 1024}}) {
    for (int m : {24, 25, 37, 64, 128, 500, 3136}) sizes->Args({m, k, n});
  }
}
BENCHMARK(Gemm)->ArgNames({"m", "k", "n"})->Apply(GemmSizes)->Unit(benchmark::kMicrosecond);

void TinyCall(benchmark::State& state, const Shape& shape, const Step& step) {
  constexpr int kCalls = 200;
  RunRepeated(state, shape, kCalls, step);
  state.counters["per_call"] = benchmark::Counter(
      kCalls, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

// Each keeps the shape, so that it can be repeated.
Value* Add(ir::Builder& b, Value* x) { return Apply(b, Fn::kAdd, {x, b.Constant(Noise({4, 4}))}); }
Value* AddRow(ir::Builder& b, Value* x) { return Apply(b, Fn::kAdd, {x, b.Constant(Noise({4}))}); }
Value* Tanh(ir::Builder& b, Value* x) { return Apply(b, Fn::kTanh, {x}); }
Value* MatMul(ir::Builder& b, Value* x) {
  return b.Invoke(ops::kMatMul, {x, b.Constant(Noise({4, 4})), b.Constant(Noise({4}))});
}
Value* Conv(ir::Builder& b, Value* x) {
  return b.Invoke(ops::kConv, {x, b.Constant(Noise({1, 1, 4, 4})), b.Constant(Noise({4}))});
}
Value* Softmax(ir::Builder& b, Value* x) { return b.Invoke(ops::kSoftmax, {x}); }
Value* Reshape(ir::Builder& b, Value* x) { return ir::Reshape(b, x, List(b, {-1, 4})); }
Value* Transpose(ir::Builder& b, Value* x) { return ir::Transpose(b, x, {1, 0}); }
Value* Slice(ir::Builder& b, Value* x) {
  return b.Invoke(ops::kSlice,
                  {x, List(b, {-1}), List(b, {INT64_MIN}), List(b, {1}), List(b, {-1})});
}
Value* Gather(ir::Builder& b, Value* x) {
  return b.Invoke(ops::kGather, {x, List(b, {2, 0, 3, 1})});
}
Value* Concat(ir::Builder& b, Value* x) {
  return b.Invoke(ops::kConcat, {x, b.Constant(Noise({4, 0}))}, {1});
}

BENCHMARK_CAPTURE(TinyCall, add, Shape({4, 4}), Add);
BENCHMARK_CAPTURE(TinyCall, add_broadcast, Shape({4, 4}), AddRow);
BENCHMARK_CAPTURE(TinyCall, tanh, Shape({4, 4}), Tanh);
BENCHMARK_CAPTURE(TinyCall, matmul, Shape({4, 4}), MatMul);
BENCHMARK_CAPTURE(TinyCall, conv, Shape({1, 4, 4}), Conv);
BENCHMARK_CAPTURE(TinyCall, softmax, Shape({1, 16}), Softmax);
BENCHMARK_CAPTURE(TinyCall, reshape, Shape({4, 4}), Reshape);
BENCHMARK_CAPTURE(TinyCall, transpose, Shape({4, 4}), Transpose);
BENCHMARK_CAPTURE(TinyCall, slice, Shape({4, 4}), Slice);
BENCHMARK_CAPTURE(TinyCall, gather, Shape({4, 4}), Gather);
BENCHMARK_CAPTURE(TinyCall, concat, Shape({4, 4}), Concat);

}  // namespace
}  // namespace vmexe

BENCHMARK_MAIN();
