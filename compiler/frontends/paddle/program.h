// A Paddle program, whichever of the two formats it came in. Operators have the operands and the
// attributes of Paddle 3.
#ifndef VMEXE_COMPILER_FRONTENDS_PADDLE_PROGRAM_H_
#define VMEXE_COMPILER_FRONTENDS_PADDLE_PROGRAM_H_

#include <map>
#include <string>
#include <vector>

#include "compiler/frontends/entry.h"
#include "compiler/frontends/operation.h"

namespace vmexe {
namespace paddle {

struct OperatorEntry;
struct Block;

// Some variables, or else a constant that was an attribute.
struct Operand {
  Names variables;
  std::optional<Operation::Setting> constant;
};

struct Node {
  std::string type;
  const OperatorEntry* entry = nullptr;  // Null if it is not supported.
  std::vector<Operand> operands;
  Names outputs;            // An empty name is an absent output.
  std::string overwritten;  // A variable that takes the value of the first output too.
  Operation::Settings settings;
  std::vector<Block> blocks;
  bool is_older = false;  // Whether it comes from a .pdmodel.
};

// In the older format a block has no parameters or results, and assigns to the variables around it.
struct Block {
  Names parameters;
  std::vector<Node> nodes;
  Names results;
};

struct Variable {
  absl::StatusOr<DType> dtype = Unsupported("its type is not declared");
  std::vector<int64_t> sizes;
  bool is_list = false;
  bool is_weight = false;
};

struct Program {
  Block main;  // Its parameters and results are the model's.
  Names output_names;
  std::map<std::string, Variable> variables;
};

absl::StatusOr<Program> ReadProgramDesc(absl::string_view bytes);
absl::StatusOr<Program> ReadJsonProgram(absl::string_view text);

// For a type code of the older format and of the weights.
absl::StatusOr<DType> DTypeOf(int64_t code);

using Weights = std::map<std::string, HostTensor>;
// From the file beside the model.
absl::StatusOr<Weights> ReadWeights(const Program& program, const std::string& model_path);

}  // namespace paddle
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_PADDLE_PROGRAM_H_
