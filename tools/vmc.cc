// The compiler's command line.

#include <filesystem>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "compiler/compile.h"
#include "compiler/frontends/formats.h"
#include "compiler/frontends/onnx/importer.h"
#include "compiler/frontends/paddle/importer.h"
#include "compiler/frontends/tensorflow/importer.h"
#include "compiler/frontends/tflite/importer.h"
#include "compiler/ir/printer.h"
#include "tools/command.h"
#include "tools/progress_line.h"

namespace vmexe {
namespace {

constexpr const char* kExamples = R"(Examples:
  vmc model.onnx                                   write model.vmexe beside it
  vmc model.onnx -o out.vmexe --shape 'x=?,3,?,?'  make a fixed input dynamic
  vmc model.onnx --outputs features                stop at an inner tensor
  vmc model.relay --params weights.npz             bind weights by name
  vmc model.onnx --emit ir                         show the optimized graph)";

struct Arguments {
  std::string model;
  std::string output;
  std::string parameters;
  std::string emit;
  std::string precision = "f32";
  int level = 1;
  ImportOptions import;
};

// "NAME=?,3,height". Names may contain '=', and sizes never do.
void AddShape(const std::string& text, ImportOptions& options) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) {
    throw CLI::ValidationError(
        "--shape", absl::StrCat("expected NAME=SIZES, such as 'x=?,3,?,?', but got '", text, "'"));
  }
  std::vector<Port::Size> sizes;
  const absl::string_view list =
      absl::StripAsciiWhitespace(absl::string_view(text).substr(equals + 1));
  for (absl::string_view word : absl::StrSplit(list, ',')) {
    if (list.empty()) break;
    word = absl::StripAsciiWhitespace(word);
    int64_t value = 0;
    if (absl::SimpleAtoi(word, &value) && value >= Port::kDynamic) {
      sizes.push_back({value, ""});
    } else if (word == "?" || (!word.empty() && absl::ascii_isalpha(word[0]))) {
      sizes.push_back({Port::kDynamic, word == "?" ? "" : std::string(word)});
    } else {
      throw CLI::ValidationError("--shape",
                                 absl::StrCat("'", word, "' is not a size, a name or '?'"));
    }
  }
  if (!options.shapes.emplace(text.substr(0, equals), sizes).second) {
    throw CLI::ValidationError("--shape",
                               absl::StrCat("'", text.substr(0, equals), "' is given twice"));
  }
}

void Declare(CLI::App& app, Arguments& arguments) {
  app.description(
      "Compiles an ONNX, TFLite, TensorFlow or Paddle model, or Relay text, into a\n.vmexe file "
      "that runs at any shape.");
  app.footer(kExamples);
  app.add_option("MODEL", arguments.model, "The model to compile, or a Paddle model's folder")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", arguments.output,
                 "Where to write; by default MODEL with the extension .vmexe")
      ->type_name("FILE");
  app.add_option("--shape",
                 "Replace an input's shape; '?' or a name is a size known only at run time")
      ->type_name("NAME=SIZES")
      ->take_all()
      ->each([&](const std::string& text) { AddShape(text, arguments.import); });
  app.add_option("--inputs", arguments.import.inputs, "Start at these tensors, in this order")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--outputs", arguments.import.outputs, "Stop at these tensors, in this order")
      ->type_name("C,D")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--params", arguments.parameters,
                 "Weights for the parameters of a Relay program, by name")
      ->type_name("FILE.npz");
  app.add_option("-O", arguments.level, "-O0 skips every optional pass")
      ->check(CLI::Range(0, 1).description(""))
      ->type_name("0|1");
  app.add_option("--precision", arguments.precision,
                 "bf16 halves the weights of products and convolutions, and rounds their inputs")
      ->check(CLI::IsMember({"f32", "bf16"}).description(""))
      ->type_name("f32|bf16");
  app.add_option("--emit", arguments.emit,
                 "Print the IR with its types; write a file only if -o is given")
      ->check(CLI::IsMember({"ir"}).description(""))
      ->type_name("ir");
  static const std::map<std::string, std::string (*)()> kOperatorLists = {
      {"onnx", OnnxOperatorTables},
      {"tflite", TfliteOperatorList},
      {"tensorflow", GraphDefOperatorList},
      {"paddle", PaddleOperatorList}};
  app.add_option_function<std::string>(
         "--list-operators",
         [](const std::string& format) {
           std::cout << kOperatorLists.at(format)();
           throw CLI::Success();
         },
         "List the supported operators and exit, as in --list-operators=tflite")
      ->expected(0, 1)
      ->default_str("onnx")
      ->trigger_on_parse()
      ->check(CLI::IsMember(kOperatorLists).description(""))
      ->type_name("FORMAT");
}

absl::Status Compile(const Arguments& arguments) {
  ProgressLine line;
  CompileOptions options = {
      arguments.import, arguments.level > 0,
      arguments.precision == "bf16" ? ir::Precision::kBfloat16 : ir::Precision::kFloat32,
      [&](const char* stage, double done) { line.Show(stage, done); }};
  if (!arguments.parameters.empty()) {
    VMEXE_ASSIGN_OR_RETURN(options.import.parameters, ReadParameters(arguments.parameters));
  }
  options.import.note = [&](const std::string& sentence) {
    line.Clear();
    std::cerr << "vmc: " << sentence << "\n";
  };
  VMEXE_ASSIGN_OR_RETURN(const SourceModel source, OpenModel(arguments.model));
  VMEXE_ASSIGN_OR_RETURN(const ir::Module module, CompileToIr(source, options));
  if (!arguments.emit.empty()) {
    line.Clear();
    std::cout << ir::ToString(module) << std::flush;
    if (arguments.output.empty()) return absl::OkStatus();
  }
  line.Show("writing", 0);
  VMEXE_ASSIGN_OR_RETURN(const Program program, Assemble(module));
  const std::string beside = std::filesystem::path(source.path).replace_extension(".vmexe");
  return WriteExecutable(program, arguments.output.empty() ? beside : arguments.output, source);
}

}  // namespace
}  // namespace vmexe

int main(int argc, char** argv) {
  vmexe::Arguments arguments;
  return vmexe::RunCommand(
      "vmc", argc, argv, [&](CLI::App& app) { vmexe::Declare(app, arguments); },
      [&] { return vmexe::Compile(arguments); });
}
