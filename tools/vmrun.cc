// The runtime's command line.

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "bytecode/disassembler.h"
#include "kernels/parallel.h"
#include "tools/command.h"
#include "tools/tensor_arguments.h"
#include "vm/context.h"
#include "vm/profiler.h"
#include "vm/tracer.h"

namespace vmexe {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr const char* kExamples = R"(Examples:
  vmrun model.vmexe --info                                   list inputs and outputs
  vmrun model.vmexe --input x.npy                            print the results
  vmrun model.vmexe --input x=x.npy --input sr=16000 --output y.npy
  vmrun model.vmexe --input all.npz --output all_results.npz
  vmrun model.vmexe --input x.npy --bench --threads 1
  vmrun model.vmexe --input x.npy --profile trace.json       open it in Perfetto)";

constexpr int kPrintedElements = 12;

struct Arguments {
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  int threads = 0;
  bool info = false;
  bool disassemble = false;
  bool trace = false;
  bool bench = false;
  std::string profile;
  double timeout = 0;
  int64_t memory_limit = 0;
};

void Declare(CLI::App& app, Arguments& arguments) {
  app.description("Runs a .vmexe file that vmc has compiled.");
  app.footer(kExamples);
  app.add_option("MODEL", arguments.model, "The .vmexe file")->required()->type_name("");
  app.add_option("--input", arguments.inputs, "A .npy file or a number; or one .npz for all inputs")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  app.add_option("--output", arguments.outputs, "A .npy file to write; or one .npz for all outputs")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  app.add_option("--threads", arguments.threads, "The most threads to use; by default all cores")
      ->type_name("N")
      ->check(CLI::Range(1, kMaxThreads).description(""));
  app.add_flag("--info", arguments.info, "List the inputs and outputs with their shapes");
  app.add_flag("--disassemble", arguments.disassemble, "Print the bytecode");
  app.add_flag("--trace", arguments.trace, "Show each instruction as it runs, on standard error");
  app.add_flag("--bench", arguments.bench, "Measure load time, latency and memory");
  app.add_option("--profile", arguments.profile, "Print the time per operator, and write a trace")
      ->type_name("FILE");
  app.add_option("--timeout", arguments.timeout, "Give up on a run after this long")
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-9, 1e9).description(""));
  app.add_option("--memory-limit", arguments.memory_limit,
                 "Limit the memory for tensors, such as 512M or 2G")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""));
}

void PrintPorts(const char* title, const std::vector<Port>& ports) {
  std::cout << title << ":\n";
  for (const Port& port : ports) std::cout << "  " << port.name << ": " << TypeString(port) << "\n";
}

// A context with its inputs, to be run as often as the options ask.
struct Call {
  absl::StatusOr<Milliseconds> Run(Observer* observer = nullptr) {
    for (Output& output : outputs) output.reset();
    context.set_observer(observer);
    const Clock::time_point start = Clock::now();
    VMEXE_RETURN_IF_ERROR(context.Run(inputs, absl::MakeSpan(outputs)));
    return Clock::now() - start;
  }

  Context context;
  std::vector<TensorView> inputs;
  std::vector<Output> outputs;
};

// Not getrusage, which also counts the process that this one was forked from.
double PeakResidentKib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kib = 0;
  status >> kib;
  return kib;
}

absl::Status Bench(Call& call, Milliseconds load, Milliseconds first_call) {
  constexpr size_t kMinRuns = 5;
  constexpr size_t kMaxRuns = 100'000;
  constexpr Seconds kDuration(1);
  std::vector<Milliseconds> times;
  Milliseconds total(0);
  while (times.size() < kMinRuns || (total < kDuration && times.size() < kMaxRuns)) {
    VMEXE_ASSIGN_OR_RETURN(times.emplace_back(), call.Run());
    total += times.back();
  }
  std::ranges::sort(times);
  const auto print = [](const std::string& label, double value, const char* unit) {
    std::cout << absl::StrFormat("%-20s %12.5f %s\n", label, value, unit);
  };
  std::cout << absl::StrFormat("%-20s %12d\n%-20s %12d\n", "threads", call.context.threads(),
                               "runs", times.size());
  print("load", load.count(), "ms");
  print("first call", first_call.count(), "ms");
  print("mean", total.count() / static_cast<double>(times.size()), "ms");
  for (int percent : {50, 90, 99}) {
    print(absl::StrCat("p", percent), times[(times.size() - 1) * percent / 100].count(), "ms");
  }
  print("peak tensor memory", static_cast<double>(call.context.pool().peak_bytes()) / (1 << 20),
        "MiB");
  print("peak process memory", PeakResidentKib() / 1024, "MiB");
  return absl::OkStatus();
}

