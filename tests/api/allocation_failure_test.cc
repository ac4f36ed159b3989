// Fails each allocation of a load and a run in turn. It replaces the allocators, so it is a program
// of its own.

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <numeric>
#include <string>
#include <vector>

#include "compiler/compile.h"
#include "compiler/frontends/formats.h"
#include "gtest/gtest.h"
#include "vmexe/vmexe.h"

namespace {

thread_local int64_t successes_left = -1;  // Negative for no end.
thread_local bool keeps_failing = false;
std::atomic<int64_t> live_blocks = 0;

bool Fails() {
  if (successes_left < 0) return false;
  if (successes_left > 0) {
    --successes_left;
    return false;
  }
  successes_left = keeps_failing ? 0 : -1;
  return true;
}

void* Allocate(size_t bytes, size_t alignment) {
  void* block = nullptr;
  if (Fails() || posix_memalign(&block, alignment, bytes) != 0) throw std::bad_alloc();
  ++live_blocks;
  return block;
}

void Free(void* block) {
  if (block != nullptr) --live_blocks;
  std::free(block);
}

}  // namespace

void* operator new(size_t bytes) { return Allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* block) noexcept { Free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { Free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { Free(block); }
void operator delete(void* block, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  Free(block);
}

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the linker names these.
extern "C" {
void* __real_mmap(void*, size_t, int, int, int, off_t);
int __real_munmap(void*, size_t);

void* __wrap_mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  errno = ENOMEM;
  if (Fails()) return MAP_FAILED;
  ++live_blocks;
  return __real_mmap(address, bytes, protection, flags, file, offset);
}

int __wrap_munmap(void* address, size_t bytes) {
  --live_blocks;
  return __real_munmap(address, bytes);
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

namespace vmexe {
namespace {

// A host that goes on from where it failed.
class Host {
 public:
  explicit Host(const char* path) : path_(path) {}
  ~Host() {
    vmexe_context_free(context_);
    vmexe_executable_free(executable_);
  }

  // The sum of the output's elements.
  vmexe_error* Serve(float& sum) {
    static constexpr int64_t kShape[] = {300, 300};
    static const std::vector<uint8_t> pixels = [] {
      std::vector<uint8_t> picture(kShape[0] * kShape[1]);
      for (int i = 0; i < 75; ++i)
        picture[(i / 25 * 40 + 8 + i % 25 / 5) * kShape[1] + 8 + i % 5] = 200;
      return picture;
    }();
    const float threshold = 100;
    const vmexe_tensor inputs[] = {{VMEXE_UINT8, 2, kShape, pixels.data()},
                                   {VMEXE_FLOAT32, 0, nullptr, &threshold}};
    vmexe_tensor output = {};
    vmexe_error* error =
        executable_ == nullptr ? vmexe_executable_load(path_, &executable_) : nullptr;
    if (error == nullptr && context_ == nullptr)
      error = vmexe_context_create(executable_, &context_);
    if (error == nullptr) error = vmexe_run(context_, inputs, 2, &output, 1);
    if (error != nullptr) return error;
    const auto* values = static_cast<const float*>(output.data);
    sum = std::accumulate(values, values + output.shape[0] * output.shape[1], 0.0f);
    vmexe_tensor_release(&output);
    return nullptr;
  }

 private:
  const char* path_;
  vmexe_executable* executable_ = nullptr;
  vmexe_context* context_ = nullptr;
};

TEST(AllocationFailure, IsAnErrorThatLeaksNothingAndSpoilsNoLaterRun) {
  const std::string path = testing::TempDir() + "spots" + std::to_string(getpid()) + ".vmexe";
  const SourceModel source = *OpenModel(VMEXE_EXAMPLE);
  ASSERT_TRUE(WriteExecutable(*Assemble(*CompileToIr(source, {})), path, source).ok());
  float expected = 0;
  ASSERT_EQ(Host(path.c_str()).Serve(expected), nullptr);
  ASSERT_GT(expected, 0);

  int errors = 0;
  for (const bool lasts : {false, true}) {
    keeps_failing = lasts;
    bool has_failed = true;
    for (int64_t successes = 0; has_failed; ++successes) {
      const int64_t live_before = live_blocks;
      {
        Host host(path.c_str());
        float sum = 0;
        successes_left = successes;
        vmexe_error* error = host.Serve(sum);
        has_failed = std::exchange(successes_left, -1) <= 0;
        if (error != nullptr) {
          ++errors;
          ASSERT_EQ(vmexe_error_get_kind(error), VMEXE_RESOURCE_EXHAUSTED)
              << vmexe_error_get_message(error);
          vmexe_error_free(error);
          ASSERT_EQ(host.Serve(sum), nullptr);
        }
        ASSERT_EQ(sum, expected);
      }
      ASSERT_EQ(live_blocks, live_before) << "after " << successes << " allocations";
    }
  }
  EXPECT_GT(errors, 200);
  unlink(path.c_str());
}

}  // namespace
}  // namespace vmexe
