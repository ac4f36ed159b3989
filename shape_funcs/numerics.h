// Shape rules of running totals, transforms and random numbers.

#ifndef VMEXE_SHAPE_FUNCS_NUMERICS_H_
#define VMEXE_SHAPE_FUNCS_NUMERICS_H_

#include "shape_funcs/attributes.h"
#include "shape_funcs/shape_context.h"

namespace vmexe {

// cumulate(x, axis): each element combined with those before it.
enum class Cumulation : uint8_t { kSum, kProduct, kLogSumExp };
struct CumulateAttrs {
  Cumulation kind = Cumulation::kSum;
  bool exclusive = false;  // Leaves out the element itself.
  bool reverse = false;

  void Visit(AttributeVisitor& v) {
    v.Choice("kind", kind, {"sum", "product", "log_sum_exp"});
    v.Field("exclusive", exclusive);
    v.Field("reverse", reverse);
  }
};
absl::Status CumulateShape(const CumulateAttrs& attrs, ShapeContext& c);

// determinant(x [..., n, n])
absl::Status DeterminantShape(const NoAttrs& attrs, ShapeContext& c);

// fourier(x [outer, n, inner, 2]): the discrete Fourier transform of complex numbers,
// along axis 1. The inverse divides by n.
struct FourierAttrs {
  bool inverse = false;

  void Visit(AttributeVisitor& v) { v.Field("inverse", inverse); }
};
absl::Status FourierShape(const FourierAttrs& attrs, ShapeContext& c);

// random(sizes): new numbers on every call, uniform in [0, 1) or standard normal.
// With a seed, every context gives the same series of them.
struct RandomAttrs {
  bool normal = false;
  bool seeded = false;
  int64_t seed = 0;

  void Visit(AttributeVisitor& v) {
    v.Field("normal", normal);
    v.Field("seeded", seeded);
    v.Field("seed", seed);
  }
};
absl::Status RandomShape(const RandomAttrs& attrs, ShapeContext& c);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_NUMERICS_H_
