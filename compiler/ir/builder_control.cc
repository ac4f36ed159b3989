// Conditionals, loops and functions.

#include <algorithm>

#include "compiler/ir/builder.h"
#include "compiler/ir/inference.h"

namespace vmexe {
namespace ir {
namespace {

// Each level of nesting multiplies the tries, so deeper loops assume nothing.
constexpr int kMaxRetriedLoopDepth = 3;
constexpr int kTriesBeforeGivingUp = 4;

// A carried size that is Unknown has already been given up on.
bool Covers(const std::optional<Dims>& assumed, const std::optional<Dims>& actual) {
  if (!assumed) return true;
  return actual && std::ranges::equal(*assumed, *actual,
                                      [](Dim a, Dim b) { return a.unknown() || a.SameAs(b); });
}

}  // namespace

void Builder::Fill(Region& region, Arm build) {
  if (std::ssize(open_) >= kMaxRegionDepth) {
    Fail(Unsupported("control flow nests deeper than the limit of ", kMaxRegionDepth));
  }
  if (!status_.ok()) return;
  Region* outer = std::exchange(region_, &region);
  const std::string origin = origin_;
  open_.insert(&region);
  region.results = build();
  open_.erase(&region);
  origin_ = origin;
  region_ = outer;
}

Values Builder::If(Value* condition, Arm then_arm, Arm else_arm) {
  if (condition->region == nullptr) return DimOf(condition).Is(0) ? else_arm() : then_arm();
  std::vector<std::unique_ptr<Region>> arms;
  for (Arm arm : {then_arm, else_arm}) Fill(*arms.emplace_back(std::make_unique<Region>()), arm);
  Node& node = Append(NodeKind::kIf, {condition});
  node.regions = std::move(arms);
  const Values& first = node.regions[0]->results;
  const Values& second = node.regions[1]->results;
  if (first.size() != second.size()) {
    Fail(TypeError("the branches give ", first.size(), " and ", second.size(), " results"));
  }
  for (size_t i = 0; i < first.size() && status_.ok(); ++i) {
    const Type& a = first[i]->type;
    const Type& b = second[i]->type;
    if (a.dtype != b.dtype) {
      Fail(
          TypeError("the branches give ", Name(a.dtype), " and ", Name(b.dtype), " as result ", i));
    }
    node.outputs.push_back(DefineValue(
        Type{a.dtype, Join(a.shape, b.shape), Join(a.elements, b.elements)}, region_, &node));
  }
  return node.outputs;
}

// Assumes that the carried shapes never change, and widens them until the body
// bears the assumption out.
std::unique_ptr<Region> Builder::BuildLoopBody(std::vector<Type>& carried, Body body) {
  for (int tries = 0;; ++tries) {
    if (loop_depth_ >= kMaxRetriedLoopDepth || tries == kTriesBeforeGivingUp) {
      for (Type& type : carried) type.shape.reset();
    }
    auto region = std::make_unique<Region>();
    region->parameters = {DefineInteger(module_.symbols->NewSize(), region.get(), nullptr)};
    for (const Type& type : carried) {
      region->parameters.push_back(DefineValue(type, region.get(), nullptr));
    }
    ++loop_depth_;
    Fill(*region, [&] { return body(region->parameters); });
    --loop_depth_;
    if (region->results.size() <= carried.size()) {
      Fail(TypeError("the loop's body gives too few results"));
    }
    bool stable = true;
    for (size_t i = 0; i < carried.size() && status_.ok(); ++i) {
      const Type& next = region->results[1 + i]->type;
      if (next.dtype != carried[i].dtype) {
        Fail(TypeError("carried value ", i, " changes from ", Name(carried[i].dtype), " to ",
                       Name(next.dtype)));
      }
      stable &= Covers(carried[i].shape, next.shape);
      carried[i].shape = Join(carried[i].shape, next.shape);
    }
    if (stable || !status_.ok()) return region;
    abandoned_.push_back(std::move(region));
  }
}

// What a stack is after no trips. It keeps the sizes that can be computed without
// running the body, and has 0 for the others.
Value* Builder::EmptyStack(const Type& row) {
  Dims sizes = {0};
  for (Dim size : row.shape.value_or(Dims())) {
    const Dim kept = InScope(size) ? Max(size, 0) : 0;
    sizes.push_back(IsExact(kept) ? kept : 0);
  }
  return Invoke(ops::kReshape, {Constant(HostTensor::Allocate(row.dtype, {0})),
                                PackDims(DType::kInt64, 1, sizes)});
}

Values Builder::Loop(Value* trips, Value* condition, const Values& initial, Body body) {
  std::vector<Type> types;
  for (const Value* value : initial) types.push_back({value->type.dtype, value->type.shape});
  std::unique_ptr<Region> region = BuildLoopBody(types, body);
  Values inputs = {trips, condition};
  inputs.insert(inputs.end(), initial.begin(), initial.end());
  for (size_t i = 1 + initial.size(); i < region->results.size(); ++i) {
    Type stack = {region->results[i]->type.dtype, region->results[i]->type.shape};
    inputs.push_back(EmptyStack(stack));
    if (stack.shape) stack.shape->insert(stack.shape->begin(), Dim::Unknown());
    stack.shape = Join(stack.shape, inputs.back()->type.shape);
    types.push_back(std::move(stack));
  }
  Node& node = Append(NodeKind::kLoop, std::move(inputs));
  node.regions.push_back(std::move(region));
  for (const Type& type : types) node.outputs.push_back(DefineValue(type, region_, &node));
  return node.outputs;
}

Values Builder::Call(int64_t function, const Values& arguments) {
  Node& node = Append(NodeKind::kCall, arguments, function);
  for (const Port& result : module_.functions[function].results) {
    node.outputs.push_back(DefineValue(result, region_, &node));
  }
  return node.outputs;
}

void Builder::Define(int64_t function, Body body) {
  module_.functions[function].body = std::make_unique<Region>();
  Region& region = *module_.functions[function].body;
  if (function == 0) entry_ = &region;
  for (const Parameter& parameter : module_.functions[function].parameters) {
    region.parameters.push_back(
        parameter.is_integer
            ? DefineInteger(module_.symbols->NewElement(parameter.dtype), &region, nullptr)
            : DefineValue(parameter, &region, nullptr));
  }
  Fill(region, [&] { return body(region.parameters); });
}

}  // namespace ir
}  // namespace vmexe
