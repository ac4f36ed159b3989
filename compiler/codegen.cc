#include "compiler/codegen.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/hash_tables.h"

namespace vmexe {
namespace {

using ir::Node;
using ir::NodeKind;
using ir::Region;
using ir::Value;
using ir::Values;

bool InRegister(const Value* value) { return value != nullptr && value->region != nullptr; }

// Hands out a function's registers, and takes them back for reuse.
class RegisterFile {
 public:
  explicit RegisterFile(Function& function) : function_(function) {}

  Operand Take(RegisterType type) {
    std::vector<int64_t>& free = FreeList(type);
    if (free.empty()) {
      free.push_back(type ? std::ssize(function_.tensor_registers)
                          : function_.num_integer_registers++);
      if (type) function_.tensor_registers.push_back(*type);
    }
    const Operand operand = {type ? Bank::kTensor : Bank::kInteger, false, free.back()};
    free.pop_back();
    return operand;
  }

  void Give(const Operand& operand) {
    FreeList(operand.bank == Bank::kTensor ? RegisterType(function_.tensor_registers[operand.index])
                                           : std::nullopt)
        .push_back(operand.index);
  }

 private:
  std::vector<int64_t>& FreeList(RegisterType type) {
    return free_[type ? static_cast<int>(*type) : kNumDTypes];
  }

  Function& function_;
  std::array<std::vector<int64_t>, kNumDTypes + 1> free_;
};

// Where the values that a region must release are last read.
class Lifetimes {
 public:
  // The region owns what it defines, and `inherited`.
  Lifetimes(const Region& region, const Values& inherited)
      : region_(region), inherited_(inherited.begin(), inherited.end()) {
    for (const Value* result : region.results) read_.insert(result);
    for (auto node = region.nodes.rbegin(); node != region.nodes.rend(); ++node) {
      Values reads = Captured(*node);
      reads.insert(reads.end(), node->inputs.begin(), node->inputs.end());
      for (Value* value : reads) {
        if (Owns(value) && read_.insert(value).second) dying_[&*node].push_back(value);
      }
    }
  }

  // What the node's regions read, with repeats, and their own values among it.
  static Values Captured(const Node& node) {
    Values reads;
    const auto add = [&](const Values& values) {
      reads.insert(reads.end(), values.begin(), values.end());
    };
    for (const auto& region : node.regions) {
      add(region->results);
      for (const Node& inner : region->nodes) {
        add(inner.inputs);
        add(Captured(inner));
      }
    }
    return reads;
  }

  bool Owns(const Value* value) const {
    return InRegister(value) && (value->region == &region_ || inherited_.contains(value));
  }
  bool IsRead(const Value* value) const { return read_.contains(value); }
  Values DyingAt(const Node& node) const {
    const auto found = dying_.find(&node);
    return found != dying_.end() ? found->second : Values();
  }

 private:
  const Region& region_;
  HashSet<const Value*> inherited_;
  HashSet<const Value*> read_;
  HashMap<const Node*, Values> dying_;
};

class Generator {
 public:
  Generator(Program& program, Function& function, std::vector<Operand>& places)
      : program_(program), function_(function), places_(places), registers_(function) {}

  void Generate(const ir::Function& source) {
    const Region& body = *source.body;
    function_.name = source.name;
    function_.parameters = Define(body.parameters);
    for (const Value* result : body.results) function_.results.push_back(TypeOf(result));
    EmitReturning(body, body.parameters);
  }

 private:
  static RegisterType TypeOf(const Value* value) {
    return value->is_integer ? std::nullopt : RegisterType(value->type.dtype);
  }
  static Operand Literal(int64_t value) { return {Bank::kLiteral, false, value}; }

  Instruction& Emit(Opcode opcode, Operands inputs, Operands outputs = {}, int64_t immediate = 0) {
    return function_.code.emplace_back(
        Instruction{opcode, immediate, std::move(inputs), std::move(outputs)});
  }
  int64_t Here() const { return std::ssize(function_.code); }
  int64_t EmitJumpUnless(const Operand& condition) {
    Emit(Opcode::kJumpUnless, {condition});
    return Here() - 1;
  }
  void LandHere(int64_t jump) { function_.code[jump].immediate = Here(); }

  Operands Define(const Values& values) {
    Operands operands;
    for (const Value* value : values) {
      operands.push_back(places_[value->id] = registers_.Take(TypeOf(value)));
    }
    return operands;
  }

  Operand Place(const Value* value) {
    if (value == nullptr) return {};
    if (value->is_integer && !InRegister(value)) return Literal(ir::DimOf(value).value());
    Operand& place = places_[value->id];
    if (value->constant && place.bank == Bank::kNone) {
      place = {Bank::kConstant, false, std::ssize(program_.constants)};
      program_.constants.push_back(*value->constant);
    }
    return place;
  }

