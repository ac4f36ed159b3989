#include "kernels/epilogue.h"

namespace vmexe {
namespace {

std::optional<SimpleEpilogue> InRegisters(const Chain& chain, const KernelContext& k,
                                          int first_operand) {
  if (k.output().dtype != DType::kFloat32) return std::nullopt;
  const auto operand = [&](int index) -> const TensorView& {
    return k.input(first_operand + index - 1);
  };
  const std::optional<SimpleEpilogue> simple = AsSimple(chain, [&](int index) {
    return operand(index).count() == 1 ? std::optional(*operand(index).floats()) : std::nullopt;
  });
  const bool broadcasts =
      simple && simple->residual > 0 && operand(simple->residual).count() != k.output().count();
  return broadcasts ? std::nullopt : simple;
}

}  // namespace

Epilogue::Epilogue(const Chain& chain, const KernelContext& k, int first_operand) {
  if (chain.empty()) return;
  if (const std::optional<SimpleEpilogue> simple = InRegisters(chain, k, first_operand)) {
    finish_ = {simple->activation, simple->residual > 0
                                       ? k.input(first_operand + simple->residual - 1).floats()
                                       : nullptr};
  } else {
    rest_.emplace(chain, k, first_operand);
  }
}

Reuse Epilogue::Reusing(const Chain& chain, const KernelContext& k, int first_operand) {
  if (std::ssize(k.inputs) <= first_operand) return {};
  const std::optional<SimpleEpilogue> simple = InRegisters(chain, k, first_operand);
  return simple && simple->residual > 0 && first_operand + simple->residual <= 32
             ? Reuse::Overwrite(1u << (first_operand + simple->residual - 1))
             : Reuse();
}

}  // namespace vmexe
