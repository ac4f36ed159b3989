#include "vm/pool.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "vm/poison.h"

namespace vmexe {
namespace {

int64_t BytesFor(int64_t capacity) {
  constexpr int64_t kRedZone = kChecksBounds ? kAlignment : 0;
  return int64_t{sizeof(Buffer)} + RoundUp(capacity, kAlignment) + kRedZone;
}

}  // namespace

absl::StatusOr<BufferRef> Pool::Allocate(int64_t bytes) {
  const int64_t total = BytesFor(bytes);
  if (total > limit_ - in_use_) {
    if (!has_limit_) set_limit(AvailableMemory());
    if (total > limit_ - in_use_) {
      return ResourceExhausted(bytes, " more bytes, beside ", in_use_,
                               " in use, would pass the memory limit of ", limit_);
    }
  }
  const Arena::Block block = ArenaFor(bytes).Allocate(total);
  if (block.data == nullptr) return ResourceExhausted("the system refused ", bytes, " bytes");
  in_use_ += total;
  peak_of_run_ = std::max(peak_of_run_, in_use_);
  auto* buffer = new (block.data) Buffer{this, block.position, bytes, 1};
  ASAN_POISON_MEMORY_REGION(buffer->end(), block.data + total - buffer->end());
  return BufferRef(buffer);
}

void Pool::Free(Buffer* buffer) noexcept {
  const int64_t total = BytesFor(buffer->capacity);
  in_use_ -= total;
  ArenaFor(buffer->capacity).Free(buffer->position, total);
}

absl::StatusOr<Output> Pool::Export(Tensor tensor) {
  if (!tensor.buffer.unique()) {
    VMEXE_ASSIGN_OR_RETURN(BufferRef copy, Allocate(tensor.byte_size()));
    std::memcpy(copy->data(), tensor.data, tensor.byte_size());
    tensor.data = copy->data();
    tensor.buffer = std::move(copy);
  }
  VMEXE_ASSIGN_OR_RETURN(BufferRef self, Allocate(sizeof(ExportedTensor)));
  std::byte* place = self->data();
  return Output(new (place) ExportedTensor{std::move(tensor), std::move(self), shared_from_this()});
}

// Other threads may not touch the arenas, so they leave outputs on a list. If
// the context is gone, the last output unmaps everything.
void ExportedTensor::Return::operator()(ExportedTensor* exported) const {
  const std::shared_ptr<Pool> owner = std::move(exported->pool);
  ExportedTensor* head = owner->returned_.load(std::memory_order_relaxed);
  do {
    exported->next = head;
  } while (!owner->returned_.compare_exchange_weak(head, exported, std::memory_order_release,
                                                   std::memory_order_relaxed));
}

void Pool::Collect() {
  for (ExportedTensor* exported = returned_.exchange(nullptr, std::memory_order_acquire);
       exported != nullptr;) {
    const BufferRef self = std::move(exported->self);
    std::destroy_at(std::exchange(exported, exported->next));
  }
}

void Pool::Trim() {
  Collect();
  small_.Trim();
  large_.Trim();
}

void Pool::EndRun() {
  // Touching the pages again costs time, so the usual spread of sizes must not lead here.
  const auto dwarfs = [](int64_t large, int64_t small) {
    return large > std::max(4 * small, small + (16 << 20));
  };
  constexpr std::chrono::seconds kPatience(3);

  const int64_t needed = std::exchange(peak_of_run_, in_use_);
  const int64_t before = std::exchange(recent_peak_, std::max(recent_peak_, needed));
  peak_ = std::max(peak_, needed);
  // No further run may come, so one that is out of the ordinary cleans up at once.
  if (before > 0 && dwarfs(needed, before)) Trim();
  if (!dwarfs(before, needed)) return oversized_since_.reset();
  const auto now = std::chrono::steady_clock::now();
  if (!oversized_since_) oversized_since_ = now;
  if (now - *oversized_since_ < kPatience) return;
  Trim();
  recent_peak_ = needed;
}

}  // namespace vmexe
