// What every frontend is asked to do.
#ifndef VMEXE_COMPILER_FRONTENDS_FRONTEND_H_
#define VMEXE_COMPILER_FRONTENDS_FRONTEND_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bytecode/program.h"
#include "compiler/ir/builder.h"
#include "loader/file.h"
#include "loader/npz.h"

namespace vmexe {

struct ImportOptions {
  // Replace the declared shapes of inputs, by name.
  std::map<std::string, std::vector<Port::Size>> shapes;
  // The tensors to cut the graph at, in order. Empty for the model's own.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // Weights that the model leaves as parameters.
  std::vector<NamedTensor> parameters;
  // Is told what the frontend has chosen by itself.
  std::function<void(const std::string&)> note = [](const std::string& /*sentence*/) {};
};

struct SourceModel {
  std::string Name() const { return path.empty() ? "the model" : "'" + path + "'"; }

  FileContents contents;
  std::string path;  // Where side files are looked for. Empty for a model in memory.
};

}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_FRONTEND_H_
