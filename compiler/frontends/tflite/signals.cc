// The Fourier transform. A complex number is held in a uint64, so that it can be moved as any
// other.

#include "compiler/frontends/tflite/lowerings.h"

namespace vmexe {
namespace tflite {
namespace {

Term Bits(Term part) { return part.BitCast(DType::kUint32).As(DType::kUint64); }

Term Part(const NodeContext& n, int index) {
  if (!n.InputTensor(0).is_complex) n.Refuse("an input that is not complex64");
  return n.Input(0)
      .Apply(Fn::kShiftRight, {32 * index})
      .As(DType::kUint32)
      .BitCast(DType::kFloat32);
}

}  // namespace

Values Rfft2d(NodeContext& n) {
  const Term x = n.Input(0);
  const Term height = n.Input(1).As(DType::kInt64).Gather(0, 0);
  const Term width = n.Input(1).As(DType::kInt64).Gather(0, 1);
  const Term bins = width / 2 + 1;
  const Term images = x.Sizes(0, -2).Product();
  const Term fitted =
      x.Pad(n.List({-2, -1}), n.List({0, 0}), n.Input(1).As(DType::kInt64) - x.Sizes(-2));
  const Term rows = fitted.Reshape({images * height, width, 1, 1})
                        .Pad(3, 0, 1)
                        .Invoke(ops::kFourier)
                        .Slice(1, 0, bins);
  const Term both = rows.Reshape({images, height, bins, 2})
                        .Invoke(ops::kFourier)
                        .Reshape({x.Sizes(0, -2), height, bins, 2});
  return {Bits(both.Gather(-1, 1))
              .Apply(Fn::kShiftLeft, {32})
              .Apply(Fn::kBitOr, {Bits(both.Gather(-1, 0))})};
}

Values RealPart(NodeContext& n) { return {Part(n, 0)}; }
Values Imaginary(NodeContext& n) { return {Part(n, 1)}; }
Values ComplexAbs(NodeContext& n) {
  return {Sqrt(Part(n, 0) * Part(n, 0) + Part(n, 1) * Part(n, 1))};
}

}  // namespace tflite
}  // namespace vmexe
