#include "kernels/simd/gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/gates.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {
namespace {

template <typename Access>
HWY_INLINE Vec Gate(const float* from_input, const float* from_hidden, int64_t offset,
                    Access access) {
  return Sigmoid(access.Load(from_input + offset) + access.Load(from_hidden + offset));
}

void Lstm(const float* from_input, const float* from_hidden, int64_t units, float cell_limit,
          float* cell, float* hidden) {
  ForEachVector(units, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    const Vec input = Gate(from_input, from_hidden, i, access);
    const Vec output = Gate(from_input, from_hidden, units + i, access);
    const Vec forget = Gate(from_input, from_hidden, 2 * units + i, access);
    const Vec candidate =
        Tanh(access.Load(from_input + 3 * units + i) + access.Load(from_hidden + 3 * units + i));
    const Vec state = Clip(hn::MulAdd(forget, access.Load(cell + i), input * candidate),
                           Splat(-cell_limit), Splat(cell_limit));
    access.Store(state, cell + i);
    access.Store(output * Tanh(state), hidden + i);
  });
}

void Gru(const float* from_input, const float* from_hidden, int64_t units, bool reset_product,
         float* hidden) {
  ForEachVector(units, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    const Vec update = Gate(from_input, from_hidden, i, access);
    const Vec reset =
        reset_product ? Gate(from_input, from_hidden, units + i, access) : Splat(1.0f);
    const Vec candidate = Tanh(hn::MulAdd(reset, access.Load(from_hidden + 2 * units + i),
                                          access.Load(from_input + 2 * units + i)));
    access.Store(hn::MulAdd(update, access.Load(hidden + i) - candidate, candidate), hidden + i);
  });
}

void Reset(const float* from_input, const float* from_hidden, int64_t units, const float* hidden,
           float* reset_hidden) {
  ForEachVector(units, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
    access.Store(Gate(from_input, from_hidden, units + i, access) * access.Load(hidden + i),
                 reset_hidden + i);
  });
}

}  // namespace
}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vmexe {

HWY_EXPORT(Lstm);
void LstmGates(const float* from_input, const float* from_hidden, int64_t units, float cell_limit,
               float* cell, float* hidden) {
  HWY_DYNAMIC_DISPATCH(Lstm)(from_input, from_hidden, units, cell_limit, cell, hidden);
}

HWY_EXPORT(Gru);
void GruGates(const float* from_input, const float* from_hidden, int64_t units, bool reset_product,
              float* hidden) {
  HWY_DYNAMIC_DISPATCH(Gru)(from_input, from_hidden, units, reset_product, hidden);
}

HWY_EXPORT(Reset);
void GruReset(const float* from_input, const float* from_hidden, int64_t units, const float* hidden,
              float* reset_hidden) {
  HWY_DYNAMIC_DISPATCH(Reset)(from_input, from_hidden, units, hidden, reset_hidden);
}

}  // namespace vmexe
#endif
