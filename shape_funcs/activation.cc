#include "shape_funcs/activation.h"

namespace vmexe {

std::optional<SimpleEpilogue> AsSimple(const Chain& epilogue,
                                       absl::FunctionRef<std::optional<float>(int)> number) {
  SimpleEpilogue simple;
  auto step = epilogue.steps().begin();
  const auto end = epilogue.steps().end();
  Chain::Ref result = 0;
  if (step != end && step->fn == Fn::kAdd &&
      (step->arguments[0] == 0) != (step->arguments[1] == 0)) {
    simple.residual = step->arguments[0] + step->arguments[1];
    result = Chain::StepRef(0);
    ++step;
  }
  if (step == end) return simple;
  if (step + 1 != end || step->arguments[0] != result) return std::nullopt;
  if (step->fn == Fn::kRelu || step->fn == Fn::kHardSwish) {
    simple.activation.kind =
        step->fn == Fn::kRelu ? Activation::Kind::kClip : Activation::Kind::kHardSwish;
    return simple;
  }
  const auto bound = [&](int index) {
    const Chain::Ref ref = step->arguments[index];
    return step->fn == Fn::kClip && ref > 0 && ref < Chain::kMaxOperands ? number(ref)
                                                                         : std::nullopt;
  };
  const std::optional<float> low = bound(1);
  const std::optional<float> high = bound(2);
  if (!low || !high) return std::nullopt;
  simple.activation = {Activation::Kind::kClip, *low, *high};
  return simple;
}

}  // namespace vmexe
