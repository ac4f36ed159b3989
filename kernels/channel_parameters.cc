#include "kernels/channel_parameters.h"

#include <algorithm>
#include <numeric>

namespace vmexe {
namespace {

using Attrs = QuantizedAttrs;

// So many rows of bytes make whole chunks, if those are not too many.
int64_t FoldOf(const TensorView& out) {
  const int64_t channels = out.shape.back();
  const int64_t fold = kSpareSums / std::gcd(channels, kSpareSums);
  return IsByte(out.dtype) && fold * channels <= 3 * kSpareSums ? fold : 1;
}

// An absent operand gives zeros.
template <typename T>
absl::StatusOr<T*> Spread(int operand, int64_t copies, const KernelContext& k) {
  const int64_t channels = k.output().shape.back();
  VMEXE_ASSIGN_OR_RETURN(T * spread, k.Scratch<T>(copies * channels + kSpareSums));
  const TensorView* given = k.optional_input(operand);
  if (given != nullptr && given->count() > 1) {
    for (int64_t i = 0; i < copies; ++i)
      std::copy_n(given->as<T>(), channels, spread + i * channels);
  } else {
    std::fill_n(spread, copies * channels, given != nullptr ? *given->as<T>() : 0);
  }

  return spread;
}

// The bits that are set in any element less `lowest`. That shows whether all lie in a range whose
// size is a power of two, in a loop that the compiler vectorizes.
uint32_t BitsAbove(int64_t lowest, const TensorView& list) {
  uint32_t bits = 0;
  for (const uint32_t value : absl::Span(list.as<uint32_t>(), list.count()))
    bits |= value - static_cast<uint32_t>(lowest);
  return bits;
}

absl::Status CheckZeroPoints(const TensorView& list, DType dtype) {
  if (BitsAbove(dtype == DType::kInt8 ? INT8_MIN : 0, list) <= UINT8_MAX) return absl::OkStatus();
  return OutOfRange("a zero point does not fit ", Name(dtype));
}

absl::StatusOr<Scaling> ScalingOf(const Attrs& attrs, const KernelContext& k) {
  Scaling scaling = {
      .channels = k.output().shape.back(), .fold = FoldOf(k.output()), .range = attrs.range};
  if (k.optional_input(Attrs::kScales) != nullptr) {
    scaling.kind = attrs.result == Attrs::Result::kFloat32 ? Scaling::Kind::kToFloats
                                                           : Scaling::Kind::kToBytes;
    VMEXE_ASSIGN_OR_RETURN(scaling.scales, Spread<float>(Attrs::kScales, scaling.fold, k));
    VMEXE_ASSIGN_OR_RETURN(scaling.shifts, Spread<float>(Attrs::kShifts, scaling.fold, k));
  } else if (const TensorView* exponents = k.optional_input(Attrs::kExponents)) {
    scaling.kind = attrs.range.low < attrs.range.zero_point ? Scaling::Kind::kRescaleDown
                                                            : Scaling::Kind::kRescaleRectified;
    if (BitsAbove(-32, *exponents) >= 32) scaling.kind = Scaling::Kind::kRescale;
    VMEXE_ASSIGN_OR_RETURN(scaling.multipliers,
                           Spread<int32_t>(Attrs::kMultipliers, scaling.fold, k));
    VMEXE_ASSIGN_OR_RETURN(scaling.exponents, Spread<int32_t>(Attrs::kExponents, scaling.fold, k));
  }
  return scaling;
}

}  // namespace

absl::StatusOr<ChannelParameters> ChannelParameters::Of(const Attrs& attrs,
                                                        const KernelContext& k) {
  static constexpr int32_t kNoZeroPoint = 0;
  ChannelParameters parameters = {.channels = k.output().shape.back(),
                                  .zero_points = &kNoZeroPoint,
                                  .input_offset = k.input(0).dtype == DType::kInt8 ? 128u : 0u};
  if (const TensorView* given = k.optional_input(Attrs::kZeroPoints)) {
    VMEXE_RETURN_IF_ERROR(CheckZeroPoints(*given, k.input(0).dtype));
    parameters.zero_points = given->as<int32_t>();
    parameters.per_row = given->count() > 1;
  }
  if (const TensorView* given = k.optional_input(Attrs::kWeightZeroPoints)) {
    VMEXE_RETURN_IF_ERROR(CheckZeroPoints(*given, DType::kInt8));
    if (BitsAbove(0, *given) != 0) {
      VMEXE_ASSIGN_OR_RETURN(parameters.weight_zero_points,
                             Spread<uint32_t>(Attrs::kWeightZeroPoints, 1, k));
    }
  }
  VMEXE_ASSIGN_OR_RETURN(parameters.bias, Spread<uint32_t>(kBiasOperand, 1, k));
  VMEXE_ASSIGN_OR_RETURN(parameters.scaling, ScalingOf(attrs, k));
  return parameters;
}

}  // namespace vmexe
