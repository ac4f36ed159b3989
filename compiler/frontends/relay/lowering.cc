#include "compiler/frontends/relay/lowering.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "compiler/frontends/relay/operator_call.h"
#include "compiler/frontends/relay/static_value.h"

namespace vmexe {
namespace relay {
namespace {

using Kind = StaticValue::Kind;
using Environment = HashMap<const Variable*, StaticValue>;

// Past either, calls are left as calls, which keeps code and stack bounded.
constexpr int64_t kInliningBudget = 50'000;  // In expressions lowered.
constexpr int kMaxInliningDepth = 64;
constexpr int kMaxDepth = 3 * kMaxNesting;

// A function's first versions have the constants it captures built in, so that
// weights stay packed inside loops.
constexpr int kVersionsWithConstants = 8;
constexpr int kMaxVersions = 256;

bool HoldsFunction(const Type& type) {
  return type.kind == Type::Kind::kFunction ||
         std::ranges::any_of(type.fields,
                             [](const TypePtr& field) { return HoldsFunction(*field); });
}

// Such scalars cross calls in integer registers, and need no memory.
bool FitsRegister(const Type& type) {
  return type.sizes.empty() && IsIntegerOrBool(type.dtype) && type.dtype != DType::kUint64;
}

// A callee together with its arguments.
struct Application {
  // See StaticValue::Map.
  Application Map(StaticValue::Change change, std::string& structure) const {
    Application mapped = {callee.Map(Type(), change, structure)};
    for (size_t i = 0; i < arguments.size(); ++i) {
      mapped.arguments.push_back(
          arguments[i].Map(*callee.function().parameters[i]->type, change, structure));
    }
    return mapped;
  }

  StaticValue callee;
  std::vector<StaticValue> arguments;
};

// Every value conforms to its expression's type: where that says more than the IR
// can prove, a check is added.
class Lowering {
 public:
  Lowering(const Source& source, ir::Module& module, ir::Builder& builder)
      : source_(source), module_(module), b_(builder) {}

  absl::Status Run(const Function& main, const Weights& weights) {
    DefineEntry(main, weights);
    for (size_t i = 0; i < versions_.size() && ok(); ++i) {
      DefineVersion(static_cast<int64_t>(i) + 1, versions_[i]);
    }
    return error_.ok() ? b_.status() : error_;
  }

 private:
  bool ok() const { return b_.status().ok(); }

  StaticValue Fail(size_t offset, const absl::Status& error) {
    if (ok()) error_ = source_.At(offset, error);
    b_.Fail(error);
    return StaticValue();
  }

  void DefineEntry(const Function& main, const Weights& weights) {
    ir::Function entry = {"main"};
    const auto declare = [&](auto& ports, const Type& type, absl::string_view name) {
      if (HoldsFunction(type)) {
        Fail(main.offset, Unsupported("@main can neither take nor return a function"));
      }
      StaticValue::OfType(type, std::string(name), [&](const Type& leaf, const std::string& path) {
        ports.emplace_back(leaf.AsPort(path));
        return nullptr;
      });
    };
    for (const Variable* parameter : main.parameters) {
      if (!weights.contains(parameter)) {
        declare(entry.parameters, *parameter->type, parameter->name.substr(1));
      }
    }
    declare(entry.results, *main.result, "output");
    module_.functions.push_back(std::move(entry));
    b_.Define(0, [&](const Values& inputs) {
      auto input = inputs.begin();
      Application call = {StaticValue::Closure(&main, {})};
      for (const Variable* parameter : main.parameters) {
        const auto weight = weights.find(parameter);
        call.arguments.push_back(
            StaticValue::OfType(*parameter->type, "", [&](const Type&, const std::string&) {
              return weight != weights.end() ? b_.Constant(weight->second) : *input++;
            }));
      }
      return DataOf(Inline(call));
    });
  }

  void DefineVersion(int64_t index, const Application& pattern) {
    b_.Define(index, [&](const Values& parameters) {
      auto next = parameters.begin();
      std::string unused;
      const auto receive = [&](Value* constant, const Type& type, bool /*captured*/) {
        if (constant != nullptr) return constant;
        Value* parameter = *next++;
        return parameter->is_integer ? b_.Pack(type.dtype, 0, {parameter}) : parameter;
      };
      return DataOf(Inline(pattern.Map(receive, unused)));
    });
  }

  Values DataOf(const StaticValue& value) const {
    Values tensors;
    if (ok()) value.AppendData(tensors);
    return tensors;
  }

