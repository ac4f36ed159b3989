// The state of one run at a time. Contexts are cheap; use one for each thread.
#ifndef VMEXE_VM_CONTEXT_H_
#define VMEXE_VM_CONTEXT_H_

#include <memory>

#include "absl/types/span.h"
#include "loader/executable.h"
#include "vm/interpreter.h"
#include "vm/observer.h"
#include "vm/pool.h"

namespace vmexe {

class Context {
 public:
  explicit Context(Executable::Ptr executable);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Inputs are borrowed, and never changed. After an error the outputs are null,
  // and the context can run again.
  absl::Status Run(absl::Span<const TensorView> inputs, absl::Span<Output> outputs);

  // 0 chooses the default.
  absl::Status SetThreads(int threads);
  int threads();

  // For each later run.
  void set_limits(const Watch::Limits& limits) { limits_ = limits; }
  void set_observer(Observer* observer) { observer_ = observer; }

  const Program& program() const { return executable_->program(); }
  Pool& pool() { return *pool_; }

 private:
  absl::Status RunChecked(absl::Span<const TensorView> inputs, absl::Span<Output> outputs);

  Executable::Ptr executable_;
  std::shared_ptr<Pool> pool_ = std::make_shared<Pool>();
  Interpreter interpreter_;
  int threads_ = 0;  // The default is read from files, so only when it is needed.
  Watch::Limits limits_;
  Observer* observer_ = nullptr;
};

}  // namespace vmexe

#endif  // VMEXE_VM_CONTEXT_H_
