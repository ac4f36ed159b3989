#include "compiler/frontends/relay/checker.h"

#include <algorithm>
#include <climits>
#include <memory>
#include <utility>

#include "compiler/frontends/relay/operator_call.h"

namespace vmexe {
namespace relay {
namespace {

using Kind = Type::Kind;
using Progress = Function::Progress;

// Inferring a result means checking the callee first, so depth adds up along a
// chain of calls.
constexpr int kMaxDepth = 3 * kMaxNesting;
// A recursive function without a declared result is checked twice, and those may
// nest.
constexpr size_t kMaxVisitsPerExpression = 64;

bool IsPending(const TypePtr& type) { return type->kind == Kind::kPending; }
TypePtr Pending() { return Type::Compound(Kind::kPending, {}); }

const HostTensor* ConstantIn(const Expr* expr) {
  while (expr->kind == Expr::Kind::kVariable && expr->variable->definition != nullptr &&
         expr->variable->declared == nullptr) {
    expr = expr->variable->definition;
  }
  return expr->constant ? &*expr->constant : nullptr;
}

// After an error every type is pending, which silences further ones.
class Checker {
 public:
  Checker(const Source& source, const Ast& ast)
      : source_(source), visits_left_(kMaxVisitsPerExpression * ast.exprs.size()) {}

  absl::Status Run(Ast& ast) {
    for (Function* function : ast.globals) Reset(*function);
    // The second round is for those that were left unsettled after their turn.
    for (int round = 0; round < 2; ++round) {
      for (Function* function : ast.globals) CheckIfTyped(*function);
    }
    return status_;
  }

 private:
  TypePtr Fail(size_t offset, const absl::Status& error) {
    if (status_.ok()) status_ = source_.At(offset, error);
    return Pending();
  }

  static void Reset(Function& function) {
    function.progress = Progress::kUnchecked;
    function.result = function.declared_result;
    for (Variable* parameter : function.parameters) parameter->type = parameter->declared;
  }

  static bool HasParameterTypes(const Function& function) {
    return std::ranges::all_of(
        function.parameters, [](const Variable* parameter) { return parameter->type != nullptr; });
  }

  // Otherwise it waits for its first use, which gives the missing types.
  void CheckIfTyped(Function& function) {
    if (function.progress == Progress::kUnchecked && HasParameterTypes(function)) {
      CheckBody(function);
    }
  }

  // Without a declared result, recursive calls are pending at first, the other
  // paths decide the result, and the body is checked again with that.
  TypePtr CheckBody(Function& function) {
    const int outer_pending = std::exchange(oldest_pending_, INT_MAX);
    const int level = static_cast<int>(checking_.size());
    function.progress = Progress::kChecking;
    checking_.push_back(&function);
    TypePtr result = Check(*function.body, function.result);
    if (oldest_pending_ == level) {
      if (!IsComplete(*result)) {
        Fail(function.offset, TypeError("the result of ", function.name,
                                        " cannot be inferred; declare it with '->'"));
      }
      function.result = result;
      oldest_pending_ = INT_MAX;
      Check(*function.body, result);
    }
    checking_.pop_back();
    // What leaned on an outer function's pending result is checked again later.
    const bool settled = oldest_pending_ > level;
    function.progress = settled ? Progress::kChecked : Progress::kUnchecked;
    function.result = settled ? result : function.declared_result;
    oldest_pending_ = std::min(oldest_pending_, outer_pending);
    return result;
  }

  static bool IsComplete(const Type& type) {
    return type.kind != Kind::kPending &&
           std::ranges::all_of(type.fields,
                               [](const TypePtr& field) { return IsComplete(*field); });
  }

