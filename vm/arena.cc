#include "vm/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/shape.h"
#include "vm/poison.h"

namespace vmexe {
namespace {

constexpr int64_t kMaxChunkGrowth = int64_t{4} << 30;
constexpr size_t kMaxChunks = 511;  // Positions have room for no more.

}  // namespace

Arena::~Arena() {
  for (const Chunk& chunk : chunks_) {
    ASAN_UNPOISON_MEMORY_REGION(chunk.data, chunk.bytes);
    munmap(chunk.data, chunk.bytes);
  }
}

Arena::Block Arena::Allocate(int64_t bytes) {
  // There is at most one gap beside each block, so Free never has to allocate.
  if (free_.capacity() < num_blocks_ + chunks_.size() + 2) free_.reserve(2 * free_.capacity() + 64);
  auto fit = std::find_if(free_.rbegin(), free_.rend(),
                          [&](const Extent& extent) { return extent.bytes >= bytes; });
  if (fit == free_.rend()) {
    if (!Grow(bytes)) return {nullptr, 0};
    fit = free_.rend() - 1;
  }
  const Block block = {Address(fit->position), fit->position};
  fit->position += bytes;
  fit->bytes -= bytes;
  if (fit->bytes == 0) free_.erase(fit.base() - 1);
  ++num_blocks_;
  ASAN_UNPOISON_MEMORY_REGION(block.data, bytes);
  return block;
}

void Arena::Free(int64_t position, int64_t bytes) noexcept {
  ASAN_POISON_MEMORY_REGION(Address(position), bytes);
  --num_blocks_;
  const auto above = std::find_if(free_.rbegin(), free_.rend(),
                                  [&](const Extent& extent) { return extent.position > position; });
  const auto below = above.base();
  const bool joins_above = above != free_.rend() && above->position == position + bytes;
  const bool joins_below = below != free_.end() && below->position + below->bytes == position;
  if (joins_above) {
    *above = {position, bytes + above->bytes};
    if (!joins_below) return;
    *above = {below->position, below->bytes + above->bytes};
    free_.erase(below);
  } else if (joins_below) {
    below->bytes += bytes;
  } else {
    free_.insert(below, {position, bytes});
  }
}

void Arena::Trim() {
  const int64_t page = sysconf(_SC_PAGESIZE);
  for (const Extent& extent : free_) {
    const int64_t first = RoundUp(extent.position, page);
    const int64_t end = (extent.position + extent.bytes) / page * page;
    if (first < end) madvise(Address(first), end - first, MADV_DONTNEED);
  }
}

bool Arena::Grow(int64_t bytes) {
  if (chunks_.size() == kMaxChunks) return false;
  chunks_.reserve(chunks_.size() + 1);
  for (const int64_t size : {std::max(next_chunk_bytes_, bytes), bytes}) {
    void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) continue;
    auto* data = static_cast<std::byte*>(mapping);
    ASAN_POISON_MEMORY_REGION(data, size);
    free_.insert(free_.begin(), {num_chunks() << kOffsetBits, size});
    chunks_.push_back({data, size});
    next_chunk_bytes_ = std::min(2 * size, kMaxChunkGrowth);
    return true;
  }
  return false;
}

}  // namespace vmexe