  // Marks the last mention of each tensor that is dying.
  Operands Read(const Values& values, const Values& dying) {
    HashSet<const Value*> unmarked(dying.begin(), dying.end());
    Operands operands(values.size());
    for (size_t i = values.size(); i-- > 0;) {
      operands[i] = Place(values[i]);
      operands[i].last_use = operands[i].bank == Bank::kTensor && unmarked.erase(values[i]) > 0;
    }
    return operands;
  }

  void Release(Values values) {
    std::erase_if(values, [](const Value* value) { return value->is_integer; });
    if (!values.empty()) Emit(Opcode::kRelease, Read(values, values));
  }

  // An inherited value's register is given back by the region that defined it.
  void Retire(const Values& values, const Region& region, const Values& inherited) {
    HashSet<const Value*> skipped(inherited.begin(), inherited.end());
    for (const Value* value : values) {
      if (value->region == &region && skipped.insert(value).second) {
        registers_.Give(places_[value->id]);
      }
    }
  }

  // Emits all nodes before `end`, and returns the results that the region owns.
  Values EmitNodes(const Region& region, const Values& inherited, const Lifetimes& lifetimes,
                   const Node* end = nullptr) {
    const auto unread = [&](Values values) {
      std::erase_if(values, [&](const Value* value) { return lifetimes.IsRead(value); });
      return values;
    };
    Release(unread(inherited));
    for (const Node& node : region.nodes) {
      if (&node == end) break;
      const Values dying = lifetimes.DyingAt(node);
      EmitNode(node, dying);
      Release(unread(node.outputs));
      Retire(dying, region, inherited);
      Retire(unread(node.outputs), region, {});
    }
    Values owned = region.results;
    std::erase_if(owned, [&](const Value* value) { return !lifetimes.Owns(value); });
    return owned;
  }

  // Emits a region whose results are the function's.
  void EmitReturning(const Region& region, const Values& inherited) {
    const Lifetimes lifetimes(region, inherited);
    const Node* last = region.nodes.empty() ? nullptr : &region.nodes.back();
    const bool is_tail = last != nullptr && last->outputs == region.results &&
                         (last->kind == NodeKind::kCall || last->kind == NodeKind::kIf);
    const Values owned = EmitNodes(region, inherited, lifetimes, is_tail ? last : nullptr);
    if (!is_tail) {
      Emit(Opcode::kReturn, Read(region.results, owned));
    } else if (last->kind == NodeKind::kCall) {
      EmitTailCall(last->immediate, Read(last->inputs, lifetimes.DyingAt(*last)));
    } else {
      const int64_t to_else = EmitJumpUnless(Place(last->inputs[0]));
      EmitReturning(*last->regions[0], lifetimes.DyingAt(*last));
      LandHere(to_else);
      EmitReturning(*last->regions[1], lifetimes.DyingAt(*last));
    }
  }

  // A function that calls itself so is a loop, and needs no new frame.
  void EmitTailCall(int64_t callee, const Operands& arguments) {
    if (&program_.functions[callee] != &function_) {
      Emit(Opcode::kTailCall, arguments, {}, callee);
      return;
    }
    EmitMove(arguments, function_.parameters);
    Emit(Opcode::kJump, {});
  }

  // Leaves out what is already in place.
  void EmitMove(const Operands& sources, const Operands& destinations) {
    Operands from;
    Operands to;
    for (size_t i = 0; i < sources.size(); ++i) {
      const auto is_destination = [&](const Operand& source) {
        return source.bank == destinations[i].bank && source.index == destinations[i].index;
      };
      if (is_destination(sources[i]) && std::ranges::count_if(sources, is_destination) == 1) {
        continue;
      }
      from.push_back(sources[i]);
      to.push_back(destinations[i]);
    }
    if (!from.empty()) Emit(Opcode::kMove, from, to);
  }

  void EmitNode(const Node& node, const Values& dying) {
    Opcode opcode = Opcode::kInvoke;
    switch (node.kind) {
      case NodeKind::kIf: return EmitIf(node, dying);
      case NodeKind::kLoop: return EmitLoop(node, dying);
      case NodeKind::kInvoke: break;
      case NodeKind::kSize: opcode = Opcode::kSize; break;
      case NodeKind::kElement: opcode = Opcode::kElement; break;
      case NodeKind::kCompute: opcode = Opcode::kCompute; break;
      case NodeKind::kPack:
        opcode = node.outputs[0]->type.rank() == 0 ? Opcode::kPackScalar : Opcode::kPackVector;
        break;
      case NodeKind::kCall: opcode = Opcode::kCall; break;
    }
    Instruction& instruction =
        Emit(opcode, Read(node.inputs, dying), Define(node.outputs), node.immediate);
    instruction.op = node.op;
    instruction.attrs = node.attrs;
    instruction.origin = node.origin;
  }

