// The instruction set, and a program in memory.
#ifndef VMEXE_BYTECODE_PROGRAM_H_
#define VMEXE_BYTECODE_PROGRAM_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/dim.h"
#include "base/tensor.h"
#include "bytecode/operator.h"

namespace vmexe {

// Files store the numbers of both enums.
enum class Bank : uint8_t {
  kNone,      // An optional operand that is left out.
  kTensor,    // A register of the frame that holds a tensor.
  kConstant,  // A tensor of the program.
  kInteger,   // A register of the frame that holds an int64.
  kLiteral,   // The index is the int64 itself.
};

// Below, t is a tensor and i an integer.
enum class Opcode : uint8_t {
  kInvoke,      // t... = op(t...): shape function, allocation, kernel
  kMove,        // outputs = inputs, all at once
  kRelease,     // drop t...
  kSize,        // i = the size of t along axis `immediate`
  kElement,     // i = element `immediate` of the integer or bool tensor t
  kCompute,     // i = DimOp `immediate` of (i, i), wrapping around
  kPackScalar,  // t = i, as a tensor of rank 0
  kPackVector,  // t = [i...]

  // From here on, they transfer control.
  kJump,        // go to instruction `immediate`
  kJumpUnless,  // go there if i is 0
  kCall,        // outputs = function `immediate` of inputs
  kTailCall,    // return that call, which takes over this frame
  kReturn,      // return inputs
};
inline constexpr int kNumOpcodes = 13;

const char* Name(Opcode opcode);

struct Operand {
  bool is_tensor() const { return bank == Bank::kTensor || bank == Bank::kConstant; }
  bool is_integer() const { return bank == Bank::kInteger || bank == Bank::kLiteral; }

  Bank bank = Bank::kNone;
  // The instruction takes the tensor, and leaves the register empty.
  bool last_use = false;
  int64_t index = 0;
};
using Operands = absl::InlinedVector<Operand, 3>;

struct Instruction {
  Opcode opcode = Opcode::kReturn;
  int64_t immediate = 0;
  Operands inputs;
  Operands outputs;
  const Operator* op = nullptr;
  AttrsPtr attrs;
  std::string origin;  // What in the source model it came from, for errors.
};

// A tensor's dtype, or nullopt for an integer.
using RegisterType = std::optional<DType>;

struct Function {
  std::string name;
  // A tensor register has one dtype for good, so the VM never checks one. An
  // empty register reads as a tensor of shape [0].
  std::vector<DType> tensor_registers;
  int64_t num_integer_registers = 0;
  Operands parameters;
  std::vector<RegisterType> results;
  std::vector<Instruction> code;
};

// An input or output of a program.
struct Port {
  static constexpr int64_t kDynamic = -1;
  struct Size {
    int64_t value = kDynamic;
    std::string label;  // How a dynamic size is shown, such as "batch" or "2*n".
  };

  // An optional or a sequence takes several ports in a row. Files store these numbers.
  enum class Role : uint8_t {
    kTensor,
    kPresence,  // A bool that says whether the next tensor or sequence counts.
    kElements,  // Those of a sequence's items, as a vector. Its index follows.
    kIndex,     // For each item, a row: its offset, its rank, and its sizes padded with zeros.
  };
  static constexpr int64_t kIndexColumns = 2 + kMaxRank;

  std::string name;
  DType dtype = DType::kFloat32;
  std::optional<std::vector<Size>> shape;  // Absent if even the rank is dynamic.
  Role role = Role::kTensor;
};

// Checks the rank and the fixed sizes against the limits of a Shape.
absl::Status CheckSizes(const std::vector<Port::Size>& sizes);

// Such as "float32[batch, 3]", or "float32[...]" for a dynamic rank.
std::string TypeString(const Port& port);

// The source model's own notes, by key.
using Metadata = std::map<std::string, std::string>;

struct Program {
  std::vector<Function> functions;  // The first is the entry point.
  std::vector<HostTensor> constants;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Metadata metadata;
};

}  // namespace vmexe

#endif  // VMEXE_BYTECODE_PROGRAM_H_
