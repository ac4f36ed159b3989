// Gathers narrow numbers into the 32-bit words that dot products take.
#ifndef VMEXE_KERNELS_SIMD_WORDS_H_
#define VMEXE_KERNELS_SIMD_WORDS_H_

#include <cstdint>

namespace vmexe {

// Both take `count` runs of `length` numbers, and start each run at a new word. What fills up a
// run's last word is 0 for bfloat16, and arbitrary for bytes. `flip` is XORed into each byte.
void RoundToWords(const float* from, int64_t count, int64_t length, float* to);
void CopyToWords(const uint8_t* from, int64_t count, int64_t length, uint8_t flip, float* to);

// Word i gets byte i of each of one to four rows, and zeros above. `flip` is XORed into those.
void InterleaveBytes(const uint8_t* const* rows, int num_rows, int64_t length, uint8_t flip,
                     int32_t* to);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_WORDS_H_
