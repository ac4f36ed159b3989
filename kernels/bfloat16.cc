#include "kernels/bfloat16.h"

#include "kernels/word_product.h"

namespace vmexe {
namespace {

absl::Status Run(const Window* window, const Chain& chain, const KernelContext& k) {
  WordProduct words(window, GemmTiling::kMaxBlockRows, k);
  VMEXE_RETURN_IF_ERROR(words.Prepare());
  const Epilogue epilogue(chain, k, kOperandsWithBias);
  const float* bias = k.optional_floats(kBiasOperand);
  const auto multiply = [&](WordBlock& block) {
    DotProduct& product = block.product;
    product.bias = bias != nullptr ? bias + block.channel : nullptr;
    product.out = k.output().floats() + block.offset;
    product.out_stride = words.output_channels();
    product.finish = epilogue.At(block.offset);
    MultiplyBfloat16s(product);
  };
  words.Run(multiply, epilogue);
  return absl::OkStatus();
}

}  // namespace

absl::Status Bfloat16MatMul(const EpilogueAttrs& attrs, const KernelContext& k) {
  return Run(nullptr, attrs.epilogue, k);
}

absl::Status Bfloat16Conv(const ConvAttrs& attrs, const KernelContext& k) {
  if (k.output().rank() - 2 > WindowGeometry::kMaxAxes)
    return Unsupported("bfloat16 windows have at most 3 axes");
  return Run(&attrs.window, attrs.epilogue, k);
}

}  // namespace vmexe