  StaticValue Conform(const StaticValue& value, const Type& type) {
    if (!ok() || value.is_function()) return value;
    if (value.kind() == Kind::kTensor) {
      return StaticValue(EnsureShape(b_, value.tensor(), type.sizes));
    }
    std::vector<StaticValue> fields;
    for (const StaticValue& field : value.parts()) {
      fields.push_back(Conform(field, *type.fields[fields.size()]));
    }
    return StaticValue::Tuple(std::move(fields));
  }

  void Locate(size_t offset) { b_.set_origin(source_.Origin(offset)); }

  // After an error it gives empty values, which callers must not look into.
  StaticValue Evaluate(const Expr& expr, Environment& environment) {
    if (depth_ == kMaxDepth) {
      Fail(expr.offset, Unsupported("functions that return functions nest too deeply"));
    }
    if (!ok()) return StaticValue();
    ++lowered_;
    ++depth_;
    const StaticValue value = EvaluateUnchecked(expr, environment);
    --depth_;
    if (!value.within_limits()) {
      return Fail(expr.offset, Unsupported("closures nest past the limit of ", kMaxNesting,
                                           " levels or ", kMaxLeaves, " captures"));
    }
    Locate(expr.offset);
    return Conform(value, *expr.type);
  }

  std::vector<StaticValue> EvaluateAll(const std::vector<Expr*>& exprs, Environment& environment) {
    std::vector<StaticValue> values;
    values.reserve(exprs.size());
    for (const Expr* expr : exprs) values.push_back(Evaluate(*expr, environment));
    return values;
  }

  StaticValue EvaluateUnchecked(const Expr& expr, Environment& environment) {
    switch (expr.kind) {
      case Expr::Kind::kVariable: return environment.at(expr.variable);
      case Expr::Kind::kConstant: return StaticValue(b_.Constant(*expr.constant));
      case Expr::Kind::kGlobal:
      case Expr::Kind::kFunction: {
        std::vector<StaticValue> captures;
        captures.reserve(expr.function->captures.size());
        for (const Variable* variable : expr.function->captures) {
          captures.push_back(environment.at(variable));
        }
        return StaticValue::Closure(expr.function, std::move(captures));
      }
      case Expr::Kind::kBlock:
        for (const auto& [variable, value] : expr.statements) {
          environment.insert_or_assign(variable, Evaluate(*value, environment));
        }
        return Evaluate(*expr.operands[0], environment);
      case Expr::Kind::kIf: {
        const StaticValue condition = Evaluate(*expr.operands[0], environment);
        return Branch(expr, condition.tensor(),
                      [&](int arm) { return Evaluate(*expr.operands[1 + arm], environment); });
      }
      default: break;
    }
    std::vector<StaticValue> operands = EvaluateAll(expr.operands, environment);
    if (!ok()) return StaticValue();
    Locate(expr.offset);
    if (expr.kind == Expr::Kind::kTuple) return StaticValue::Tuple(std::move(operands));
    if (expr.kind == Expr::Kind::kField) return operands[0].parts()[expr.field];
    if (expr.kind == Expr::Kind::kCall) {
      // A declared function type may ask more of the arguments than the function does.
      const std::vector<TypePtr>& declared = expr.operands[0]->type->fields;
      for (size_t i = 1; i < declared.size(); ++i) {
        operands[i] = Conform(operands[i], *declared[i - 1]);
      }
      return Call(expr, {operands[0], {operands.begin() + 1, operands.end()}});
    }
    return FromData(*expr.type,
                    OperatorCall::Lower(expr, DataOf(StaticValue::Tuple(std::move(operands))), b_));
  }

  StaticValue FromData(const Type& type, const Values& tensors) {
    if (!ok()) return StaticValue();

    auto next = tensors.begin();
    return StaticValue::OfType(
        type, "", [&](const Type& /*leaf*/, const std::string& /*path*/) { return *next++; });
  }

  // Each arm is checked against the type at its own end, so only if it is taken.
  StaticValue Branch(const Expr& expr, Value* condition,
                     absl::FunctionRef<StaticValue(int)> evaluate_arm) {
    if (!ok()) return StaticValue();
    std::optional<StaticValue> arms[2];
    const auto arm = [&](int index) {
      return [&, index] {
        return DataOf(arms[index].emplace(Conform(evaluate_arm(index), *expr.type)));
      };
    };
    Locate(expr.offset);
    const Values results = b_.If(ToInteger(b_, condition), arm(0), arm(1));
    if (!ok()) return StaticValue();
    if (!arms[0] || !arms[1]) return arms[0] ? *arms[0] : *arms[1];
    auto next = results.begin();
    return Merge(expr, condition, *arms[0], *arms[1], next);
  }

