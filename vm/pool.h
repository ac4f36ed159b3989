// A context's memory: reference-counted buffers, and the tensors that hold them.
#ifndef VMEXE_VM_POOL_H_
#define VMEXE_VM_POOL_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "base/container.h"
#include "base/status.h"
#include "base/tensor.h"
#include "vm/arena.h"

namespace vmexe {

class Pool;

// Its bytes follow it in memory.
struct alignas(kAlignment) Buffer {
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
  std::byte* end() { return data() + capacity; }

  Pool* pool;
  int64_t position;  // In its arena.
  int64_t capacity;
  int64_t references;
};

// Counts without atomics, so only the context's own thread may use one.
class BufferRef {
 public:
  BufferRef() = default;
  explicit BufferRef(Buffer* adopted) : buffer_(adopted) {}
  BufferRef(const BufferRef& other) : buffer_(other.buffer_) {
    if (buffer_ != nullptr) ++buffer_->references;
  }
  BufferRef(BufferRef&& other) noexcept : buffer_(std::exchange(other.buffer_, nullptr)) {}
  BufferRef& operator=(BufferRef other) noexcept {
    std::swap(buffer_, other.buffer_);
    return *this;
  }
  ~BufferRef() { reset(); }

  inline void reset() noexcept;
  bool unique() const { return buffer_ != nullptr && buffer_->references == 1; }
  Buffer* operator->() const { return buffer_; }

 private:
  Buffer* buffer_ = nullptr;
};

// Constants and a caller's inputs have no buffer, so nothing overwrites them.
struct Tensor : TensorView {
  // Leaves shape [0], which every operator can safely read.
  void Clear() {
    buffer.reset();
    data = NoData();
    shape.clear();
    shape.push_back(0);
  }
  // An address for tensors without elements.
  static std::byte* NoData() {
    alignas(kAlignment) static std::byte byte;
    return &byte;
  }

  BufferRef buffer;
};

// A result that has left its context. It may outlive the context, and may be
// destroyed on any thread.
struct ExportedTensor {
  struct Return {
    void operator()(ExportedTensor* exported) const;
  };

  Tensor tensor;
  BufferRef self;  // The memory of this very record.
  std::shared_ptr<Pool> pool;
  ExportedTensor* next = nullptr;
};
using Output = std::unique_ptr<ExportedTensor, ExportedTensor::Return>;

// Once it has seen a run, it serves any run of that size without the system.
// Own it through a shared_ptr.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  absl::StatusOr<BufferRef> Allocate(int64_t bytes);

  // The result has memory of its own, copied if `tensor` shares or borrows its.
  absl::StatusOr<Output> Export(Tensor tensor);
  // Takes back the outputs that were destroyed since the last call.
  void Collect();

  // Returns unused memory to the system.
  void Trim();
  // Does that too after a run that needed far more than those before it, and once runs have needed
  // far less than an earlier one for a while.
  void EndRun();

  // On the bytes in use, outputs included. The default is the container's or machine's memory.
  void set_limit(int64_t bytes) {
    limit_ = bytes;
    has_limit_ = true;
  }
  int64_t bytes_in_use() const { return in_use_; }
  int64_t peak_bytes() const { return std::max(peak_, peak_of_run_); }
  int64_t system_allocations() const { return small_.num_chunks() + large_.num_chunks(); }

 private:
  friend class BufferRef;
  friend struct ExportedTensor;

  // Small buffers live apart, so that they never split a large gap.
  Arena& ArenaFor(int64_t capacity) { return capacity < 4096 ? small_ : large_; }
  void Free(Buffer* buffer) noexcept;

  Arena small_{256 << 10};
  Arena large_{64 << 20};
  int64_t limit_ = kSurelyAvailableMemory;
  bool has_limit_ = false;
  int64_t in_use_ = 0;
  int64_t peak_ = 0;
  int64_t peak_of_run_ = 0;
  int64_t recent_peak_ = 0;
  std::optional<std::chrono::steady_clock::time_point> oversized_since_;
  std::atomic<ExportedTensor*> returned_ = nullptr;
};

void BufferRef::reset() noexcept {
  Buffer* buffer = std::exchange(buffer_, nullptr);
  if (buffer != nullptr && --buffer->references == 0) buffer->pool->Free(buffer);
}

}  // namespace vmexe

#endif  // VMEXE_VM_POOL_H_
