// Walks the blocks of a Paddle program, lowers each node, and follows the variables.
#ifndef VMEXE_COMPILER_FRONTENDS_PADDLE_BLOCK_IMPORTER_H_
#define VMEXE_COMPILER_FRONTENDS_PADDLE_BLOCK_IMPORTER_H_

#include <map>
#include <set>
#include <string>

#include "compiler/frontends/paddle/operator_table.h"

namespace vmexe {
namespace paddle {

// What a node reads and writes, with all that is in its blocks.
using NameSet = std::set<std::string>;
void AddReads(const Node& node, NameSet& names);
void AddWrites(const Node& node, NameSet& names);

class BlockImporter {
 public:
  BlockImporter(const Program& program, const Weights& weights, ir::Builder& builder)
      : program_(program), weights_(weights), builder_(builder), lists_(builder) {}

  // Errors go to the builder.
  Values Import(const std::vector<const Node*>& nodes, const Names& inputs, const Values& values,
                const Names& outputs);

 private:
  struct Scope {
    bool Holds(const std::string& name) const {
      return values.contains(name) || (outer != nullptr && outer->Holds(name));
    }

    const Scope* outer = nullptr;
    HashMap<std::string, Value*> values;
  };

  Value* Find(const std::string& name, const Scope& scope);
  Values Read(const Names& names, const Scope& scope);
  // Stands in for a variable that has no value yet.
  Value* Blank(const std::string& name, const Value* like);
  void Write(const Names& names, const Values& values, Scope& scope);

  void ImportNode(const Node& node, Scope& scope);
  Values Lower(const Node& node, const Scope& scope);
  Values ImportBlock(const Block& block, const Scope& outer, const Names& inputs,
                     const Values& values, const Names& outputs);
  // The variables around a node that its blocks assign to, and that something reads.
  Names Assigned(const Node& node, const Scope& scope);
  void ImportConditional(const Node& node, Scope& scope);
  void ImportLoop(const Node& node, Scope& scope);

  const Program& program_;
  const Weights& weights_;
  ir::Builder& builder_;
  TensorLists lists_;
  NameSet read_;
  HashMap<std::string, Value*> constants_;
};

}  // namespace paddle
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_PADDLE_BLOCK_IMPORTER_H_