  StaticValue Merge(const Expr& expr, Value* condition, const StaticValue& first,
                    const StaticValue& second, Values::const_iterator& next) {
    if (first.kind() == Kind::kTensor) return StaticValue(*next++);
    if (first.kind() == Kind::kTuple) {
      std::vector<StaticValue> fields;
      for (const StaticValue& field : first.parts()) {
        fields.push_back(Merge(expr, condition, field, second.parts()[fields.size()], next));
      }
      return StaticValue::Tuple(std::move(fields));
    }
    const auto check_scope = [&](Value* tensor, const Type& /*type*/, bool /*captured*/) {
      if (!b_.InScope(tensor)) {
        Fail(expr.offset,
             Unsupported(
                 "a function that leaves an 'if' cannot capture what was computed in its arm"));
      }
      return tensor;
    };
    std::string unused;
    return StaticValue::Choice(condition, first, second).Map(Type(), check_scope, unused);
  }

  StaticValue Call(const Expr& expr, Application call) {
    if (call.callee.kind() == Kind::kChoice) {
      return Branch(expr, call.callee.tensor(), [&](int arm) {
        return Call(expr, {call.callee.parts()[arm], call.arguments});
      });
    }
    const Function& function = call.callee.function();
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      call.arguments[i] = Conform(call.arguments[i], *function.parameters[i]->type);
    }
    if (!ok()) return StaticValue();
    const bool recurs = function.calls_itself || std::ranges::contains(inlining_, &function);
    const bool affordable = lowered_ < kInliningBudget && depth_ < kMaxInliningDepth;
    if (!HoldsFunction(*function.result)) {
      return !recurs && affordable ? Inline(call) : CallVersion(expr, call);
    }
    if (function.calls_itself || lowered_ > 100 * kInliningBudget) {
      return Fail(
          expr.offset,
          Unsupported(function.name, " builds functions by recursion, which is not supported"));
    }
    return Inline(call);
  }

  StaticValue Inline(const Application& call) {
    const Function& function = call.callee.function();
    Environment environment = {{function.self, call.callee}};
    for (size_t i = 0; i < function.captures.size(); ++i) {
      environment[function.captures[i]] = call.callee.parts()[i];
    }
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      environment[function.parameters[i]] = call.arguments[i];
    }
    inlining_.push_back(&function);
    StaticValue result = Evaluate(*function.body, environment);
    inlining_.pop_back();
    return result;
  }

  StaticValue CallVersion(const Expr& expr, const Application& call) {
    const Function& function = call.callee.function();
    int& versions = num_versions_[&function];
    ir::Function declaration = {std::string(function.name.substr(function.name == "fn" ? 0 : 1))};
    Values arguments;
    std::string structure;
    const auto pass = [&](Value* tensor, const Type& type, bool captured) -> Value* {
      if (captured && tensor->constant && versions < kVersionsWithConstants) {
        absl::StrAppend(&structure, "c", tensor->id, " ");
        return tensor;
      }
      structure += "_ ";
      declaration.parameters.emplace_back(type.AsPort(), FitsRegister(type));
      arguments.push_back(FitsRegister(type) ? ToInteger(b_, tensor) : tensor);
      return nullptr;
    };
    Application pattern = call.Map(pass, structure);
    const auto [entry, is_new] = indices_.try_emplace(structure, std::ssize(module_.functions));
    if (is_new) {
      if (++versions > kMaxVersions) {
        return Fail(
            expr.offset,
            Unsupported(function.name,
                        " is given ever new functions as it recurses, which is not supported"));
      }
      absl::StrAppend(&declaration.name, ".", entry->second);
      StaticValue::OfType(*function.result, "", [&](const Type& leaf, const std::string& /*path*/) {
        declaration.results.push_back(leaf.AsPort());
        return nullptr;
      });
      module_.functions.push_back(std::move(declaration));
      versions_.push_back(std::move(pattern));
    }
    return FromData(*function.result, b_.Call(entry->second, arguments));
  }

  const Source& source_;
  ir::Module& module_;
  ir::Builder& b_;
  absl::Status error_;

  // For each function after the entry, a call whose null tensors are its parameters.
  std::deque<Application> versions_;
  HashMap<std::string, int64_t> indices_;
  HashMap<const Function*, int> num_versions_;
  std::vector<const Function*> inlining_;
  int64_t lowered_ = 0;
  int depth_ = 0;
};

}  // namespace

absl::Status Lower(const Source& source, const Ast& ast, const Weights& weights, ir::Module& module,
                   ir::Builder& builder) {
  return Lowering(source, module, builder).Run(*ast.main, weights);
}

}  // namespace relay
}  // namespace vmexe
