// Gathers narrow numbers into the 32-bit words that dot products take.
#ifndef VMEXE_KERNELS_SIMD_WORDS_H_
#define VMEXE_KERNELS_SIMD_WORDS_H_

#include <cstdint>

namespace vmexe {

// Rows of an image, each of which is some runs of numbers. Every run starts at a new word. What
// fills up its last one is 0 for bfloat16, and arbitrary for bytes.
struct WordRows {
  int64_t rows = 1;
  int64_t from_stride = 0;  // In numbers.
  int64_t to_stride = 0;    // In words.
  int64_t runs = 0;
  int64_t run_length = 0;
  // So many words of padding come before and after the runs of a row.
  int64_t head = 0;
  int64_t tail = 0;
  float padding = 0;
};
void RoundToWords(const float* from, const WordRows& rows, float* to);
// `flip` is XORed into each byte.
void CopyToWords(const uint8_t* from, const WordRows& rows, uint8_t flip, float* to);

// Word i gets byte i of each of one to four rows, and zeros above.
struct ByteRows {
  const uint8_t* const* rows;
  int count;
  int64_t length;
  uint8_t flip = 0;  // Is XORed into each byte.
  // So many words of padding come before and after.
  int64_t head = 0;
  int64_t tail = 0;
  int32_t padding = 0;
};
void InterleaveBytes(const ByteRows& rows, int32_t* to);

}  // namespace vmexe

#endif  // VMEXE_KERNELS_SIMD_WORDS_H_