  // The result of calling a function on arguments of these types.
  TypePtr Apply(const Type& callee, const std::vector<TypePtr>& arguments,
                const std::vector<size_t>& offsets, size_t offset) {
    Function* function = callee.function;
    const size_t arity =
        function != nullptr ? function->parameters.size() : callee.fields.size() - 1;
    if (arguments.size() != arity) {
      return Fail(offset,
                  TypeError(function != nullptr ? function->name : "the function", " takes ", arity,
                            " arguments, but is given ", arguments.size()));
    }
    const bool was_typed = function == nullptr || HasParameterTypes(*function);
    for (size_t i = 0; i < arity; ++i) {
      if (function != nullptr && function->parameters[i]->type == nullptr) {
        if (!IsComplete(*arguments[i])) return Pending();
        function->parameters[i]->type = arguments[i];
      }
      Fit(arguments[i], function != nullptr ? function->parameters[i]->type : callee.fields[i],
          offsets[i]);
    }
    if (function == nullptr) return callee.fields.back();
    // A global whose types are all declared can wait for its turn.
    const bool can_wait = was_typed && function->result != nullptr && function->name[0] == '@';
    if (function->progress == Progress::kUnchecked && !can_wait) return CheckBody(*function);
    if (function->result != nullptr) return function->result;
    oldest_pending_ =
        std::min(oldest_pending_,
                 static_cast<int>(std::ranges::find(checking_, function) - checking_.begin()));
    return Pending();
  }

  // From fixed to `?` is free, and from `?` to fixed is checked at run time.
  bool Fits(const TypePtr& actual, const TypePtr& declared, size_t offset) {
    if (actual == declared || IsPending(actual) || IsPending(declared)) return true;
    if (actual->kind != declared->kind) return false;
    if (actual->kind == Kind::kTensor) return RefineTensors(*actual, *declared) != nullptr;
    if (actual->kind == Kind::kTuple) {
      return std::equal(actual->fields.begin(), actual->fields.end(), declared->fields.begin(),
                        declared->fields.end(),
                        [&](const TypePtr& a, const TypePtr& b) { return Fits(a, b, offset); });
    }
    if (actual->function != nullptr && actual->function == declared->function) return true;
    const std::vector<TypePtr> parameters = ParametersOf(*declared, offset);
    const std::vector<size_t> offsets(parameters.size(), offset);
    return Deeper(offset, [&] {
      return Fits(Apply(*actual, parameters, offsets, offset),
                  Apply(*declared, parameters, offsets, offset), offset);
    });
  }

  std::vector<TypePtr> ParametersOf(const Type& type, size_t offset) {
    if (type.function == nullptr) return {type.fields.begin(), type.fields.end() - 1};
    std::vector<TypePtr> types;
    types.reserve(type.function->parameters.size());
    for (const Variable* parameter : type.function->parameters) {
      types.push_back(
          parameter->type != nullptr
              ? parameter->type
              : Fail(offset, TypeError("parameter ", parameter->name, " needs a declared type")));
    }
    return types;
  }

  void Fit(const TypePtr& actual, const TypePtr& declared, size_t offset) {
    if (status_.ok() && !Fits(actual, declared, offset)) {
      Fail(offset,
           TypeError("expected ", ToString(*declared), ", but this is ", ToString(*actual)));
    }
  }

  // Null if the two have no common type.
  TypePtr Refine(const TypePtr& a, const TypePtr& b, size_t offset) {
    if (IsPending(a) || IsPending(b)) return IsPending(a) ? b : a;
    if (a->kind != b->kind) return nullptr;
    if (a->kind == Kind::kTensor) return RefineTensors(*a, *b);
    if (a->kind == Kind::kFunction) return Fits(b, a, offset) ? a : nullptr;
    if (a->fields.size() != b->fields.size()) return nullptr;
    std::vector<TypePtr> fields;
    for (size_t i = 0; i < a->fields.size(); ++i) {
      if (fields.emplace_back(Refine(a->fields[i], b->fields[i], offset)) == nullptr) {
        return nullptr;
      }
    }
    return Type::Compound(Kind::kTuple, std::move(fields));
  }

