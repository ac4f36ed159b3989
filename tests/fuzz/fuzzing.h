// What the fuzz targets share. Any error is a fine answer; a crash, a leak or a hang is a finding.
#ifndef VMEXE_TESTS_FUZZ_FUZZING_H_
#define VMEXE_TESTS_FUZZ_FUZZING_H_

#include <cstddef>
#include <cstdint>
#include <new>

#include "loader/executable.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace vmexe {

inline constexpr int64_t kFuzzingMemory = 64 << 20;

inline FileContents FileOf(const uint8_t* data, size_t size) {
  return FileContents::CopyOf({reinterpret_cast<const char*>(data), size});
}

// On a few inputs that fit its ports.
void RunBriefly(const Executable::Ptr& executable);

// Reads each byte, so that the sanitizer sees whether the tensor has them.
void Touch(const TensorView& tensor);

// Every interface turns this exception into an error.
template <typename Body>
int IgnoringLackOfMemory(const Body& body) try {
  body();
  return 0;
} catch (const std::bad_alloc&) {
  return 0;
}

}  // namespace vmexe

#endif  // VMEXE_TESTS_FUZZ_FUZZING_H_
