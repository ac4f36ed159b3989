// One operator call: shape function, allocation, kernel.
#ifndef VMEXE_VM_INVOKER_H_
#define VMEXE_VM_INVOKER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "base/hash_tables.h"
#include "bytecode/operator.h"
#include "vm/pool.h"

namespace vmexe {

class Invoker final : private Workspace {
 public:
  explicit Invoker(Pool& pool) : pool_(pool) {}

  void set_threads(int threads);

  // Every view is a Tensor whose dtype has passed Operator::ResultTypes, and the
  // outputs are empty. `expendable` has a bit for each of the first 32 inputs
  // that the caller will not read again.
  absl::Status Invoke(const Operator& op, const void* attrs,
                      absl::Span<const TensorView* const> inputs, uint32_t expendable,
                      absl::Span<TensorView* const> outputs);

 private:
  absl::Status Allocate(Tensor& tensor, int64_t bytes);
  absl::StatusOr<std::byte*> Borrow(int64_t bytes) override;
  PerWorker<std::byte> BorrowPrivate(int64_t bytes) override;
  Draw NextDraw(std::optional<int64_t> seed) override;

  Pool& pool_;
  int threads_ = 1;
  std::vector<BufferRef> scratch_;
  HashMap<int64_t, uint64_t> draws_;  // By seed.
  // Tiny temporaries would cost more to allocate than to use.
  [[maybe_unused]] alignas(kAlignment) std::byte small_scratch_[32 * 1024];
  int64_t small_scratch_used_ = 0;
  // The pool hands the same bytes to one worker after another, and each would first have to
  // take them from the last one's cache.
  std::optional<Arena> private_arena_;
  std::byte* private_scratch_ = nullptr;
  int64_t private_scratch_used_ = 0;
};

// Calls operators outside any program, as constant folding does.
class Evaluator {
 public:
  enum class Results {
    kAreCopied,
    // Which saves copying large ones, but keeps the evaluator's memory mapped. A view
    // of the first operand then has no owner.
    kKeepTheirMemory,
  };

  explicit Evaluator(int threads = 1, Results results = Results::kAreCopied) : results_(results) {
    invoker_.set_threads(threads);
  }
  ~Evaluator() {
    if (pool_.use_count() > 1) pool_->Trim();
  }

  // Absent operands are null.
  absl::StatusOr<std::vector<HostTensor>> Run(const Operator& op, const void* attrs,
                                              absl::Span<const TensorView* const> operands,
                                              int num_results);

 private:
  absl::StatusOr<HostTensor> Hand(Tensor result);

  Results results_;
  std::shared_ptr<Pool> pool_ = std::make_shared<Pool>();
  Invoker invoker_{*pool_};
};

}  // namespace vmexe

#endif  // VMEXE_VM_INVOKER_H_
