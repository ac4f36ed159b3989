// The epilogues that are common and simple enough for kernels to apply in registers.

#ifndef VMEXE_SHAPE_FUNCS_ACTIVATION_H_
#define VMEXE_SHAPE_FUNCS_ACTIVATION_H_

#include <limits>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "shape_funcs/attributes.h"
#include "shape_funcs/chain.h"

namespace vmexe {

struct Activation {
  enum class Kind : uint8_t { kNone, kClip, kHardSwish };

  Kind kind = Kind::kNone;
  float low = 0;  // As they are here, a clip is a ReLU.
  float high = std::numeric_limits<float>::infinity();

  void Visit(AttributeVisitor& v) {
    v.Choice("activation", kind, {"none", "clip", "hard_swish"});
    v.Field("low", low);
    v.Field("high", high);
  }
};

// activation($0 + $residual)
struct SimpleEpilogue {
  int residual = 0;  // 0 if there is none.
  Activation activation;
};

// `number` gives the value of one of the chain's operands, if it is a single float32.
std::optional<SimpleEpilogue> AsSimple(const Chain& epilogue,
                                       absl::FunctionRef<std::optional<float>(int)> number);

}  // namespace vmexe

#endif  // VMEXE_SHAPE_FUNCS_ACTIVATION_H_
