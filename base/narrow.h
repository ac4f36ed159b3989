// Conversions of the narrow types, which take one byte each, in its low bits.

#ifndef VMEXE_BASE_NARROW_H_
#define VMEXE_BASE_NARROW_H_

#include <cstdint>

#include "base/dtype.h"

namespace vmexe {

// Every value of a narrow type is a float32 too.
float NarrowToFloat(DType dtype, uint8_t bits);

// Floats round to nearest, ties to even, and overflow to infinity, else to NaN, else
// to the largest value, as the type allows. float8_e8m0fnu drops the sign and the
// mantissa. Integers truncate, and what does not fit gives 0.
uint8_t FloatToNarrow(DType dtype, float value);

// The largest finite value.
float LargestOf(DType narrow);

// How many bits of its byte an element uses.
int BitsOf(DType narrow);

}  // namespace vmexe

#endif  // VMEXE_BASE_NARROW_H_
