#include "vm/interpreter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"

namespace vmexe {
namespace {

// Of the instructions that take constant time, only one in this many reads the clock.
constexpr int kStepsPerClockCheck = 1024;

}  // namespace

Interpreter::Interpreter(const Program& program, Pool& pool)
    : program_(program), pool_(pool), invoker_(pool) {
  constants_.reserve(program.constants.size());
  for (const TensorView& constant : program.constants) {
    constants_.push_back({constant, BufferRef()});
  }
}

absl::Status Interpreter::Run(Watch& watch, Observer* observer) {
  const Function* function = program_.functions.data();
  VMEXE_RETURN_IF_ERROR(Enter(*function, nullptr));
  const bool watched = observer != nullptr || !watch.is_idle();
  int steps = 0;
  for (const Instruction* next = function->code.data();;) {
    const Instruction& instruction = *next++;
    if (ABSL_PREDICT_FALSE(watched)) {
      if (!watch.is_idle() &&
          (instruction.opcode == Opcode::kInvoke || ++steps == kStepsPerClockCheck)) {
        steps = 0;
        if (watch.MustStop()) return watch.status();
      }
      if (observer != nullptr) observer->Before(*function, instruction, registers_);
    }
    switch (instruction.opcode) {
      case Opcode::kJumpUnless:
        if (IntegerAt(instruction.inputs[0]) != 0) break;
        [[fallthrough]];
      case Opcode::kJump: next = &function->code[instruction.immediate]; break;
      case Opcode::kCall:
      case Opcode::kTailCall: {
        Stage(instruction.inputs);
        const Instruction* call = &instruction;
        if (instruction.opcode == Opcode::kTailCall) {
          call = frames_.back().call;
          Leave();
        }
        function = &program_.functions[instruction.immediate];
        VMEXE_RETURN_IF_ERROR(Enter(*function, call));
        next = function->code.data();
        break;
      }
      case Opcode::kReturn: {
        Stage(instruction.inputs);
        const Instruction* call = frames_.back().call;
        Leave();
        if (call == nullptr) return absl::OkStatus();
        Unstage(call->outputs);
        function = frames_.back().function;
        next = call + 1;
        break;
      }
      case Opcode::kCompute: {
        const auto op = static_cast<DimOp>(instruction.immediate);
        const Operand* operands = instruction.inputs.data();
        const int64_t right = IntegerAt(operands[1]);
        int64_t value = 0;
        if (ABSL_PREDICT_FALSE(!Compute(op, IntegerAt(operands[0]), right, value) && right == 0)) {
          return Explain(OutOfRange("a size is divided by zero"), instruction);
        }
        registers_.integers[instruction.outputs[0].index] = value;
        break;
      }
      case Opcode::kMove:
        Stage(instruction.inputs);
        Unstage(instruction.outputs);
        break;
      default: {
        const absl::Status status = Execute(instruction);
        if (ABSL_PREDICT_FALSE(watch.has_stopped())) return watch.status();
        if (ABSL_PREDICT_FALSE(!status.ok())) return Explain(status, instruction);
      }
    }
    if (ABSL_PREDICT_FALSE(observer != nullptr) && instruction.opcode < Opcode::kJump) {
      observer->After(instruction, registers_);
    }
  }
}

// The instructions that read or make a tensor.
inline absl::Status Interpreter::Execute(const Instruction& instruction) {
  const int64_t immediate = instruction.immediate;
  const auto result = [&]() -> int64_t& {
    return registers_.integers[instruction.outputs[0].index];
  };
  switch (instruction.opcode) {
    case Opcode::kInvoke: VMEXE_RETURN_IF_ERROR(Invoke(instruction)); break;
    case Opcode::kSize: {
      const Tensor& tensor = TensorAt(instruction.inputs[0]);
      if (immediate >= tensor.rank()) return ShapeMismatch("axis ", immediate, " does not exist");
      result() = tensor.shape[static_cast<int>(immediate)];
      break;
    }
    case Opcode::kElement: {
      const Tensor& tensor = TensorAt(instruction.inputs[0]);
      if (immediate >= tensor.count()) {
        return ShapeMismatch("element ", immediate, " does not exist");
      }
      result() = tensor.IntegerAt(immediate);
      break;
    }
    case Opcode::kPackScalar:
    case Opcode::kPackVector: return Pack(instruction);
    default:  // kRelease
      break;
  }
  ReleaseLastUses(instruction.inputs);
  return absl::OkStatus();
}

inline absl::Status Interpreter::Invoke(const Instruction& instruction) {
  inputs_.clear();
  outputs_.clear();
  uint32_t expendable = 0;
  uint32_t bit = 1;
  for (const Operand& input : instruction.inputs) {
    inputs_.push_back(input.bank == Bank::kNone ? nullptr : &TensorAt(input));
    if (input.last_use) expendable |= bit;
    bit <<= 1;
  }
  for (const Operand& output : instruction.outputs) {
    Tensor& tensor = registers_.tensors[output.index];
    tensor.buffer.reset();
    outputs_.push_back(&tensor);
  }
  return invoker_.Invoke(*instruction.op, instruction.attrs.get(), inputs_, expendable, outputs_);
}

absl::Status Interpreter::Pack(const Instruction& instruction) {
  Tensor& tensor = registers_.tensors[instruction.outputs[0].index];
  tensor.shape.clear();
  if (instruction.opcode == Opcode::kPackVector) {
    tensor.shape.push_back(std::ssize(instruction.inputs));
  }
  VMEXE_ASSIGN_OR_RETURN(tensor.buffer, pool_.Allocate(tensor.byte_size()));
  tensor.data = tensor.buffer->data();
  const IntegerRange range = RangeOf(tensor.dtype);
  return VisitDType(tensor.dtype, [&]<typename T>(T) {
    T* element = tensor.as<T>();
    for (const Operand& input : instruction.inputs) {
      const int64_t value = IntegerAt(input);
      if (value < range.min || value > range.max) {
        return OutOfRange("the size ", value, " does not fit ", Name(tensor.dtype));
      }
      *element++ = static_cast<T>(value);
    }
    return absl::OkStatus();
  });
}

absl::Status Interpreter::Explain(const absl::Status& status,
                                  const Instruction& instruction) const {
  const auto describe = [&](std::string* out, const Operand& operand) {
    if (!operand.is_tensor()) {
      out->append(operand.is_integer() ? absl::StrCat(IntegerAt(operand)) : "_");
      return;
    }
    const Tensor& tensor = TensorAt(operand);
    out->append(TypeString(tensor));
    if (IsInteger(tensor.dtype) && tensor.rank() <= 1 && tensor.count() <= kMaxRank) {
      absl::StrAppend(out, " = ", ValuesString(tensor, kMaxRank));
    }
  };
  const char* name =
      instruction.opcode == Opcode::kInvoke ? instruction.op->name : Name(instruction.opcode);
  return {status.code(),
          absl::StrCat(instruction.origin, instruction.origin.empty() ? "" : ": ", status.message(),
                       ", in ", name, "(", absl::StrJoin(instruction.inputs, ", ", describe), ")")};
}

absl::Status Interpreter::Enter(const Function& function, const Instruction* call) {
  Frame frame = {&function, call, 0, 0};
  if (!frames_.empty()) {
    frame.first_tensor =
        frames_.back().first_tensor + frames_.back().function->tensor_registers.size();
    frame.first_integer =
        frames_.back().first_integer + frames_.back().function->num_integer_registers;
  }
  const size_t tensors = frame.first_tensor + function.tensor_registers.size();
  const size_t integers = frame.first_integer + function.num_integer_registers;
  if (frames_.size() == kMaxCallDepth || tensors + integers > kMaxStackRegisters) {
    return ResourceExhausted("calls nest too deeply: ", frames_.size(), " frames, at function '",
                             function.name, "'");
  }
  if (tensor_stack_.size() < tensors) tensor_stack_.resize(tensors);
  if (integer_stack_.size() < integers) integer_stack_.resize(integers);
  frames_.push_back(frame);
  registers_ = {constants_.data(), tensor_stack_.data() + frame.first_tensor,
                integer_stack_.data() + frame.first_integer};
  for (size_t i = 0; i < function.tensor_registers.size(); ++i) {
    registers_.tensors[i].dtype = function.tensor_registers[i];
    registers_.tensors[i].Clear();
  }
  std::fill_n(registers_.integers, function.num_integer_registers, 0);
  Unstage(function.parameters);
  return absl::OkStatus();
}

void Interpreter::Leave() {
  for (size_t i = 0; i < frames_.back().function->tensor_registers.size(); ++i) {
    registers_.tensors[i].buffer.reset();
  }
  frames_.pop_back();
  if (frames_.empty()) return;
  registers_ = {constants_.data(), tensor_stack_.data() + frames_.back().first_tensor,
                integer_stack_.data() + frames_.back().first_integer};
}

void Interpreter::Stage(const Operands& sources) {
  for (const Operand& source : sources) {
    if (source.is_integer()) {
      staged_integers_.push_back(IntegerAt(source));
    } else if (source.last_use) {
      Tensor& tensor = registers_.tensors[source.index];
      staged_tensors_.push_back(std::move(tensor));
      registers_.tensors[source.index].Clear();
    } else {
      staged_tensors_.push_back(TensorAt(source));
    }
  }
}

void Interpreter::Unstage(const Operands& destinations) {
  Tensor* tensor = staged_tensors_.data();
  const int64_t* integer = staged_integers_.data();
  for (const Operand& destination : destinations) {
    if (destination.bank == Bank::kInteger) {
      registers_.integers[destination.index] = *integer++;
    } else {
      registers_.tensors[destination.index] = std::move(*tensor++);
    }
  }
  staged_tensors_.clear();
  staged_integers_.clear();
}

inline void Interpreter::ReleaseLastUses(const Operands& operands) {
  for (const Operand& operand : operands) {
    if (operand.last_use) registers_.tensors[operand.index].Clear();
  }
}

void Interpreter::Reset() {
  while (!frames_.empty()) Leave();
  staged_tensors_.clear();
  staged_integers_.clear();
}

}  // namespace vmexe
