// A first-fit allocator over chunks of mapped memory.
#ifndef VMEXE_VM_ARENA_H_
#define VMEXE_VM_ARENA_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vmexe {

// It hands out the lowest free address that fits. So the memory in use stays
// close to the most that was ever live, whatever the sizes, and the same few
// pages stay in cache. Only pages that were touched count as resident.
class Arena {
 public:
  struct Block {
    std::byte* data;  // Null if the system has no more.
    int64_t position;
  };

  explicit Arena(int64_t first_chunk_bytes) : next_chunk_bytes_(first_chunk_bytes) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // `bytes` is a positive multiple of kAlignment.
  Block Allocate(int64_t bytes);
  void Free(int64_t position, int64_t bytes) noexcept;

  // Returns the free pages to the system.
  void Trim();

  int64_t num_chunks() const { return static_cast<int64_t>(chunks_.size()); }

 private:
  // A position is a chunk's number above an offset into it, so that older chunks
  // come first and no extent spans two.
  static constexpr int kOffsetBits = 54;

  struct Extent {
    int64_t position;
    int64_t bytes;
  };
  struct Chunk {
    std::byte* data;
    int64_t bytes;
  };

  std::byte* Address(int64_t position) const {
    return chunks_[position >> kOffsetBits].data + (position & ((int64_t{1} << kOffsetBits) - 1));
  }
  bool Grow(int64_t bytes);

  std::vector<Chunk> chunks_;
  std::vector<Extent> free_;  // By falling position: the busy end is the back.
  size_t num_blocks_ = 0;
  int64_t next_chunk_bytes_;
};

}  // namespace vmexe

#endif  // VMEXE_VM_ARENA_H_