  bool Deeper(size_t offset, absl::FunctionRef<bool()> step) {
    if (depth_ == kMaxDepth || visits_left_ == 0) {
      Fail(
          offset,
          Unsupported(
              "inferring types here goes too deep; declare the results of the functions involved"));
    }
    if (!status_.ok()) return true;
    --visits_left_;
    ++depth_;
    const bool result = step();
    --depth_;
    return result;
  }

  // A declared type reaches through blocks into the arms of an `if`, each of which
  // is then fitted to it alone.
  TypePtr Check(Expr& expr, const TypePtr& declared = nullptr) {
    expr.type = Pending();
    Deeper(expr.offset, [&] {
      expr.type = Infer(expr, declared);
      return true;
    });
    if (declared == nullptr) return expr.type;
    Fit(expr.type, declared, expr.offset);
    return expr.type = declared;
  }

  TypePtr Infer(Expr& expr, const TypePtr& declared) {
    switch (expr.kind) {
      case Expr::Kind::kVariable: return expr.variable->type;
      case Expr::Kind::kConstant: return Type::Of(*expr.constant);
      case Expr::Kind::kFunction:
        Reset(*expr.function);
        CheckIfTyped(*expr.function);
        return Type::OfFunction(expr.function);
      case Expr::Kind::kGlobal: return Type::OfFunction(expr.function);
      case Expr::Kind::kTuple: return InferTuple(expr);
      case Expr::Kind::kField: return InferField(expr);
      case Expr::Kind::kCall: return InferCall(expr);
      case Expr::Kind::kOperator: return InferOperator(expr);
      case Expr::Kind::kIf: return InferIf(expr, declared);
      case Expr::Kind::kBlock: break;
    }
    for (const auto& [variable, value] : expr.statements) {
      if (variable == nullptr) {
        Check(*value);
        continue;
      }
      // A function sees its own name.
      if (value->kind == Expr::Kind::kFunction) {
        variable->type =
            variable->declared != nullptr ? variable->declared : Type::OfFunction(value->function);
      }
      variable->type = Check(*value, variable->declared);
    }
    return Check(*expr.operands[0], declared);
  }

  std::vector<TypePtr> CheckAll(absl::Span<Expr* const> exprs) {
    std::vector<TypePtr> types;
    for (Expr* expr : exprs) types.push_back(Check(*expr));
    return types;
  }

  TypePtr InferTuple(const Expr& expr) {
    TypePtr tuple = Type::Compound(Kind::kTuple, CheckAll(expr.operands));
    if (tuple->depth <= kMaxNesting && tuple->leaves <= kMaxLeaves) return tuple;
    return Fail(expr.offset, Unsupported("this tuple is past the limit of ", kMaxNesting,
                                         " levels or ", kMaxLeaves, " fields"));
  }

  TypePtr InferField(const Expr& expr) {
    TypePtr tuple = Check(*expr.operands[0]);
    if (IsPending(tuple)) return tuple;
    if (tuple->kind == Kind::kTuple && expr.field < tuple->fields.size()) {
      return tuple->fields[expr.field];
    }
    return Fail(expr.offset, TypeError(ToString(*tuple), " has no field ", expr.field));
  }

  TypePtr InferCall(const Expr& expr) {
    TypePtr callee = Check(*expr.operands[0]);
    const auto arguments = absl::MakeSpan(expr.operands).subspan(1);
    const std::vector<TypePtr> types = CheckAll(arguments);
    if (IsPending(callee)) return callee;
    if (callee->kind != Kind::kFunction) {
      return Fail(expr.offset, TypeError(ToString(*callee), " cannot be called"));
    }
    std::vector<size_t> offsets;
    for (const Expr* argument : arguments) offsets.push_back(argument->offset);
    return Apply(*callee, types, offsets, expr.offset);
  }