  void EmitIf(const Node& node, const Values& dying) {
    const Operands outputs = Define(node.outputs);
    const auto emit_arm = [&](const Region& arm) {
      const Values owned = EmitNodes(arm, dying, Lifetimes(arm, dying));
      Emit(Opcode::kMove, Read(arm.results, owned), outputs);
      Retire(owned, arm, {});
    };
    const int64_t to_else = EmitJumpUnless(Place(node.inputs[0]));
    emit_arm(*node.regions[0]);
    const int64_t to_end = Here();
    Emit(Opcode::kJump, {});
    LandHere(to_else);
    emit_arm(*node.regions[1]);
    LandHere(to_end);
  }

  // The body works in the registers of the loop's own outputs.
  void EmitLoop(const Node& node, const Values& dying) {
    const Region& body = *node.regions[0];
    const size_t carried = body.parameters.size() - 1;
    const Operand trip = Define({body.parameters[0]})[0];
    Operands state = Define(node.outputs);
    for (size_t i = 0; i < carried; ++i) places_[body.parameters[1 + i]->id] = state[i];
    const Operand condition = *state.insert(state.begin(), registers_.Take(std::nullopt));

    const Values captured = Lifetimes::Captured(node);
    Values handed_over;
    Values held;
    for (Value* value : dying)
      (std::ranges::contains(captured, value) ? held : handed_over).push_back(value);
    Emit(Opcode::kMove, Read(Values(node.inputs.begin() + 1, node.inputs.end()), handed_over),
         state);
    Emit(Opcode::kMove, {Literal(0)}, {trip});

    const int64_t head = EmitJumpUnless(condition);
    Emit(Opcode::kCompute, {trip, Place(node.inputs[0])}, {condition},
         static_cast<int>(DimOp::kLess));
    const int64_t to_end = EmitJumpUnless(condition);
    const Values owned = EmitNodes(body, body.parameters, Lifetimes(body, body.parameters));
    EmitNextTrip(node, owned, state);
    Retire(owned, body, body.parameters);
    Emit(Opcode::kCompute, {trip, Literal(1)}, {trip}, static_cast<int>(DimOp::kAdd));
    Emit(Opcode::kJump, {}, {}, head);
    LandHere(head);
    LandHere(to_end);

    Release(held);
    registers_.Give(trip);
    registers_.Give(condition);
  }

  // Appends the rows to their stacks, and moves the body's results into `state`.
  void EmitNextTrip(const Node& loop, const Values& owned, const Operands& state) {
    const Region& body = *loop.regions[0];
    const size_t first_row = body.parameters.size();
    const size_t rows = body.results.size() - first_row;
    Values in_order_of_use = body.results;
    std::rotate(in_order_of_use.begin(), in_order_of_use.end() - static_cast<int64_t>(rows),
                in_order_of_use.end());
    const Operands reads = Read(in_order_of_use, owned);
    Operands next(reads.begin() + rows, reads.end());
    for (size_t row = 0; row < rows; ++row) {
      Operand stack = state[first_row + row];
      Operand longer = registers_.Take(function_.tensor_registers[stack.index]);
      stack.last_use = true;
      Instruction& append = Emit(Opcode::kInvoke, {stack, reads[row]}, {longer});
      append.op = &ops::kAppend;
      append.attrs = std::make_shared<NoAttrs>();
      append.origin = loop.origin;
      longer.last_use = true;
      next.push_back(longer);
    }
    EmitMove(next, state);
    for (size_t row = 0; row < rows; ++row) registers_.Give(next[first_row + row]);
  }

  Program& program_;
  Function& function_;
  std::vector<Operand>& places_;  // By value id.
  RegisterFile registers_;
};

}  // namespace

Program GenerateCode(const ir::Module& module) {
  Program program;
  std::vector<Operand> places(module.values.size());
  program.functions.resize(module.functions.size());
  for (size_t i = 0; i < module.functions.size(); ++i) {
    Generator(program, program.functions[i], places).Generate(module.functions[i]);
  }
  const ir::Function& entry = module.functions[0];
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    program.inputs.push_back(
        ir::PortFor(entry.parameters[i].name, entry.body->parameters[i]->type));
    program.inputs.back().role = entry.parameters[i].role;
  }
  for (size_t i = 0; i < entry.results.size(); ++i) {
    program.outputs.push_back(ir::PortFor(entry.results[i].name, entry.body->results[i]->type));
    program.outputs.back().role = entry.results[i].role;
  }
  program.metadata = module.metadata;
  return program;
}

}  // namespace vmexe
