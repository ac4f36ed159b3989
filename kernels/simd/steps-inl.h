// The loop of a vectorized step of a chain.
//
// Highway's include guard toggles with the target.
#if defined(VMEXE_KERNELS_SIMD_STEPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VMEXE_KERNELS_SIMD_STEPS_INL_H_
#undef VMEXE_KERNELS_SIMD_STEPS_INL_H_
#else
#define VMEXE_KERNELS_SIMD_STEPS_INL_H_
#endif

#include <array>
#include <utility>

#include "kernels/simd/integers-inl.h"
#include "kernels/step.h"
#include "shape_funcs/chain.h"

HWY_BEFORE_NAMESPACE();
namespace vmexe::HWY_NAMESPACE {

// Reads a row, or repeats its one element, without a branch on which.
template <typename T>
class RowReader {
 public:
  explicit HWY_INLINE RowReader(T* repeated) : repeated_(repeated) {}

  HWY_INLINE void Start(const Strip& strip, int64_t row) {
    data_ = strip.row<const T>(row);
    index_mask_ = -1;
    if (strip.repeats) {
      const hn::Rebind<T, Floats> lanes;
      hn::StoreU(hn::Set(lanes, *data_), lanes, repeated_);
      data_ = repeated_;
      index_mask_ = 0;
    }
  }

  HWY_INLINE const T* at(int64_t column) const { return data_ + (column & index_mask_); }

 private:
  T* repeated_;
  const T* data_ = nullptr;
  int64_t index_mask_ = 0;
};

// Function::Of takes three vectors, of which those past the arity repeat the first.
template <typename Function, int kArity, typename Out, typename First, typename Rest>
void RunStep(const Strip* arguments, const Strip& out_strip, int64_t rows, int64_t columns) {
  // Copies, because the stores below could alias the originals.
  const Strip strips[] = {arguments[0], arguments[kArity > 1 ? 1 : 0], arguments[kArity - 1]};
  const Strip out = out_strip;
  HWY_ALIGN First repeated_first[kLanes];
  HWY_ALIGN Rest repeated[2][kLanes];
  RowReader<First> a(repeated_first);
  RowReader<Rest> b(repeated[0]);
  RowReader<Rest> c(repeated[1]);
  for (int64_t row = 0; row < rows; ++row) {
    a.Start(strips[0], row);
    if constexpr (kArity > 1) b.Start(strips[1], row);
    if constexpr (kArity > 2) c.Start(strips[2], row);
    Out* to = out.row<Out>(row);
    ForEachVector(columns, [&](int64_t i, auto access) VMEXE_SIMD_LAMBDA {
      const auto x = LoadWide(access, a.at(i));
      if constexpr (kArity == 3) {
        StoreNarrow(access, Function::Of(x, LoadWide(access, b.at(i)), LoadWide(access, c.at(i))),
                    to + i);
      } else {
        StoreNarrow(access, Function::Of(x, kArity > 1 ? LoadWide(access, b.at(i)) : x, x), to + i);
      }
    });
  }
}

// The step for Function<fn> on elements of T, or null if `fn` is not listed.
template <template <Fn> typename Function, typename T, Fn... kListed>
StepFn FindAmong(Fn fn) {
  static constexpr std::array<StepFn, kNumFns> kTable = [] {
    std::array<StepFn, kNumFns> table = {};
    ((table[std::to_underlying(kListed)] = &RunStep<Function<kListed>, Arity(kListed), T, T, T>),
     ...);
    return table;
  }();
  return kTable[std::to_underlying(fn)];
}

}  // namespace vmexe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