  TypePtr InferIf(const Expr& expr, const TypePtr& declared) {
    Check(*expr.operands[0], Type::Tensor(DType::kBool, {}));
    const TypePtr first = Check(*expr.operands[1], declared);
    const TypePtr second = Check(*expr.operands[2], declared);
    if (declared != nullptr) return declared;
    if (TypePtr common = Refine(first, second, expr.offset)) return common;
    return Fail(expr.offset,
                TypeError("the arms are ", ToString(*first), " and ", ToString(*second)));
  }

  TypePtr InferOperator(const Expr& expr) {
    const OperatorEntry& op = *expr.op;
    std::vector<TypePtr> types = CheckAll(expr.operands);
    const int arity = op.arity == OperatorEntry::kOneTuple ? 1 : op.arity;
    if (std::ssize(types) != arity) {
      return Fail(expr.offset,
                  TypeError(op.name, " takes ", arity, " operands, but is given ", types.size()));
    }
    if (!std::ranges::all_of(types, [](const TypePtr& type) { return IsComplete(*type); })) {
      return Pending();
    }
    if (op.arity == OperatorEntry::kOneTuple) {
      if (types[0]->kind != Kind::kTuple) {
        return Fail(expr.operands[0]->offset,
                    TypeError(op.name, " takes a tuple, but this is ", ToString(*types[0])));
      }
      types = std::vector(types[0]->fields);
    }
    for (const TypePtr& type : types) {
      if (type->kind != Kind::kTensor) {
        return Fail(expr.offset,
                    TypeError(op.name, " takes tensors, but is given ", ToString(*type)));
      }
    }
    const absl::StatusOr<TypePtr> result = TypeByLowering(expr, types);
    if (result.ok()) return *result;
    const bool is_ill_typed = KindOf(result.status()) == ErrorKind::kShapeMismatch &&
                              (op.traits & OperatorEntry::kKeepsErrorKinds) == 0;
    return Fail(expr.offset,
                WithContext(is_ill_typed ? TypeError(result.status().message()) : result.status(),
                            op.name));
  }

  // Lowers the call alone in a module of its own, so that the core operators'
  // shape functions are the only type rules.
  static absl::StatusOr<TypePtr> TypeByLowering(const Expr& expr,
                                                const std::vector<TypePtr>& operands) {
    ir::Module module;
    ir::Function& function = module.functions.emplace_back();
    for (const TypePtr& operand : operands) function.parameters.emplace_back(operand->AsPort());
    // On the stack, it would be part of every frame of the recursion that this is inlined into.
    const auto owned = std::make_unique<ir::Builder>(module);
    ir::Builder& builder = *owned;
    builder.Define(0, [&](Values values) {
      for (size_t i = 0; (expr.op->traits & OperatorEntry::kTypedByValue) != 0 && i < values.size();
           ++i) {
        if (const HostTensor* constant = ConstantIn(expr.operands[i])) {
          values[i] = builder.Constant(*constant);
        }
      }
      return OperatorCall::Lower(expr, std::move(values), builder);
    });
    VMEXE_RETURN_IF_ERROR(builder.status());
    std::vector<TypePtr> results;
    for (const Value* value : function.body->results) {
      if (!value->type.shape) return TypeError("the rank of its result would depend on the run");
      std::vector<int64_t> sizes;
      for (Dim size : *value->type.shape) {
        sizes.push_back(size.known() ? size.value() : Port::kDynamic);
      }
      results.push_back(Type::Tensor(value->type.dtype, std::move(sizes)));
    }
    return results.size() == 1 && (expr.op->traits & OperatorEntry::kGivesTuple) == 0
               ? results[0]
               : Type::Compound(Kind::kTuple, std::move(results));
  }

  const Source& source_;
  absl::Status status_;
  std::vector<const Function*> checking_;
  int oldest_pending_ = INT_MAX;  // The outermost of those whose result was needed.
  int depth_ = 0;
  size_t visits_left_;
};

}  // namespace

absl::Status CheckTypes(const Source& source, Ast& ast) { return Checker(source, ast).Run(ast); }

}  // namespace relay
}  // namespace vmexe
