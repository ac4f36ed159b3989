#include "tools/command.h"

#include <csignal>
#include <iostream>
#include <new>

namespace vmexe {

int RunCommand(const char* name, int argc, char** argv, absl::FunctionRef<void(CLI::App&)> declare,
               absl::FunctionRef<absl::Status()> run) {
  // Past `ulimit -f`, a write should fail and be cleaned up, not kill us.
  std::signal(SIGXFSZ, SIG_IGN);
  absl::Status status;
  CLI::App app("", name);
  try {
    app.set_version_flag("--version", absl::StrCat(name, " ", VMEXE_VERSION));
    declare(app);
    app.parse(argc, argv);
    status = run();
  } catch (const CLI::CallForHelp&) {
    const std::string examples = app.get_footer();  // Which CLI11 would reflow.
    std::cout << app.footer("")->help() << "\n" << examples << "\n";
    return 0;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << name << ": " << error.what() << "\nTry '" << name << " --help'.\n";
    return 2;
  } catch (const std::bad_alloc&) {
    status = ResourceExhausted("out of memory");
  }
  if (status.ok() && !std::cout.flush()) status = IoError("cannot write to standard output");
  if (status.ok()) return 0;
  std::cerr << name << ": " << Name(KindOf(status)) << ": " << status.message() << "\n";
  return 1;
}

}  // namespace vmexe
