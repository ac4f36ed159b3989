// What the lowerings of convolutions and pools share. ONNX puts channels first, so
// they get a transpose on each side, for PropagateLayouts to cancel.

#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_WINDOWS_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_WINDOWS_H_

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/node_context.h"

namespace vmexe {
namespace onnx {

inline Term ChannelsLast(Term x, int spatial) { return x.Transpose(Axes({0}, 2, spatial, {1})); }
inline Term ChannelsFirst(Term x, int spatial) {
  return x.Transpose(Axes({0, spatial + 1}, 1, spatial));
}

// Reads the node's attributes, and convolves these operands as they say.
Term Convolve(NodeContext& n, Term x, Term weights, Value* bias);

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_WINDOWS_H_