// The run before it has warmed the caches and the pool.
absl::StatusOr<PendingFile> Profile(Call& call, const std::string& path) {
  Profiler profiler;
  VMEXE_RETURN_IF_ERROR(call.Run(&profiler).status());
  std::cout << profiler.Summary();
  return PendingFile::Write(path, {profiler.TraceJson()});
}

absl::Status Execute(const Arguments& arguments, const Executable::Ptr& executable,
                     Milliseconds load) {
  const Program& program = executable->program();
  VMEXE_ASSIGN_OR_RETURN(const std::vector<OutputFile> files,
                         PlanOutputs(program.outputs, arguments.outputs));
  VMEXE_ASSIGN_OR_RETURN(const std::vector<HostTensor> inputs,
                         ReadInputs(program.inputs, arguments.inputs));
  Call call = {Context(executable),
               {inputs.begin(), inputs.end()},
               std::vector<Output>(program.outputs.size())};
  VMEXE_RETURN_IF_ERROR(call.context.SetThreads(arguments.threads));
  if (arguments.timeout > 0) call.context.set_limits({Watch::Seconds(arguments.timeout)});
  if (arguments.memory_limit > 0) call.context.pool().set_limit(arguments.memory_limit);

  Tracer tracer(program, std::cerr);
  VMEXE_ASSIGN_OR_RETURN(const Milliseconds first_call,
                         call.Run(arguments.trace ? &tracer : nullptr));
  if (arguments.bench) VMEXE_RETURN_IF_ERROR(Bench(call, load, first_call));

  // No file takes its place until all have been written.
  std::vector<PendingFile> pending;
  if (!arguments.profile.empty()) {
    VMEXE_ASSIGN_OR_RETURN(PendingFile trace, Profile(call, arguments.profile));
    pending.push_back(std::move(trace));
  }
  for (const OutputFile& file : files) {
    VMEXE_ASSIGN_OR_RETURN(PendingFile written, WriteOutput(file, program.outputs, call.outputs));
    pending.push_back(std::move(written));
  }
  for (PendingFile& file : pending) VMEXE_RETURN_IF_ERROR(file.Commit());

  if (!files.empty() || arguments.bench || !arguments.profile.empty()) return absl::OkStatus();
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const TensorView& tensor = call.outputs[i]->tensor;
    std::cout << program.outputs[i].name << ": " << TypeString(tensor) << " = "
              << ValuesString(tensor, kPrintedElements) << "\n";
  }
  return absl::OkStatus();
}

absl::Status Run(const Arguments& arguments) {
  const Clock::time_point start = Clock::now();
  VMEXE_ASSIGN_OR_RETURN(const Executable::Ptr executable, Executable::Load(arguments.model));
  const Milliseconds load = Clock::now() - start;
  if (arguments.info) {
    PrintPorts("inputs", executable->program().inputs);
    PrintPorts("outputs", executable->program().outputs);
  }
  if (arguments.disassemble) std::cout << Disassemble(executable->program());
  const bool only_looking = (arguments.info || arguments.disassemble) && arguments.inputs.empty() &&
                            arguments.outputs.empty();
  return only_looking ? absl::OkStatus() : Execute(arguments, executable, load);
}

}  // namespace
}  // namespace vmexe

int main(int argc, char** argv) {
  vmexe::Arguments arguments;
  return vmexe::RunCommand(
      "vmrun", argc, argv, [&](CLI::App& app) { vmexe::Declare(app, arguments); },
      [&] { return vmexe::Run(arguments); });
}
